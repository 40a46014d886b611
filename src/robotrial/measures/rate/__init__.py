"""The rate at which the actions of a policy really reached the robot."""
