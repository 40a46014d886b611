"""Perception for a real rig: a vision-language model's image points, and the cameras' calibration.

DROID gives no depth. A point's height is the model's estimate, or is triangulated from two cameras.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.core.errors import InputError
from robotrial.core.policy import Query
from robotrial.programs.perception import pointing
from robotrial.programs.perception.interface import Detection, Perception, Point, not_in_view
from robotrial.programs.perception.pointing import Keypoint, Spot, Thing
from robotrial.twin import kinematics
from robotrial_hosts.api import Floats, Offer

_CAMERAS = ("scene", "wrist")
_AGREED_M = 0.04
"""How near two cameras' rays must pass to be taken for the same point."""
_RAISED_M = 0.025
"""Triangulation is noisy, so it overrules the estimate only for what is clearly higher."""
_NEAR_M = 1.2
"""From the base. Whatever is further off is the room, not the table."""
_EVEN = 0.85
"""The width, as a share of the length, from which an object counts as round or square."""
_GRAZING = 0.1
"""The sine of the flattest ray that still says where it meets a level."""
_PARALLAX = 0.25
"""The sine of the least angle at which two rays give a depth."""


@dataclass(frozen=True)
class Ray:
    origin_m: Floats
    direction: Floats
    """Of length 1."""

    @classmethod
    def through(cls, query: Query, camera: str, right: float, down: float) -> Ray:
        """`right` and `down` are shares of the image's width and height, from its top left."""
        fx, fy, cx, cy, *pose = query.state[f"{camera}_calibration"]
        height, width = query.images[camera].shape[:2]
        # Scaled by fx * fy, and with pixels counted from the middle of the first.
        own = (right * width - 0.5 - cx) * fy, (down * height - 0.5 - cy) * fx, fx * fy
        origin_m, direction = np.array(pose[:3]), Rotation.from_euler("xyz", pose[3:]).apply(own)
        if camera == "wrist":
            flange, _ = kinematics.forward(query.state["joint_position"])
            origin_m = flange[:3, :3] @ origin_m + flange[:3, 3]
            direction = flange[:3, :3] @ direction
        return cls(origin_m, direction / (np.linalg.norm(direction) or 1.0))

    def at_height(self, z_m: float) -> Floats | None:
        """None unless it comes down to that level."""
        if self.direction[2] > -_GRAZING or z_m >= self.origin_m[2]:
            return None
        return np.asarray(
            self.origin_m + self.direction * (z_m - self.origin_m[2]) / self.direction[2]
        )

    def meet(self, other: Ray, within_m: float) -> Floats | None:
        """Halfway between the two where they pass closest. None if they miss, or run alike."""
        if np.linalg.norm(np.cross(self.direction, other.direction)) < _PARALLAX:
            return None
        directions = np.column_stack([self.direction, -other.direction])
        depths_m = np.linalg.lstsq(directions, other.origin_m - self.origin_m, rcond=None)[0]
        own_m = self.origin_m + depths_m[0] * self.direction
        others_m = other.origin_m + depths_m[1] * other.direction
        if depths_m.min() <= 0 or np.linalg.norm(own_m - others_m) > within_m:
            return None
        return np.asarray((own_m + others_m) / 2)


class Vlm(Perception):
    def __init__(self, table_m: float | None = None) -> None:
        if table_m is None:
            raise InputError(
                "'perception: vlm' needs the height of the table's top above the robot's base; "
                "give it in metres, as in 'options: {table_m: 0}' if the base stands on it"
            )
        self.table_m = table_m

    def check(self, offer: Offer) -> None:
        if "scene_calibration" not in offer.state:
            raise InputError(
                "'perception: vlm' needs the scene camera's calibration, and the host gives no "
                "'scene_calibration'; calibrate that camera as the host's page in the manual says, "
                "or give a perception class of your own"
            )

    def detect(self, query: Query, name: str | None) -> list[Detection]:
        reply = self._ask(query, pointing.about_things(_calibrated(query), name))
        found = (self._detection(query, thing) for thing in pointing.read(reply, Thing))
        return [each for each in found if each]

    def keypoints(self, query: Query, name: str) -> Mapping[str, Point]:
        reply = self._ask(query, pointing.about_keypoints(_calibrated(query), name))
        points = {}
        for each in pointing.read(reply, Keypoint):
            spots = {camera: getattr(each, camera) for camera in _calibrated(query)}
            if located := self._locate(query, spots, each.height_cm / 100):
                points[each.name.lower().replace("center", "centre")] = tuple(located[1].tolist())
        if not points:
            raise not_in_view(name)
        return points

    def _ask(self, query: Query, text: str) -> str:
        return self.ask("perceive", text, [query.images[camera] for camera in _calibrated(query)])

    def _detection(self, query: Query, thing: Thing) -> Detection | None:
        outlines = {c: outline for c in _calibrated(query) if (outline := getattr(thing, c))}
        centres = {camera: outline.centre for camera, outline in outlines.items()}
        height_m = thing.height_cm / 100
        if not (located := self._locate(query, centres, height_m / 2)):
            return None
        camera, centre_m = located
        spans_m = []
        for pair in (outlines[camera].ends, outlines[camera].sides):
            first, second = (_ray(query, camera, spot).at_height(centre_m[2]) for spot in pair)
            if first is None or second is None:
                return None
            spans_m.append(second - first)
        short_m, long_m = sorted(spans_m, key=lambda span_m: math.hypot(*span_m))
        length_m, width_m = math.hypot(*long_m), math.hypot(*short_m)
        if width_m > _EVEN * length_m:
            length_m = width_m = (length_m + width_m) / 2
        yaw_rad = math.remainder(math.atan2(long_m[1], long_m[0]), math.pi)
        size_m = length_m, width_m, height_m
        return Detection(thing.name, tuple(centre_m.tolist()), size_m, yaw_rad)

    def _locate(
        self, query: Query, spots: Mapping[str, Spot | None], above_m: float
    ) -> tuple[str, Floats] | None:
        """The camera to go by, and the point. The wrist's is nearer, but may show another thing."""
        rays = {camera: _ray(query, camera, spot) for camera, spot in spots.items() if spot}
        if not rays:
            return None
        camera, z_m = next(iter(rays)), self.table_m + above_m
        met_m = rays["scene"].meet(rays["wrist"], _AGREED_M) if len(rays) > 1 else None
        if met_m is not None and met_m[2] > self.table_m - _AGREED_M:
            camera, z_m = "wrist", met_m[2] if met_m[2] > z_m + _RAISED_M else z_m
        point_m = rays[camera].at_height(z_m)
        return None if point_m is None or math.hypot(*point_m[:2]) > _NEAR_M else (camera, point_m)


def _calibrated(query: Query) -> list[str]:
    return [camera for camera in _CAMERAS if f"{camera}_calibration" in query.state]


def _ray(query: Query, camera: str, spot: Spot) -> Ray:
    return Ray.through(query, camera, spot.x / pointing.SCALE, spot.y / pointing.SCALE)
