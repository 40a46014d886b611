objects:
  box: {x_m: [0.46, 0.56], y_m: [-0.20, -0.12], yaw_deg: [-15, 15]}
  plate: {x_m: [0.44, 0.58], y_m: [0.16, 0.26]}
  bread: {inside: box, x_m: [-0.04, 0.04], y_m: [-0.025, 0.025], yaw_deg: [-40, 40]}
  apple: {inside: box}
  ball: {inside: box}
  block: {inside: box, yaw_deg: [-45, 45]}
wordings:
  - take the bread out of the box and put it on the plate
  - pick the bread from the box and set it down on the plate
  - move the bread from the box onto the plate
  - the bread in the box should go on the plate
  - find the bread among the things in the box and lay it on the plate
max_steps: 900
goals:
  - on: [bread, plate]
rubric:
  - reach: bread
  - grasp: bread
  - lift: bread
  - carry: [bread, plate]
  - release: [bread, plate]
tags: [carries_object]
