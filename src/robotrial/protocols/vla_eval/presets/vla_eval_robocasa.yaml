# vla-eval's model servers on RoboCasa-365. A slash in a wire key makes a nested map.
protocol: vla_eval
action: robocasa_ee_base_delta
rows: 1
gripper_column: 6
images:
  video.robot0_agentview_left: scene
  video.robot0_agentview_right: right
  video.robot0_eye_in_hand: wrist
state:
  state/state.end_effector_position_relative: ee_position
  state/state.end_effector_rotation_relative: ee_quaternion
  state/state.gripper_qpos: gripper_qpos
  state/state.base_position: base_position
  state/state.base_rotation: base_quaternion
text: task_description
