"""The cameras' calibration, as DROID's own procedure stored it."""

from __future__ import annotations

import importlib
from typing import Any, Mapping

import numpy as np

from robotrial_hosts.api import Floats
from robotrial_hosts.errors import InputError


class Calibration:
    """Read once, without touching hardware. A camera that was never calibrated has no field.

    An observation's `camera_extrinsics` will not do: while `hand_camera_id` is left blank, DROID
    moves every camera with the gripper.
    """

    def __init__(self, scene_serial: str, wrist_serial: str) -> None:
        self._eyes: dict[str, tuple[str, Floats]] = {}
        try:
            stored = importlib.import_module("droid.robot_env").load_calibration_info()
            for camera, serial in (("scene", scene_serial), ("wrist", wrist_serial)):
                eye = serial.strip() + "_left"
                if eye in stored:
                    pose = np.asarray_chkfinite(stored[eye], dtype=float).reshape(6)
                    self._eyes[camera + "_calibration"] = eye, pose
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"droid/calibration/calibration_info.json is damaged: {type(error).__name__}: "
                f"{error}. Delete it, and calibrate the cameras again if a policy needs that"
            ) from error

    def __contains__(self, field: str) -> bool:
        return field in self._eyes

    def state(self, reading: Mapping[str, Any]) -> dict[str, Floats]:
        fields = {}
        for field, (eye, pose) in self._eyes.items():
            (fx, _, cx), (_, fy, cy), _ = reading["camera_intrinsics"][eye]
            fields[field] = np.array([fx, fy, cx, cy, *pose], dtype=float)
        return fields
