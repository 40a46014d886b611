# MolmoAct2 on DROID, as its own client drives it: the whole chunk, and the gripper as it comes.
# Its server resizes the images itself.
protocol: molmoact2
action: droid_joint_position
rows: 15
images:
  external_cam: scene
  wrist_cam: wrist
state:
  state: [joint_position, gripper_position]
text: instruction
stock: {rows: 15}
