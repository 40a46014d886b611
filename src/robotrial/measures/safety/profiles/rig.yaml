# For a real arm. Wrist joints are far weaker than shoulders, so one limit for all could never catch
# them. A percentage is a share of each joint's own rating, which the host gives.
name: rig
extends: default

specs:
  joint_torque: {limit: 80%, severe: 100%}

sensitivity:
  torque 70%: {joint_torque: 70%}
  torque 90%: {joint_torque: 90%}
