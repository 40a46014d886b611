"""Any environment that LeRobot or one of its plug-ins configures, as a host."""
