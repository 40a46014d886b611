# GR00T N1.5 on RoboCasa-365. The keys are those of RoboCasa's Gymnasium wrapper.
protocol: groot
action: robocasa_ee_base_delta
rows: 16
images:
  robot0_agentview_left: scene
  robot0_agentview_right: right
  robot0_eye_in_hand: wrist
image_size: [256, 256]
state:
  end_effector_position_relative: ee_position
  end_effector_rotation_relative: ee_quaternion
  gripper_qpos: gripper_qpos
  base_position: base_position
  base_rotation: base_quaternion
text: annotation.human.task_description
reply:
  - {key: end_effector_position, size: 3}
  - {key: end_effector_rotation, size: 3}
  - {key: base_motion, size: 4}
  - control_mode
  - gripper_close
stock: {rows: 16, version: n15, flat: true}
