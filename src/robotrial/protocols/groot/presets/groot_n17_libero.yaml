# GR00T on LIBERO. Despite their names, roll, pitch and yaw hold an axis-angle vector.
protocol: groot
action: libero_ee_delta
rows: 8
gripper: open_above_half
images:
  image: scene
  wrist_image: wrist
image_size: [256, 256]
state:
  x: ee_position[0]
  y: ee_position[1]
  z: ee_position[2]
  roll: ee_axis_angle[0]
  pitch: ee_axis_angle[1]
  yaw: ee_axis_angle[2]
  gripper: gripper_qpos
text: annotation.human.action.task_description
reply: [x, y, z, roll, pitch, yaw, gripper]
stock: {rows: 16, flat: true}
