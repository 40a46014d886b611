"""From points in calibrated images to points in the frame of the robot's base."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.core.policy import Query
from robotrial.twin import kinematics
from robotrial_hosts.api import Floats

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
