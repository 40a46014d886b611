objects:
  cloth: {x_m: [0.47, 0.55], y_m: [-0.06, 0.02], yaw_deg: [-20, 20]}
  plate: {x_m: [0.44, 0.56], y_m: [0.28, 0.34]}
  banana: {under: cloth, x_m: [-0.015, 0.015], y_m: [-0.015, 0.015], yaw_deg: [-40, 40]}
wordings:
  - take the cloth off the banana and put the banana on the plate
  - uncover the banana, then set it down on the plate
  - move the cloth aside and move the banana onto the plate
  - the banana under the cloth should go on the plate
  - lift the green cloth away and lay the banana beneath it on the plate
max_steps: 1200
goals:
  - off: [cloth, banana]
  - on: [banana, plate]
rubric:
  - reach: cloth
  - grasp: cloth
  - lift: cloth
  - carry_off: [cloth, banana]
  - release_off: [cloth, banana]
  - reach: banana
  - grasp: banana
  - lift: banana
  - carry: [banana, plate]
  - release: [banana, plate]
tags: [carries_object, deformable]
