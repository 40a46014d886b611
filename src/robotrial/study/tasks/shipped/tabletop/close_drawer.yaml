objects:
  drawer: {x_m: [0.46, 0.58], y_m: [0.16, 0.26], yaw_deg: [70, 110]}
  apple: {x_m: [0.38, 0.66], y_m: [-0.30, -0.16]}
  block: {x_m: [0.38, 0.66], y_m: [-0.30, -0.16], yaw_deg: [-45, 45]}
wordings:
  - close the drawer
  - push the drawer shut
  - slide the open drawer back into the cabinet
  - the drawer should be closed
  - push the blue drawer all the way in
max_steps: 900
goals:
  - closed: drawer
rubric:
  - reach: drawer
  - push: drawer
  - shut: drawer
tags: [articulated_goal]
