objects:
  bowl: {x_m: [0.46, 0.56], y_m: [0.15, 0.25]}
  bread: {x_m: [0.40, 0.62], y_m: [-0.24, -0.04], yaw_deg: [-45, 45]}
  apple: {x_m: [0.40, 0.62], y_m: [-0.24, -0.04]}
  block: {x_m: [0.36, 0.66], y_m: [-0.30, 0.02], yaw_deg: [-45, 45]}
wordings:
  - put the bread and the apple in the bowl
  - pick up the apple and the bread and place both in the bowl
  - move the bread and the apple into the bowl
  - both the apple and the bread should end up in the bowl
  - one at a time, take the bread and the red apple to the bowl
max_steps: 1200
goals:
  - in: [bread, bowl]
  - in: [apple, bowl]
any_order: true
rubric:
  - - reach: bread
    - grasp: bread
    - lift: bread
    - carry: [bread, bowl]
    - release: [bread, bowl]
  - - reach: apple
    - grasp: apple
    - lift: apple
    - carry: [apple, bowl]
    - release: [apple, bowl]
tags: [carries_object, round]
