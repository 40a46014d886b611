# For a real Franka, whose wrist joints are rated at 12 N m and the others at 87.
name: droid
extends: rig
