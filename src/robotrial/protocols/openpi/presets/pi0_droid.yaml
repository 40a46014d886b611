# π0 on DROID, as openpi's DROID example drives it.
protocol: openpi
action: droid_joint_velocity
rows: 8
gripper: close_above_half
images:
  observation/exterior_image_1_left: scene
  observation/wrist_image_left: wrist
image_size: [224, 224]
state:
  observation/joint_position: joint_position
  observation/gripper_position: gripper_position
text: prompt
stock: {rows: 10}
