"""The protocol of our own server for LeRobot's policies."""
