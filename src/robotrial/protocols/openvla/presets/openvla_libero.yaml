# OpenVLA on LIBERO, with the steps that its evaluation takes and its server leaves out.
# With no unnorm_key, the checkpoint must hold the statistics of one dataset only.
protocol: openvla
action: libero_ee_delta
rows: 1
gripper: open_above_half
images:
  image: scene
image_size: [224, 224]
resize: jpeg_lanczos
crop_area: 0.9
text: instruction
