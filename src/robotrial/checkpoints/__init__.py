"""A LeRobot checkpoint as a policy, with the server that robotrial starts for it."""
