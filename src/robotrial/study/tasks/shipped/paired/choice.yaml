objects:
  bowl: {x_m: [0.50, 0.56], y_m: [-0.01, 0.01]}
  apple: {x_m: [0.42, 0.54], y_m: [0.19, 0.25]}
  block: {x_m: [0.42, 0.54], y_m: [-0.25, -0.19], yaw_deg: [-45, 45]}
alternate: [apple, block]
family: into the bowl
max_steps: 300
a:
  request: put the apple in the bowl
  goal: {in: [apple, bowl]}
b:
  request: put the block in the bowl
  goal: {in: [block, bowl]}
