# GR00T N1.7 on DROID. Its config calls the joints relative, but its server returns absolute ones.
protocol: groot
action: droid_joint_position
rows: 15
gripper: close_above_half
images:
  exterior_image_1_left: scene
  wrist_image_left: wrist
image_size: [180, 320]
state:
  eef_9d: eef_9d
  gripper_position: gripper_position
  joint_position: joint_position
text: annotation.language.language_instruction
reply: [{key: joint_position, size: 7}, gripper_position]
stock: {rows: 40, history: [15]}
