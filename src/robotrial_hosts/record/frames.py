"""The pictures that an environment has already drawn for the script. Nothing here renders."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from robotrial_hosts.api import Image
from robotrial_hosts.libero import protocol as libero
from robotrial_hosts.record.scene import is_libero
from robotrial_hosts.robocasa import protocol as robocasa

_OUR_NAMES = {native: name for host in (robocasa, libero) for name, native in host.CAMERAS.items()}


class Frames:
    """Upright, and for LIBERO mirrored as its policies see them."""

    def __init__(self, env: Any) -> None:
        convention = getattr(sys.modules.get("robosuite.macros"), "IMAGE_CONVENTION", "opengl")
        self._rows = -1 if convention == "opengl" else 1
        self._columns = -1 if is_libero(env) else 1
        self._sources: dict[str, str] = {}
        self._latest: dict[str, Image] = {}
        for camera in env.camera_names if env.use_camera_obs else ():
            name, source = _OUR_NAMES.get(camera, camera), f"{camera}_image"
            name = camera if name in self._sources else name
            shape = _drawn(env, source).shape
            if len(shape) == 3 and shape[2] == 3:
                self._sources[name], self._latest[name] = source, np.zeros(shape, np.uint8)
        self.cameras = tuple(self._sources)

    def read(self, env: Any) -> dict[str, Image]:
        """A camera that the script has switched off for this step shows its last picture."""
        for name, source in self._sources.items():
            image = _drawn(env, source)
            if image.dtype == np.uint8 and image.shape == self._latest[name].shape:
                self._latest[name] = image[:: self._rows, :: self._columns].copy()
        return dict(self._latest)


def _drawn(env: Any, source: str) -> Any:
    return np.asarray(getattr(env._observables.get(source), "obs", None))
