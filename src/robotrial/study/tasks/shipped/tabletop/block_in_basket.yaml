objects:
  basket: {x_m: [0.44, 0.58], y_m: [-0.25, -0.14], yaw_deg: [-20, 20]}
  block: {x_m: [0.42, 0.60], y_m: [0.06, 0.22], yaw_deg: [-45, 45]}
  apple: {x_m: [0.38, 0.66], y_m: [-0.04, 0.14]}
  banana: {x_m: [0.36, 0.68], y_m: [0.10, 0.32], yaw_deg: [-90, 90]}
wordings:
  - put the block in the basket
  - pick up the block and place it inside the basket
  - move the block into the basket
  - the block belongs in the basket
  - take the blue block and leave it in the basket
max_steps: 900
goals:
  - in: [block, basket]
rubric:
  - reach: block
  - grasp: block
  - lift: block
  - carry: [block, basket]
  - release: [block, basket]
tags: [carries_object]
