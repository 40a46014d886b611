objects:
  cloth: {x_m: [0.47, 0.55], y_m: [-0.08, 0.08], yaw_deg: [-45, 45]}
  apple: {x_m: [0.38, 0.66], y_m: [0.28, 0.36]}
  block: {x_m: [0.38, 0.66], y_m: [-0.36, -0.28], yaw_deg: [-45, 45]}
wordings:
  - fold the cloth corner to corner
  - take one corner of the cloth and lay it on the opposite corner
  - fold the cloth in half along its diagonal
  - the cloth should be folded into a triangle
  - fold the green cloth so that two opposite corners meet
max_steps: 900
goals:
  - folded: cloth
rubric:
  - reach_corner: cloth
  - grasp: cloth
  - lift: cloth
  - carry_corner: cloth
  - release_folded: cloth
tags: [carries_object, deformable]
