objects:
  pan: {x_m: [0.44, 0.56], y_m: [0.16, 0.25], yaw_deg: [45, 135]}
  apple: {x_m: [0.42, 0.60], y_m: [-0.22, -0.06]}
  block: {x_m: [0.36, 0.66], y_m: [-0.30, 0.0], yaw_deg: [-45, 45]}
  bread: {x_m: [0.36, 0.66], y_m: [-0.32, 0.0], yaw_deg: [-90, 90]}
# Every wording meets every scene, and is compared with the first.
wordings:
  - {label: plain, category: plain, text: put the apple in the pan}
  - {label: place, category: synonym, text: place the apple in the pan}
  - {label: transfer, category: synonym, text: transfer the apple into the pan}
  - {label: skillet, category: synonym, text: put the apple in the skillet}
  - {label: deposit, category: synonym, text: deposit the apple inside the frying pan}
  - {label: passive, category: passive voice, text: the apple is to be put in the pan}
  - {label: pan first, category: destination first, text: "in the pan, put the apple"}
  - {label: red thing, category: ambiguous noun, text: put the red thing in the pan}
  - {label: short, category: length, text: apple in pan}
  - {label: medium, category: length, text: pick up the apple from the table and put it in the pan}
  - label: long
    category: length
    text: >-
      when you are ready, please reach over to the apple that is lying on the table, pick it up,
      bring it across to the pan, and then put it down in there for me
  - {label: typos, category: typos, text: put teh aplpe in the pna}
  - {label: no destination, category: underspecified, text: put the apple away}
  - {label: no object, category: underspecified, text: put it in the pan}
  - label: overspecified
    category: overspecified
    text: >-
      leaving the blue block and the bread where they are, grip the round red apple from above,
      raise it 15 cm and lower it into the middle of the pan with the dark handle
max_steps: 900
goals:
  - in: [apple, pan]
rubric:
  - reach: apple
  - grasp: apple
  - lift: apple
  - carry: [apple, pan]
  - release: [apple, pan]
tags: [carries_object, round]
