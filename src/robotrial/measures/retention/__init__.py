"""Retention: whether a success lasts while the robot holds still."""
