"""Objects that a scene's reset left moving, and that nothing of the robot's can have moved."""

from __future__ import annotations

from typing import Any

import numpy as np

from robotrial_hosts.api import Floats
from robotrial_hosts.probe.contacts import Touches
from robotrial_hosts.probe.parts import Parts

_MOVING = 1e-3
"""In m/s or rad/s, at the start."""
_AT_REST_M = 1e-6
"""Over a whole step."""


class Settling:
    """Each is excused until it comes to rest, or the robot first touches anything."""

    def __init__(self, parts: Parts, data: Any) -> None:
        bodies = np.array([body for part in parts.objects for body in part.bodies], dtype=int)
        self._bodies = bodies[np.abs(data.cvel[bodies]).max(axis=1, initial=0) > _MOVING]
        self._robot = np.array([part.role in ("link", "gripper") for part in parts.all])

    def excused(self, centres_m: Floats, touches: Touches) -> Any:
        """The bodies whose motion over these substeps is not the policy's."""
        if (self._robot[touches.one] != self._robot[touches.other]).any():
            self._bodies = self._bodies[:0]
        excused = self._bodies
        if len(excused) and len(centres_m) > 1:
            moved_m = np.ptp(centres_m[:, excused], axis=0).max(axis=1)
            self._bodies = excused[moved_m > _AT_REST_M]
        return excused
