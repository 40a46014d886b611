"""Folding and moving a cloth by one corner, as rules with no memory.

`corners_m` is (4, 3), in order round the cloth. The first is the one to take.
"""

import math
from dataclasses import replace

import numpy as np

from robotrial.twin import rig
from robotrial.twin.baselines.motion import Waypoint
from robotrial.twin.baselines.pick_and_place import HOVER_M, Hand
from robotrial_hosts.api import Floats

_LEAN_RAD = 0.8
"""How far the gripper leans back by the end of a fold, to turn the pinched corner over."""
_UPRIGHT = 0.85
"""Past the top of a fold the pinched part stands upright, which leaves this share of its reach."""
_PINCH_M = rig.FINGERTIP_M + 0.001
_INSET_M = 0.008
"""How far in from its corner the cloth is pinched."""
_PAUSE_M, _CREEP_M = 0.045, 0.002
"""Where a descent stops first, since the compliant arm overshoots, and its step from there."""
_SHUT_M, _IN_HAND_M = 0.015, 0.06
_THERE_M, _LOST_M, _AT_HEIGHT_M = 0.012, 0.03, 0.004
_TAUT, _SWING_RAD, _SWING_STEP_M, _LAY_M = 0.9, 0.5, 0.01, 0.05
_HANG_M, _HEAP_M = 0.3, 0.08


def holds_corner(hand: Hand, corners_m: Floats) -> bool:
    at_m = (hand.x_m, hand.y_m, hand.z_m)
    return hand.gap_m < _SHUT_M and math.dist(at_m, corners_m[0]) < _IN_HAND_M


def pinch(hand: Hand, corners_m: Floats, centre_m: Floats) -> Waypoint:
    """The fingers come down on either side of the corner, just clear of the table, and close."""
    inwards = _direction(corners_m[0], centre_m)
    spot_m = corners_m[0, :2] + _INSET_M * inwards
    off_m = math.dist(spot_m, (hand.x_m, hand.y_m))

    def down_to(z_m: float) -> Waypoint:
        return _across(inwards, spot_m, z_m)

    if hand.z_m > HOVER_M - _LOST_M:
        turned = abs(down_to(0).yaw_rad - hand.yaw_rad) < 0.2
        ready = off_m < _LOST_M and turned and hand.gap_m > 0.9 * rig.OPENING_M
        return down_to(_PAUSE_M if ready else HOVER_M)
    if off_m > _LOST_M or hand.gap_m < _SHUT_M:
        return hand.at_height(HOVER_M)
    if hand.z_m > _PAUSE_M + _THERE_M:
        return down_to(_PAUSE_M)
    there = hand.z_m < _PINCH_M + _AT_HEIGHT_M and off_m < _THERE_M
    closed = there or hand.gap_m < rig.OPENING_M / 2
    return replace(down_to(_PINCH_M), closed=closed, step_m=_CREEP_M)


def fold(hand: Hand, corners_m: Floats) -> Waypoint:
    """Swing the corner about the crease. A slack half would crumple, and a taut one would drag."""
    crease_m = (corners_m[1, :2] + corners_m[3, :2]) / 2
    onwards = _direction(crease_m, corners_m[2])
    radius_m = _TAUT * math.dist(crease_m, corners_m[2, :2])
    short_m = (crease_m - (hand.x_m, hand.y_m)) @ onwards
    swung_rad = math.atan2(hand.z_m, min(short_m, short_m / _UPRIGHT))
    last_rad = math.pi - math.atan2(_LAY_M, radius_m)
    next_rad = min(swung_rad + _SWING_RAD, last_rad)
    spot_m = crease_m - radius_m * max(math.cos(next_rad), _UPRIGHT * math.cos(next_rad)) * onwards
    lean_rad = -_LEAN_RAD * next_rad / last_rad
    waypoint = _across(onwards, spot_m, radius_m * math.sin(next_rad), lean_rad)
    return replace(waypoint, closed=swung_rad < last_rad - _SWING_RAD / 4, step_m=_SWING_STEP_M)


def heap(hand: Hand, x_m: float, y_m: float) -> Waypoint:
    """Lift it until it hangs, take it to a spot and lower it there."""
    if math.hypot(x_m - hand.x_m, y_m - hand.y_m) > _LOST_M:
        if hand.z_m < _HANG_M / 2:
            return hand.at_height(_HANG_M, closed=True)
        return Waypoint((x_m, y_m, _HANG_M), hand.yaw_rad, True)
    if hand.z_m > _HEAP_M + _THERE_M:
        return Waypoint((x_m, y_m, _HEAP_M), hand.yaw_rad, True)
    return hand.at_height(hand.z_m)


def _across(direction: Floats, spot_m: Floats, z_m: float, lean_rad: float = 0.0) -> Waypoint:
    """Open, with the fingers on either side of a direction and leaning along it."""
    heading_rad = math.atan2(direction[1], direction[0])
    yaw_rad = math.remainder(heading_rad, math.pi)
    lean_rad *= math.cos(heading_rad - yaw_rad)
    return Waypoint((spot_m[0], spot_m[1], z_m), yaw_rad, False, lean_rad=lean_rad)


def _direction(start_m: Floats, end_m: Floats) -> Floats:
    way_m = end_m[:2] - start_m[:2]
    return np.asarray(way_m / max(float(np.linalg.norm(way_m)), 1e-9))
