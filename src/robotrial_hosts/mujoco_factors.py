"""Setting the camera's and the light's factors in a compiled MuJoCo model."""

from __future__ import annotations

import math
from typing import Any, Mapping


def move_camera(model: Any, name: str, levels: Mapping[str, Any]) -> None:
    """Of a compiled MuJoCo model, with the camera fixed to the world. It turns about z."""
    import mujoco

    camera, turn_rad = model.cam(name), math.radians(levels["camera_turn_deg"])
    if levels["camera_shift_m"]:
        shift_m = camera.pos * 0
        mujoco.mju_rotVecQuat(shift_m, [levels["camera_shift_m"], 0, 0], camera.quat)
        camera.pos += shift_m
    if turn_rad:
        turn = [math.cos(turn_rad / 2), 0, 0, math.sin(turn_rad / 2)]
        mujoco.mju_mulQuat(camera.quat, turn, camera.quat.copy())


def scale_light(model: Any, levels: Mapping[str, Any]) -> None:
    """Every lamp of a compiled MuJoCo model, and the light that the cameras carry."""
    for kind in ("ambient", "diffuse", "specular"):
        getattr(model, f"light_{kind}")[:] *= levels["light"]
        getattr(model.vis.headlight, kind)[:] *= levels["light"]
