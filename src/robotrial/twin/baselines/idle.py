"""The policy that holds still: the floor of every score."""

import numpy as np
from numpy.typing import ArrayLike

from robotrial.core.errors import PolicyFailure
from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from robotrial_hosts.api import Floats

ROWS = 16


class Idle(Policy):
    """Keeps the robot where it is and each gripper open, on any host."""

    def __init__(self) -> None:
        self._meaning = DROID_JOINT_VELOCITY
        self._last: Floats | None = None

    def needs(self) -> Needs:
        return Needs(actions=None)

    def reset(self, briefing: Briefing) -> None:
        self._meaning, self._last = briefing.meaning, None

    def act(self, query: Query) -> ArrayLike:
        row = np.empty(self._meaning.size)
        for group, span in self._meaning.spans:
            still = group.open if group.kind == "gripper" else group.still(query.state)
            if still is None:
                # Zeros as a target would send the arm to the origin.
                raise PolicyFailure(f"cannot hold {group.name} still: the host does not say how")
            row[span] = still
            # A servo hangs below its target, so targets that followed it would lower the arm.
            last = row[span] if self._last is None else self._last[span]
            if group.max_step and (np.abs(last - still) <= group.max_step).all():
                row[span] = last
        self._last = row
        return np.tile(row, (ROWS, 1))
