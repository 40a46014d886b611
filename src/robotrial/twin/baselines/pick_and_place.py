"""Pick and place as a rule with no memory: what is seen now decides the next waypoint."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from robotrial.study.tasks.props import Prop
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines.motion import Waypoint
from robotrial_hosts.api import Floats

HOVER_M = 0.12
"""The height from which the gripper comes down on an object."""
CARRY_M = 0.16
"""High enough for any carried prop to clear any container."""

_NEARLY_UP_M = 0.035
_ABOVE_M, _BETWEEN_PADS_M, _LOST_M = 0.015, 0.009, 0.03
_OVER_DESTINATION_M, _LOST_DESTINATION_M = 0.02, 0.04
_AT_HEIGHT_M = 0.005
_BRAKING_SHARE = 0.25
_ALIGNED_RAD = 0.2


@dataclass(frozen=True)
class Sighting:
    """Where an object is thought to be."""

    prop: Prop
    x_m: float
    y_m: float
    yaw_rad: float = 0.0
    support_m: float = 0.0
    """The height of what it lies on."""

    @classmethod
    def of(cls, prop: Prop, pose: Floats) -> Sighting:
        """From a true pose: a position, then a quaternion as w, x, y, z."""
        x_m, y_m, z_m, w, x, y, z = pose.tolist()
        yaw_rad = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        return cls(prop, x_m, y_m, yaw_rad, support_m=max(0.0, z_m - prop.height_m / 2))

    def spot(self, index: int, count: int, spread: float) -> Sighting:
        """One of `count` parts of a container, in a ring whose radius is `spread` of its width.

        Two lie along x, since the fingers open along y.
        """
        radius_m, angle_rad = spread * min(self.prop.footprint.size_m), math.tau * index / count
        x_m, y_m = radius_m * math.cos(angle_rad), radius_m * math.sin(angle_rad)
        return replace(self, x_m=self.x_m + x_m, y_m=self.y_m + y_m)

    def lies_within(self, container: Sighting) -> bool:
        x_m, y_m = self.x_m - container.x_m, self.y_m - container.y_m
        cos, sin = math.cos(container.yaw_rad), math.sin(container.yaw_rad)
        return container.prop.encloses(cos * x_m + sin * y_m, cos * y_m - sin * x_m)


@dataclass(frozen=True)
class Hand:
    """The point between the pads, and the gap between them."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    gap_m: float

    @classmethod
    def of(cls, state: Mapping[str, Floats]) -> Hand:
        pose, _ = kinematics.forward(state["joint_position"], rig.PINCH_M)
        x_m, y_m, z_m = pose[:3, 3].tolist()
        gap_m = (1 - state["gripper_position"].item()) * rig.OPENING_M
        return cls(x_m, y_m, z_m, math.atan2(pose[1, 0], pose[0, 0]), gap_m)

    def holds(self, prop: Prop) -> bool:
        """Whether the fingers have stopped at about this prop's width."""
        length_m, width_m = prop.footprint.size_m
        # A square may be caught by its corners.
        widest_m = 2 * prop.footprint.radius_m if length_m == width_m else width_m
        return 0.5 * min(width_m, prop.height_m) < self.gap_m < widest_m + 0.006

    def distance_m(self, sighting: Sighting) -> float:
        return math.hypot(sighting.x_m - self.x_m, sighting.y_m - self.y_m)

    def at_height(self, z_m: float, closed: bool = False) -> Waypoint:
        return Waypoint((self.x_m, self.y_m, z_m), self.yaw_rad, closed)


def withdraw(hand: Hand) -> Waypoint:
    """Open, and rise clear of everything."""
    return hand.at_height(max(hand.z_m, CARRY_M))


def pick(hand: Hand, target: Sighting) -> Waypoint:
    grasp_m = target.support_m + _grasp_height_m(target.prop)
    off_m = hand.distance_m(target)
    yaw_rad = _grasp_yaw_rad(hand, target)
    if hand.z_m > HOVER_M - _NEARLY_UP_M:
        turned = abs(yaw_rad - hand.yaw_rad) < _ALIGNED_RAD
        ready = off_m < _ABOVE_M and turned and hand.gap_m > 0.9 * rig.OPENING_M
        z_m = _towards(hand, grasp_m) if ready else HOVER_M
        return Waypoint((target.x_m, target.y_m, z_m), yaw_rad, False)
    shut_on_nothing = hand.gap_m < 0.5 * min(target.prop.footprint.size_m)
    if off_m > _LOST_M or shut_on_nothing:
        return hand.at_height(HOVER_M)
    there = off_m < _BETWEEN_PADS_M and hand.z_m < grasp_m + _AT_HEIGHT_M
    return Waypoint((target.x_m, target.y_m, _towards(hand, grasp_m)), hand.yaw_rad, there)


def place(hand: Hand, held: Prop, destination: Sighting, yaw_rad: float | None = None) -> Waypoint:
    """With `yaw_rad`, the hand turns to it on the way."""
    yaw_rad = hand.yaw_rad if yaw_rad is None else yaw_rad
    release_m = (destination.prop.wall_m or 0.0) + _grasp_height_m(held) + 0.004
    off_m = hand.distance_m(destination)
    low = hand.z_m < CARRY_M - _NEARLY_UP_M
    if off_m > (_LOST_DESTINATION_M if low else _OVER_DESTINATION_M):
        if low:
            return hand.at_height(CARRY_M + 0.01, closed=True)
        return Waypoint((destination.x_m, destination.y_m, CARRY_M), yaw_rad, True)
    if hand.z_m > release_m + _AT_HEIGHT_M:
        z_m = _towards(hand, release_m)
        return Waypoint((destination.x_m, destination.y_m, z_m), yaw_rad, True)
    return hand.at_height(hand.z_m)


def _towards(hand: Hand, z_m: float) -> float:
    """A long descent stops short, since the compliant arm overshoots by a share of its travel."""
    return z_m + _BRAKING_SHARE * max(0.0, hand.z_m - z_m - 0.02)


def _grasp_height_m(prop: Prop) -> float:
    return max(prop.height_m / 2, rig.FINGERTIP_M + 0.009)


def _grasp_yaw_rad(hand: Hand, target: Sighting) -> float:
    """The fingers close across a long object, and on the faces of a square one."""
    footprint = target.prop.footprint
    even = footprint.size_m[0] == footprint.size_m[1]
    if even and footprint.shape == "ellipse":
        return 0.0
    period_rad = math.pi / 2 if even else math.pi
    # Leaning towards the present yaw keeps the choice steady where two are equally near to zero.
    near_rad = hand.yaw_rad / 2
    return near_rad + math.remainder(target.yaw_rad - near_rad, period_rad)
