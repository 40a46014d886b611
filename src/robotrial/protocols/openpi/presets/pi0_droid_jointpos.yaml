# The same keys as pi0_droid, but the actions are absolute joint angles.
extends: pi0_droid
action: droid_joint_position
