# π0.5 on RoboCasa-365, as the benchmark's fork of openpi drives it.
protocol: openpi
action: robocasa_ee_base_delta
rows: 5
gripper_column: 6
images:
  observation/image: scene
  observation/wrist_image: wrist
  observation/right_image: right
image_size: [224, 224]
state:
  observation/state: [ee_position, ee_quaternion, base_position, base_quaternion, gripper_qpos]
text: prompt
stock: {rows: 50}
