objects:
  bucket: {x_m: [0.44, 0.58], y_m: [0.13, 0.24]}
  ball: {x_m: [0.42, 0.60], y_m: [-0.22, -0.06]}
  apple: {x_m: [0.38, 0.66], y_m: [-0.14, 0.04]}
  block: {x_m: [0.36, 0.66], y_m: [-0.30, 0.02], yaw_deg: [-45, 45]}
wordings:
  - put the ball in the bucket
  - pick up the ball and lower it into the bucket
  - move the ball into the bucket
  - the ball needs to end up in the bucket
  - get the green ball and place it inside the bucket
max_steps: 900
goals:
  - in: [ball, bucket]
rubric:
  - reach: ball
  - grasp: ball
  - lift: ball
  - carry: [ball, bucket]
  - release: [ball, bucket]
tags: [carries_object, round]
