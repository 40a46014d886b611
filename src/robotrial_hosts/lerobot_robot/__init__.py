"""Any real robot that LeRobot or one of its plug-ins drives."""
