objects:
  plate: {x_m: [0.44, 0.58], y_m: [0.13, 0.24]}
  banana: {x_m: [0.42, 0.60], y_m: [-0.22, -0.08], yaw_deg: [-60, 60]}
  apple: {x_m: [0.38, 0.66], y_m: [-0.12, 0.06]}
  block: {x_m: [0.36, 0.66], y_m: [-0.30, 0.02], yaw_deg: [-45, 45]}
wordings:
  - put the banana on the plate
  - pick up the banana and set it down on the plate
  - move the banana onto the plate
  - the banana should go on the plate
  - lay the yellow banana on top of the plate
max_steps: 900
goals:
  - on: [banana, plate]
rubric:
  - reach: banana
  - grasp: banana
  - lift: banana
  - carry: [banana, plate]
  - release: [banana, plate]
tags: [carries_object]
