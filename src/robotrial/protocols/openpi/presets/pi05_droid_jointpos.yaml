# The same keys as pi05_droid, but the actions are absolute joint angles.
extends: pi05_droid
action: droid_joint_position
