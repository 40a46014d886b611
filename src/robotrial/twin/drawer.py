"""A cabinet that is fixed to the table, with one drawer on a sliding joint."""

import math
from typing import Any

import mujoco

from robotrial.study.tasks.placement import Placement
from robotrial.study.tasks.props import DRAWER_OPEN_M, Prop
from robotrial.twin import robot
from robotrial.twin.shapes import Geom, box

_BOARD_M, _PLAY_M = 0.01, 0.003
_RUNNERS_N, _RUNNERS_N_S_M = 1.5, 8.0
_CABINET_RGBA = (0.6, 0.6, 0.62, 1)


def cabinet_of(name: str) -> str:
    return f"{name}/cabinet"


def add_drawer(spec: Any, name: str, prop: Prop, placement: Placement) -> None:
    """The drawer's body and joint have the object's name. The joint reads 0 when it is shut."""
    x_m, y_m, yaw = placement
    cabinet = spec.worldbody.add_body(
        name=cabinet_of(name),
        pos=(x_m, y_m, prop.height_m / 2),
        quat=(math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)),
    )
    a, b, c = prop.footprint.size_m[0] / 2, prop.footprint.size_m[1] / 2, prop.height_m / 2
    mouth = DRAWER_OPEN_M - a + _BOARD_M
    robot.add_geoms(cabinet, _cabinet(mouth, a, b, c), _CABINET_RGBA)
    drawer = cabinet.add_body(name=name)
    robot.add_geoms(drawer, _tray(a, b, c), prop.footprint.rgba, prop.mass_kg)
    drawer.add_joint(
        name=name,
        type=mujoco.mjtJoint.mjJNT_SLIDE,
        axis=(-1, 0, 0),
        range=(0, DRAWER_OPEN_M),
        ref=DRAWER_OPEN_M,
        frictionloss=_RUNNERS_N,
        damping=_RUNNERS_N_S_M,
        solref_limit=(0.008, 1),
    )
    # The joint's limit is the stop.
    spec.add_exclude(bodyname1=cabinet.name, bodyname2=name)


def _cabinet(mouth: float, a: float, b: float, c: float) -> list[Geom]:
    half, depth, middle = _BOARD_M / 2, (a - mouth) / 2, (a + mouth) / 2
    boards = [box((half, b - _BOARD_M, c - _BOARD_M), (a - half, 0, 0))]
    for sign in (-1, 1):
        boards.append(box((depth, b, half), (middle, 0, sign * (c - half))))
        boards.append(box((depth, half, c - _BOARD_M), (middle, sign * (b - half), 0)))
    return boards


def _tray(a: float, b: float, c: float) -> list[Geom]:
    """As it starts, open. Its front is at the footprint's edge, and covers the mouth when shut."""
    half = _BOARD_M / 2
    front, back = _BOARD_M - a, a - DRAWER_OPEN_M - _BOARD_M - _PLAY_M
    length, middle = (back - front) / 2, (back + front) / 2
    width, height = b - _BOARD_M - _PLAY_M, c - _BOARD_M - _PLAY_M
    return [
        box((half, b - _PLAY_M, c - _PLAY_M), (front - half, 0, 0)),
        box((length, width - _BOARD_M, half), (middle, 0, half - height)),
        *(box((length, half, height), (middle, sign * (width - half), 0)) for sign in (-1, 1)),
    ]
