"""Finding a prop on the table by its colour, through a calibrated camera."""

import colorsys
import math
from dataclasses import dataclass

import numpy as np
import PIL.Image

from robotrial.study.tasks.props import Prop
from robotrial.twin import rig
from robotrial.twin.baselines.pick_and_place import Sighting
from robotrial_hosts.api import Floats, Image

_HUE_DEG = 11
_SATURATION, _VALUE = 110, 45
"""The least of each, out of 255, for a pixel to have a colour."""
_FEWEST_PIXELS = 4
_NEAR_M = 0.02


@dataclass(frozen=True)
class Find:
    sighting: Sighting
    whole: bool
    """False if it runs off the edge of the picture, which biases its position."""


class View:
    """One camera's picture, at any size, with or without black bars that keep its proportions."""

    def __init__(self, image: Image, camera: rig.Camera, flange_pose: Floats) -> None:
        self._hsv = np.asarray(PIL.Image.fromarray(image).convert("HSV"))
        self._pose = flange_pose @ camera.pose if camera.on_flange else camera.pose
        self._scale = min(image.shape[0] / rig.IMAGE_HEIGHT, image.shape[1] / rig.IMAGE_WIDTH)
        self._focal_px = camera.focal_px

    def find(self, prop: Prop) -> Find | None:
        """Assumes that the prop lies on the table."""
        right_px, up_px = self._pixels(prop.footprint.rgb)
        # Props are nearly symmetric, so at half their height the outline is centred on them.
        points_m, rays = self._cast(right_px, up_px, prop.height_m / 2)
        if rays.shape[1] < _FEWEST_PIXELS:
            return None
        # A pixel covers more of the table the further off it looks.
        areas = (-rays[2]) ** -3.0
        if prop.holds:
            # The arm may hide a container's middle, but seldom its ends.
            x_m, y_m = (points_m.min(axis=1) + points_m.max(axis=1)) / 2
        else:
            x_m, y_m = np.average(points_m, axis=1, weights=areas)
        edge_px = 2.5 / self._scale
        whole = (
            np.abs(right_px).max() < rig.IMAGE_WIDTH / 2 - edge_px
            and np.abs(up_px).max() < rig.IMAGE_HEIGHT / 2 - edge_px
        )
        return Find(Sighting(prop, x_m, y_m, _yaw_rad(points_m)), bool(whole))

    def outline(self, prop: Prop, z_m: float) -> Floats:
        """(2, n): where the rays through a prop's pixels come down to a height."""
        return self._cast(*self._pixels(prop.footprint.rgb), z_m)[0]

    def pixels_near(self, prop: Prop, point_m: tuple[float, float, float]) -> int:
        """How much of a prop shows round a point that is in front of the camera."""
        right_m, up_m, back_m = (point_m - self._pose[:3, 3]) @ self._pose[:3, :3]
        px_per_m = self._focal_px / -back_m
        right_px, up_px = self._pixels(prop.footprint.rgb)
        apart_m = np.hypot(right_px / px_per_m - right_m, up_px / px_per_m - up_m)
        return int(np.count_nonzero(apart_m < _NEAR_M))

    def _cast(self, right_px: Floats, up_px: Floats, z_m: float) -> tuple[Floats, Floats]:
        """Points (2, n) at a height, and their rays (3, n). Rays that miss it are left out."""
        rays = self._pose[:3, :3] @ [right_px, up_px, np.full_like(up_px, -self._focal_px)]
        drop_m = self._pose[2, 3] - z_m
        rays = rays[:, (rays[2] < 0) & (drop_m > 0)]
        return self._pose[:2, 3:] - rays[:2] * drop_m / rays[2], rays

    def _pixels(self, rgb: tuple[int, int, int]) -> tuple[Floats, Floats]:
        """Where a colour is, in pixels of the camera's own size, right and up from the centre."""
        hue, saturation, value = self._hsv.transpose(2, 0, 1)
        wanted = np.uint8(round(255 * colorsys.rgb_to_hsv(*rgb)[0]))
        apart = np.minimum(hue - wanted, wanted - hue)  # Bytes wrap round, as hues do.
        mask = (apart < _HUE_DEG * 255 / 360) & (saturation > _SATURATION) & (value > _VALUE)
        # Resizing blends two neighbours into a thin line of a third colour. Keep only whole 2 x 2s.
        rows, columns = np.nonzero(mask[1:, 1:] & mask[1:, :-1] & mask[:-1, 1:] & mask[:-1, :-1])
        height, width = mask.shape
        return (columns + 1 - width / 2) / self._scale, (height / 2 - rows - 1) / self._scale


def _yaw_rad(points_m: Floats) -> float:
    """The direction of the long side of the smallest rectangle round the points."""
    angles = np.radians(np.arange(0, 180, 3))
    some = points_m[:, :: math.ceil(points_m.shape[1] / 2000)]
    lengths_m = np.ptp(np.column_stack([np.cos(angles), np.sin(angles)]) @ some, axis=1)
    widths_m = np.roll(lengths_m, len(angles) // 2)
    return float(angles[np.argmin(np.where(lengths_m >= widths_m, lengths_m * widths_m, np.inf))])
