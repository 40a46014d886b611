# GR00T N1.6 on DROID: one frame, and no pose of the end effector.
extends: groot_n17_droid
rows: 8
state:
  joint_position: joint_position
  gripper_position: gripper_position
stock: {version: n16, flat: true}
