"""An environment's cameras, drawn only when someone looks."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any, Mapping

import mujoco
import numpy as np
from robosuite.utils import binding_utils
from robosuite.utils.observables import Observable, sensor

from robotrial_hosts.api import Image
from robotrial_hosts.errors import InputError

_CONTEXTS = {"egl": "EGLGLContext", "osmesa": "OSMesaGLContext", "glfw": "GLFWGLContext"}
_MAX_GEOMS = 10_000
"""As in robosuite 1.5; a kitchen has thousands."""


class Cameras:
    """Gives the stock loop's pixels at a fraction of its cost.

    The stock loop renders inside each step, one substep before its end; a picture taken after the
    step differs in many pixels. So an observable on the same clock fills each camera's scene, which
    takes microseconds, and the drawing waits until an image is asked for. The meshes and textures
    are uploaded once, so a reset must keep them as they are.
    """

    def __init__(self, env: Any, names: Mapping[str, str], pixels: int, mirrored: bool) -> None:
        self._env, self._pixels, self._columns = env, pixels, -1 if mirrored else 1
        self._options = mujoco.MjvOption()
        self._options.geomgroup[:2] = 0, 1  # Visual meshes in place of collision meshes.
        self._perturbation = mujoco.MjvPerturb()
        self._opengl: Any = None
        self._context: Any = None
        self._views = {}
        model = env.sim.model._model
        for name, native in names.items():
            camera = mujoco.MjvCamera()
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.cam(native).id
            self._views[name] = camera, mujoco.MjvScene(model, maxgeom=_MAX_GEOMS)
        shutter = sensor(modality="image")(lambda cache: self._expose())
        self._shutter = Observable("shutter", shutter, sampling_rate=env.control_freq)
        env.add_observable(self._shutter)

    def catch_up(self) -> None:
        """For cameras added just after a reset: the exposure, and the tick, that they missed."""
        self._shutter.update(self._env.model_timestep, {}, force=True)

    def resize(self, pixels: int) -> None:
        if pixels != self._pixels:
            self.close()
            self._pixels = pixels

    def image(self, name: str) -> Image:
        """The view at the last exposure, upright."""
        if self._context is None:
            self._open()
        self._opengl.make_current()
        viewport = mujoco.MjrRect(0, 0, self._pixels, self._pixels)
        pixels = np.empty((self._pixels, self._pixels, 3), dtype=np.uint8)
        mujoco.mjr_render(viewport, self._views[name][1], self._context)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return np.ascontiguousarray(pixels[::-1, :: self._columns])

    def close(self) -> None:
        if self._context is not None:
            self._opengl.make_current()
            self._context.free()
            self._opengl.free()
            self._context = self._opengl = None

    def _expose(self) -> float:
        model, data = self._env.sim.model._model, self._env.sim.data._data
        everything = mujoco.mjtCatBit.mjCAT_ALL
        for camera, scene in self._views.values():
            mujoco.mjv_updateScene(
                model, data, self._options, self._perturbation, camera, everything, scene
            )
        return 0.0

    def _open(self) -> None:
        try:
            backend = binding_utils._MUJOCO_GL if binding_utils._MUJOCO_GL in _CONTEXTS else "glfw"
            module = import_module(f"robosuite.renderers.context.{backend}_context")
            self._opengl = getattr(module, _CONTEXTS[backend])(640, 480, device_id=-1)
            self._opengl.make_current()
            model = self._env.sim.model._model
            for side in ("offwidth", "offheight"):
                setattr(
                    model.vis.global_, side, max(getattr(model.vis.global_, side), self._pixels)
                )
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_150)
        except Exception as error:
            raise InputError(
                f"cannot render with MUJOCO_GL={os.environ.get('MUJOCO_GL', '')}: {error}. "
                "Install EGL (libegl1, with a GPU driver or libegl-mesa0) or OSMesa (libosmesa6), "
                "and leave MUJOCO_GL unset."
            ) from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
