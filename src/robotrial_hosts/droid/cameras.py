"""Finding the scene and wrist frames in what `RobotEnv.get_observation` returns."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from robotrial_hosts.api import Image
from robotrial_hosts.errors import InputError, RigFault

STALE_MS = 250
_HAND, _VARIED = 0, 1


class Cameras:
    """The left eyes of two stereo cameras, known by serial."""

    def __init__(self, scene: object, wrist: object) -> None:
        self._serials = {"scene": _serial("scene", scene), "wrist": _serial("wrist", wrist)}
        if self._serials["scene"] == self._serials["wrist"]:
            raise InputError(f"scene_camera and wrist_camera are both {scene}; give each its own")
        self._received_ms: dict[str, int] = {}

    def check(self, reading: Mapping[str, Any]) -> None:
        """Raises unless both cameras are there and the right way round."""
        keys = reading.get("image", {})
        present = sorted(key[: -len("_left")] for key in keys if key.endswith("_left"))
        for name, serial in self._serials.items():
            if serial in present:
                continue
            if self._received_ms:
                raise RigFault(f"the {name} camera ({serial}) is gone; check its cable")
            raise InputError(
                f"{name}_camera is {serial}, but no such camera is attached. Serials present: "
                f"{', '.join(present) or 'none'}. Correct the setting, or check the cable"
            )
        kinds = [reading.get("camera_type", {}).get(serial) for serial in self._serials.values()]
        if kinds == [_HAND, _VARIED]:
            raise InputError(
                f"scene_camera is {self._serials['scene']}, which droid/misc/parameters.py calls "
                "the hand camera; swap scene_camera and wrist_camera"
            )

    def stale(self, reading: Mapping[str, Any]) -> str | None:
        """The camera, if any, whose frame has been seen before or was old when it was read."""
        stamps, found = reading["timestamp"]["cameras"], None
        for name, serial in self._serials.items():
            received_ms = stamps[serial + "_frame_received"]
            age_ms = stamps[serial + "_read_start"] - received_ms
            if received_ms == self._received_ms.get(name) or age_ms > STALE_MS:
                found = f"the {name} camera ({serial})"
            self._received_ms[name] = received_ms
        return found

    def rgb(self, reading: Mapping[str, Any], name: str) -> Image:
        bgra = reading["image"][self._serials[name] + "_left"]
        rgb = np.empty((*bgra.shape[:2], 3), np.uint8)
        # Three long strided copies are several times quicker than one that reverses the last axis.
        for channel in range(3):
            rgb[..., channel] = bgra[..., 2 - channel]
        return rgb


def _serial(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (int, str)) or not str(value).strip():
        raise InputError(
            f'{name}_camera must be a camera\'s serial, such as "24259877", not {value!r:.80}'
        )
    return str(value).strip()
