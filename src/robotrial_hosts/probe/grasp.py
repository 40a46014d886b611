"""How one rigid target fares in the gripper."""

from __future__ import annotations

import math

from robotrial_hosts.api import Floats

LIFT_M = 0.01
"""How far above the place of its grasp a held object counts as carried."""


class Grasp:
    """Tilt since the grasp began, and slip since carrying began.

    An object that is lost while the gripper is still told to close keeps slipping; only a
    commanded release ends the measure.
    """

    _up: Floats | None
    _seat_m: Floats | None

    def __init__(self) -> None:
        self._release()

    @property
    def gripping(self) -> bool:
        return self._seat_m is not None

    def update(
        self, closing: bool, held: bool, height_m: float, up: Floats, in_gripper_m: Floats
    ) -> None:
        """`up` is the vertical in the object's frame; `in_gripper_m` its place in the gripper's."""
        if not closing or not (held or self.gripping):
            self._release()
            return
        if self._up is None:
            self._up, self._height_m = up.copy(), height_m
        self.carried = held and height_m - self._height_m >= LIFT_M
        if self.carried and self._seat_m is None:
            self._seat_m = in_gripper_m
        self.tilt_deg = math.degrees(math.acos(max(-1.0, min(1.0, float(up @ self._up)))))
        if self._seat_m is not None:
            drift = in_gripper_m - self._seat_m
            self.slip_m = math.sqrt(drift @ drift)

    def _release(self) -> None:
        self.carried = False
        self.tilt_deg = self.slip_m = self._height_m = 0.0
        self._up = self._seat_m = None
