"""Where a camera's rays first meet a sheet of triangles, such as a cloth."""

from typing import Any

import numpy as np

from robotrial.twin import rig
from robotrial_hosts.api import Floats

_SIZE = (rig.IMAGE_HEIGHT, rig.IMAGE_WIDTH)


def hit_sheet(triangles_m: Floats, focal_px: float) -> tuple[Any, Any]:
    """Each pixel's depth, infinite where it misses, and the triangle that it shows.

    `triangles_m` is (n, 3, 3) in the camera's frame. Callers silence numpy's warnings.
    """
    depth_m, shown = np.full(_SIZE, np.inf, np.float32), np.zeros(_SIZE, np.intp)
    x = (np.arange(rig.IMAGE_WIDTH, dtype=np.float32) + 0.5 - rig.IMAGE_WIDTH / 2) / focal_px
    y = (rig.IMAGE_HEIGHT / 2 - np.arange(rig.IMAGE_HEIGHT, dtype=np.float32) - 0.5) / focal_px
    # A ray is a sum of the three vertices with these weights, and hits if none is negative.
    sides = np.cross(np.roll(triangles_m, 1, axis=1), np.roll(triangles_m, 2, axis=1))
    weights = sides / np.sum(sides[:, 0] * triangles_m[:, 0], axis=1)[:, None, None]
    for index, (top, left, bottom, right) in enumerate(_bounds(triangles_m, focal_px)):
        if top < bottom and left < right:
            window = slice(top, bottom), slice(left, right)
            across, down = x[left:right], y[top:bottom, None]
            a, b, c = ((u * across - w) + v * down for u, v, w in weights[index].tolist())
            depth = 1 / (a + b + c)
            nearer = (np.minimum(np.minimum(a, b), c) >= 0) & (depth < depth_m[window])
            nearer &= depth >= rig.NEAR_M
            np.copyto(depth_m[window], depth, where=nearer)
            shown[window][nearer] = index
    return depth_m, shown


def _bounds(triangles_m: Floats, focal_px: float) -> list[list[int]]:
    """Top, left, bottom and right. A triangle that reaches behind the camera may show anywhere."""
    ahead = triangles_m[..., 2] < 0
    seen = triangles_m[..., 1::-1] / triangles_m[..., 2:]
    pixels = np.divide(_SIZE, 2) + seen * (focal_px, -focal_px)
    bounds = np.hstack([np.floor(pixels.min(axis=1)), np.ceil(pixels.max(axis=1))])
    bounds[~ahead.all(axis=1)] = (0, 0, *_SIZE)
    bounds[~ahead.any(axis=1)] = 0
    return list(np.clip(bounds, 0, _SIZE * 2).astype(int).tolist())
