"""Closing a drawer as a rule with no memory: come down before its front, push, and back off."""

import math

from robotrial.study.tasks.placement import Placement
from robotrial.study.tasks.props import DRAWER_OPEN_M
from robotrial.twin.baselines.motion import Waypoint
from robotrial.twin.baselines.pick_and_place import CARRY_M, Hand, Sighting

_STAND_OFF_M, _IN_LINE_M, _LOW_M = 0.045, 0.025, 0.025
_HOME_M = 0.002
_PRESS_M = 0.004
"""How far short of the shut front the pinch point aims. The fingers are thicker, so they press."""


def close(hand: Hand, drawer: Sighting, start: Placement) -> Waypoint | None:
    """None once the drawer is shut and the hand is clear of it."""
    x_m, y_m, yaw_rad = start
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    push_m = 0.6 * drawer.prop.height_m

    def waypoint(along_m: float, z_m: float) -> Waypoint:
        position_m = (x_m + cos * along_m, y_m + sin * along_m, z_m)
        return Waypoint(position_m, math.remainder(yaw_rad, math.pi / 2), True)

    open_front_m = -drawer.prop.footprint.size_m[0] / 2
    pushed_m = cos * (drawer.x_m - x_m) + sin * (drawer.y_m - y_m)
    front_m = open_front_m + pushed_m
    before_m = front_m - cos * (hand.x_m - x_m) - sin * (hand.y_m - y_m)
    aside_m = abs(cos * (hand.y_m - y_m) - sin * (hand.x_m - x_m))
    in_line = aside_m < _IN_LINE_M and 0 < before_m < _STAND_OFF_M + _IN_LINE_M
    if pushed_m > DRAWER_OPEN_M - _HOME_M:
        touching = in_line and before_m < _STAND_OFF_M / 2
        return waypoint(front_m - _STAND_OFF_M, push_m) if touching else None
    if in_line and hand.z_m < push_m + _LOW_M:
        return waypoint(open_front_m + DRAWER_OPEN_M - _PRESS_M, push_m)
    if in_line and before_m > _STAND_OFF_M / 2:
        return waypoint(front_m - _STAND_OFF_M, push_m)
    if hand.z_m < CARRY_M - _LOW_M:
        return hand.at_height(CARRY_M)
    return waypoint(front_m - _STAND_OFF_M, CARRY_M)
