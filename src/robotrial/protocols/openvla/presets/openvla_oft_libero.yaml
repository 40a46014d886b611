# OpenVLA-OFT on LIBERO. Its server resizes and crops, and is given unnorm_key when it starts.
protocol: openvla
action: libero_ee_delta
rows: 8
gripper: open_above_half
images:
  full_image: scene
  wrist_image: wrist
state:
  state: [ee_position, ee_axis_angle, gripper_qpos]
text: instruction
