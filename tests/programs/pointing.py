"""A stand-in for a vision-language model on the twin. It sees nothing, and is no model.

It projects the objects' true points through MuJoCo's own cameras, hidden or not, and adds noise.
"""

import json
import math
import re

import numpy as np

from robotrial.study.tasks.props import PROPS
from robotrial.twin import rig


class Pointer:
    """`noise` is the deviation of each coordinate, in thousandths of the image."""

    def __init__(self, twin, noise=0.0, height_error=0.0, seed=0):
        self._twin, self._noise, self._height_error = twin, noise, height_error
        self._random = np.random.default_rng(seed)

    def __call__(self, purpose, text, images):
        cameras = re.findall(r'Image \d is "(\w+)"', text)
        assert purpose == "perceive" and len(images) == len(cameras)
        asked = re.search(r'object that is "(.*?)"', text)
        names = [n for n in self._twin.simulation.body_ids if not asked or n == asked[1]]
        if "Find these points" in text:
            items = [item for name in names for item in self._keypoints(name, cameras)]
        else:
            items = [self._thing(name, cameras) for name in names]
        return f"```json\n{json.dumps(items)}\n```"

    def _thing(self, name, cameras):
        item = {"name": name, "height_cm": self._centimetres(PROPS[name].height_m)}
        for camera in cameras:
            at = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
            spots = [self._spot(camera, self._point(name, *each)) for each in at]
            outline = {"centre": spots[0], "ends": spots[1:3], "sides": spots[3:]}
            item[camera] = outline if all(spots) else None
        return item

    def _keypoints(self, name, cameras):
        world, points = self._twin.simulation.world(), {"centre": self._point(name, 0, 0)}
        if name == "cloth":
            points |= {key.partition("/")[2]: world[key][:3] for key in rig.corners_of(name)}
        else:
            labels = ("front", "back") if name == "drawer" else ("end1", "end2")
            points |= {labels[0]: self._point(name, -1, 0), labels[1]: self._point(name, 1, 0)}
        for label, point in points.items():
            spots = {camera: self._spot(camera, point) for camera in cameras}
            yield {"name": label, "height_cm": self._centimetres(max(point[2], 0)), **spots}

    def _centimetres(self, metres):
        return 100 * metres * math.exp(self._random.normal(0, self._height_error))

    def _point(self, name, along, across):
        *position, w, _, _, z = self._twin.simulation.world()[name]
        cos, sin = w * w - z * z, 2 * w * z
        a, b = np.multiply(PROPS[name].footprint.size_m, (along / 2, across / 2))
        return np.add(position, (cos * a - sin * b, sin * a + cos * b, 0))

    def _spot(self, camera, point):
        simulation = self._twin.simulation
        lens = simulation.data.camera(camera)
        right, up, back = (point - lens.xpos) @ lens.xmat.reshape(3, 3)
        tall = -2 * back * math.tan(math.radians(simulation.model.camera(camera).fovy[0]) / 2)
        shares = 0.5 + right / (tall * rig.IMAGE_WIDTH / rig.IMAGE_HEIGHT), 0.5 - up / tall
        x, y = np.round(1000 * np.array(shares) + self._random.normal(0, self._noise, 2))
        return {"x": x, "y": y} if back < 0 and 0 <= min(x, y) <= max(x, y) <= 1000 else None
