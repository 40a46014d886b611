# Any of vla-eval's model servers on LIBERO. The server keeps the chunk, and says whether it wants
# the wrist camera and the state.
protocol: vla_eval
action: libero_ee_delta
rows: 1
images:
  agentview: scene
  wrist: wrist
state:
  states: [ee_position, ee_axis_angle, gripper_qpos]
text: task_description
