# lerobot/smolvla_vlabench, as LeRobot's VLABench environment drives it.
protocol: lerobot
action: vlabench_ee_pose
rows: 50
images:
  observation.images.camera1: scene
  observation.images.camera2: right
  observation.images.camera3: wrist
state:
  observation.state: [ee_pose, gripper_closed]
text: task
# Every request in its training set begins so.
text_prefix: "primitive:"
