"""Perception of the twin's props by their colours, through its calibrated cameras."""

import math
from collections.abc import Collection

import numpy as np

from robotrial.core.errors import InputError
from robotrial.core.policy import Query
from robotrial.programs.perception.interface import Point, ToolError
from robotrial.programs.perception.props import PropPerception
from robotrial.study.tasks.props import PROPS, Prop
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines.pick_and_place import Sighting
from robotrial.twin.baselines.pixel import locate
from robotrial.twin.baselines.vision import View
from robotrial_hosts.api import Floats, Offer

_EDGE_M = 0.008
_FEWEST_PIXELS = 30
_ANGLES_RAD = np.radians(np.arange(360))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES_RAD), np.sin(_ANGLES_RAD)])


class Pixel(PropPerception):
    """It knows each prop's colour and size, and takes it to lie on the table."""

    def check(self, offer: Offer) -> None:
        if offer.physical:
            raise InputError(
                "'perception: pixel' knows only the twin's cameras and props, and would send a "
                "real arm astray; give 'perception: vlm', or a class of your own"
            )

    def names(self) -> Collection[str]:
        return sorted(PROPS)

    def sight(self, query: Query, names: Collection[str]) -> dict[str, Sighting]:
        scene, wrist = _view(query, "scene"), _view(query, "wrist")
        seen = {name: _sight(PROPS[name], scene, wrist) for name in names}
        return {name: sighting for name, sighting in seen.items() if sighting}

    def corners(self, query: Query, cloth: str) -> list[Point]:
        """The ends of its longest diagonal, and the points furthest to either side of that."""
        z_m = PROPS[cloth].height_m / 2
        points_m = _view(query, "scene").outline(PROPS[cloth], z_m)
        if points_m.shape[1] < _FEWEST_PIXELS:
            raise ToolError(f"too little of the {cloth} shows; go_home() clears the view")
        reach_m = _DIRECTIONS @ points_m
        longest = int(np.ptp(reach_m[:180], axis=1).argmax())
        furthest = [reach_m[(longest + turn) % 360].argmax() for turn in (0, 90, 180, 270)]
        return [(points_m[0, index], points_m[1, index], z_m) for index in furthest]


def _view(query: Query, camera: str) -> View:
    flange_pose, _ = kinematics.forward(query.state["joint_position"])
    return View(query.images[camera], rig.CAMERAS[camera], flange_pose)


def _sight(prop: Prop, scene: View, wrist: View) -> Sighting | None:
    if prop.kind == "drawer":
        return _drawer(prop, scene.outline(prop, 0.0))
    if prop.kind == "solid":
        return locate(prop, scene, wrist)
    found = scene.find(prop)
    return found.sighting if found else None


def _drawer(prop: Prop, points_m: Floats) -> Sighting | None:
    """From the foot of its front: the longest straight edge that faces the camera.

    Cast on to the table, all that is higher than that edge falls behind it.
    """
    if points_m.shape[1] < _FEWEST_PIXELS:
        return None
    towards_m = rig.CAMERAS["scene"].position_m[:2] - points_m.mean(axis=1)
    length_m, width_m = prop.footprint.size_m

    def edge(outwards: Floats) -> Floats:
        reach_m = outwards @ points_m
        return points_m[:, reach_m > reach_m.max() - _EDGE_M]

    def extent_m(outwards: Floats) -> float:
        return float(np.ptp((-outwards[1], outwards[0]) @ edge(outwards)))

    facing = _DIRECTIONS[_DIRECTIONS @ towards_m > 0]
    extents_m = np.array([extent_m(outwards) for outwards in facing])
    if extents_m.max() < 0.75 * width_m:
        return None
    outwards = facing[extents_m > 0.95 * extents_m.max()].mean(axis=0)
    outwards /= np.linalg.norm(outwards)
    along = np.array([-outwards[1], outwards[0]])
    foot_m = edge(outwards)
    middle_m = ((along @ foot_m).min() + (along @ foot_m).max()) / 2
    x_m, y_m = middle_m * along + ((outwards @ foot_m).max() - length_m / 2) * outwards
    return Sighting(prop, x_m, y_m, math.atan2(-outwards[1], -outwards[0]))
