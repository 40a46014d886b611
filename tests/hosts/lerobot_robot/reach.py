"""A script for any arm that LeRobot drives."""

import robotrial

STATE = "observation.state"


class Reach(robotrial.Policy):
    """Aims each arm's elbow at 40°, at once."""

    def needs(self):
        return robotrial.Needs(None, state=(STATE,), rows=5)

    def act(self, query):
        row = query.state[STATE].copy()
        row[2::6] = 40
        return [row] * 5
