# SmolVLA on LIBERO, with the feature names of LeRobot's LIBERO environment and datasets.
protocol: lerobot
action: libero_ee_delta
rows: 1
images:
  observation.images.image: scene
  observation.images.image2: wrist
state:
  observation.state: [ee_position, ee_axis_angle, gripper_qpos]
text: task
stock: {rows: 50}
