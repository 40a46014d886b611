# π0.5 on LIBERO, as openpi's LIBERO example drives it.
protocol: openpi
action: libero_ee_delta
rows: 5
images:
  observation/image: scene
  observation/wrist_image: wrist
image_size: [224, 224]
state:
  observation/state: [ee_position, ee_axis_angle, gripper_qpos]
text: prompt
stock: {rows: 10}
