"""The policy that holds still: the floor of every score."""

import numpy as np
from numpy.typing import ArrayLike

from robotrial.core.errors import PolicyFailure
from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial_hosts.actions import DROID_JOINT_VELOCITY

ROWS = 16


class Idle(Policy):
    """Keeps the robot where it is and each gripper open, on any host."""

    def __init__(self) -> None:
        self._meaning = DROID_JOINT_VELOCITY

    def needs(self) -> Needs:
        return Needs(actions=None)

    def reset(self, briefing: Briefing) -> None:
        self._meaning = briefing.meaning

    def act(self, query: Query) -> ArrayLike:
        row = np.empty(self._meaning.size)
        for group, span in self._meaning.spans:
            still = group.open if group.kind == "gripper" else group.still(query.state)
            if still is None:
                # Zeros as a target would send the arm to the origin.
                raise PolicyFailure(f"cannot hold {group.name} still: the host does not say how")
            row[span] = still
        return np.tile(row, (ROWS, 1))
