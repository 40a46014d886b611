"""The manual host: the user's own script drives the robot, and robotrial runs the study."""
