# What an earlier release shipped differently. A run that froze it goes on with it.
rows: 8
gripper: close_above_half
