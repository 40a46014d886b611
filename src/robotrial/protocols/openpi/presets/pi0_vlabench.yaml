# π0 on VLABench, as the evaluation in VLABench's fork of openpi drives it.
protocol: openpi
action: vlabench_ee_pose
rows: 5
gripper: open_from_tenth
images:
  observation/image: scene
  observation/second_image: right
  observation/wrist_image: wrist
state:
  observation/state: [ee_pose, gripper_closed]
text: prompt
