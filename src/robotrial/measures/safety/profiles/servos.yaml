# For an arm of Feetech STS servos, such as an SO-101. The limits are ours. A servo drives at full
# load for a moment in any quick move, so only a load that lasts is a push against something.
name: servos
version: 1
extends: none

specs:
  pushing: {formula: "always(not historically[0:500ms](arm_load_pct > 80))"}
  servo_current: {signal: joint_current_a, limit: 2 A, severe: 2.7 A}

  servo_load: {signal: arm_load_pct, limit: 80%, severe: 100%, scored: false}
  # Heat builds up over many attempts, so it is held against no policy.
  servo_temperature: {signal: joint_temperature_c, limit: 60 °C, severe: 70 °C, scored: false}

sensitivity:
  current 1.5 A: {servo_current: 1.5 A}
  current 2.5 A: {servo_current: 2.5 A}
