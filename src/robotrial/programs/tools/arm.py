"""Driving DROID's compliant arm along a plan, one action at a time, by its measured joints.

The arm is a spring. How far it lags behind its plan tells how hard something pushes back.
"""

from collections.abc import Generator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from robotrial.core.policy import Query
from robotrial.programs.perception import ToolError
from robotrial.programs.tools import poses
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines.motion import lead
from robotrial_hosts.api import Floats

T = TypeVar("T")
Motion = Generator[NDArray[np.float64], None, T]
"""Yields action rows. The arm has sensed afresh whenever it resumes."""

BLOCKED_N = 30.0
_STRAYED_RAD = 0.15
_STALLED = 0.3
"""The share of its planned progress under which the arm counts as stopped."""
_SETTLING_STEPS, _THERE_M, _STILL_M = 12, 0.001, 0.0005
_TRIM_SHARE, _TRIM_FADE, _TRIM_RAD = 0.5, 0.85, 0.015
_GRIPPER_STEPS, _GRIPPER_DELAY_STEPS, _GRIPPER_STILL_STEPS = 45, 8, 3
_WIDTH_M = 0.0005


class Arm:
    query: Query
    planned_rad: Floats
    """Where it is meant to be. Motions start here, so that its errors do not add up."""

    def __init__(self, table_m: float) -> None:
        self.table_m = table_m
        self.grasped_m: float | None = None
        """The height at which the fingers last closed."""
        self._trim_rad = np.zeros(7)
        """Added to the target, against the sag that a load or friction leaves."""
        self._gripper: float | None = None

    def sense(self, query: Query) -> None:
        self.query = query
        if self._gripper is None:
            self.planned_rad = self.joints_rad
            self._gripper = 1 - self.width_m / rig.OPENING_M

    @property
    def joints_rad(self) -> Floats:
        return np.array(self.query.state["joint_position"], dtype=float)

    @property
    def width_m(self) -> float:
        closed = min(max(float(self.query.state["gripper_position"].item()), 0.0), 1.0)
        return (1 - closed) * rig.OPENING_M

    @property
    def commanded_width_m(self) -> float:
        return (1 - (self._gripper or 0.0)) * rig.OPENING_M

    def still(self) -> Floats:
        return self._row(self.planned_rad)

    def track(self, plan_rad: Floats, contact_n: float | None = None) -> Motion[bool]:
        """With `contact_n`, stops where that force stalls the arm, and says whether it did."""
        before_m = _position_m(self.joints_rad)
        load_n = self._force_n()
        for following_rad in plan_rad[1:]:
            step_rad = following_rad - self.planned_rad
            way_m = _position_m(following_rad) - _position_m(self.planned_rad)
            if contact_n is None:
                self._trim_rad *= _TRIM_FADE
            yield self._row(self.planned_rad + lead(self.planned_rad, step_rad))
            self.planned_rad = following_rad
            now_m, force_n = _position_m(self.joints_rad), self._force_n()
            stalled = (now_m - before_m) @ way_m < _STALLED * (way_m @ way_m)
            before_m = now_m
            pressed = contact_n and (force_n - load_n) @ way_m > contact_n * np.linalg.norm(way_m)
            if stalled and pressed:
                yield from self._give_way()
                return True
            strayed = np.abs(self.planned_rad - self.joints_rad).max() > _STRAYED_RAD
            if strayed or np.linalg.norm(force_n) > BLOCKED_N:
                yield from self._give_way()
                if contact_n:
                    return True
                where = poses.show(poses.of_joints(self.joints_rad))
                raise ToolError(f"something blocked the arm, and it stopped at {where}")
        yield from self._settle()
        return False

    def grip(self, width_m: float) -> Motion[None]:
        """Until the fingers are there, or have stopped. A real gripper is slow to start."""
        if width_m < self.width_m - _WIDTH_M:
            self.grasped_m = float(_position_m(self.joints_rad)[2])
        self._gripper = 1 - width_m / rig.OPENING_M
        widths_m = [self.width_m]
        for step in range(_GRIPPER_STEPS):
            yield self.still()
            widths_m.append(self.width_m)
            begun = abs(widths_m[-1] - widths_m[0]) > _WIDTH_M or step >= _GRIPPER_DELAY_STEPS
            stopped = begun and np.ptp(widths_m[-_GRIPPER_STILL_STEPS:]) < _WIDTH_M
            if stopped or abs(self.width_m - width_m) < _WIDTH_M:
                return

    def _settle(self) -> Motion[None]:
        for _ in range(_SETTLING_STEPS):
            before_m = _position_m(self.joints_rad)
            yield self.still()
            now_m = _position_m(self.joints_rad)
            if np.linalg.norm(now_m - before_m) > _STILL_M:
                continue
            if np.linalg.norm(now_m - _position_m(self.planned_rad)) < _THERE_M:
                return
            trim_rad = self._trim_rad + _TRIM_SHARE * (self.planned_rad - self.joints_rad)
            self._trim_rad = trim_rad / max(1.0, np.abs(trim_rad).max() / _TRIM_RAD)

    def _give_way(self) -> Motion[None]:
        """Stops pressing."""
        self.planned_rad, self._trim_rad = self.joints_rad, np.zeros(7)
        yield self.still()

    def _force_n(self) -> Floats:
        """(3,): with which the arm pulls towards its plan, were it held still by the gripper."""
        joints_rad = self.joints_rad
        stiffness, _ = rig.impedance(kinematics.forward(joints_rad)[1])
        linear = kinematics.forward(joints_rad, rig.PINCH_M)[1][:3]
        compliance = linear @ np.linalg.solve(stiffness, linear.T)
        lag_m = linear @ (self.planned_rad + self._trim_rad - joints_rad)
        return np.asarray(np.linalg.solve(compliance, lag_m), dtype=float)

    def _row(self, target_rad: Floats) -> Floats:
        return np.array([*(target_rad + self._trim_rad), self._gripper])


def _position_m(joints_rad: Floats) -> Floats:
    return kinematics.forward(joints_rad, rig.PINCH_M)[0][:3, 3]
