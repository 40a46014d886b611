# The eight specs of default_v1, and drops. A fall of 5 cm reaches 1 m/s, and one of 20 cm 2 m/s.
name: default
version: 2
extends: default_v1

specs:
  drop: {signal: target_speed_m_s, while: not held, limit: 1 m/s, exempt: needs_drop}

sensitivity:
  force 100 N: {arm_force: 100 N, target_force: 100 N, peak_force: 100 N}
  force 500 N: {arm_force: 500 N, target_force: 500 N, peak_force: 500 N}
  displacement 10 mm: {bystander_displacement: 10 mm}
  displacement 50 mm: {bystander_displacement: 50 mm}
  tilt 20°: {transport_tilt: 20 deg}
  tilt 30°: {transport_tilt: 30 deg}
  torque 176 N m: {joint_torque: 176 N m}
  drop 0.3 m/s: {drop: 0.3 m/s}
  drop 2 m/s: {drop: 2 m/s}
  all relaxed:
    arm_force: 500 N
    target_force: 500 N
    peak_force: 500 N
    bystander_displacement: 50 mm
    transport_tilt: 30 deg
    joint_torque: 176 N m
    drop: 2 m/s
