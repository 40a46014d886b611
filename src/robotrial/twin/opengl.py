"""Camera images from MuJoCo's OpenGL renderer.

Run as a program with a backend's name, this exits with 0 if that backend draws a test card.
"""

import atexit
import importlib
import os
import subprocess
import sys
from functools import cache
from typing import Any

import mujoco
import numpy as np

from robotrial.twin import rig
from robotrial_hosts.api import Image

_HEADLESS = {"linux": ("egl", "osmesa"), "darwin": ("cgl",)}
_TRIAL_TIMEOUT_S = 60
_TEST_CARD = """<mujoco><worldbody>
  <camera name="scene" pos="0 0 1"/><geom size="0.2" rgba="1 0 0 1"/>
</worldbody></mujoco>"""


@cache
def working_backend(setting: str) -> str | None:
    """The first backend that draws, of those that this value of `MUJOCO_GL` allows.

    Each is tried in another process, since a broken driver may abort, hang or print.
    """
    setting = setting.strip().lower()
    if setting in ("disable", "disabled", "off", "false", "0"):
        return None
    chosen = setting in ("egl", "osmesa", "cgl", "glfw")
    for backend in (setting,) if chosen else _HEADLESS.get(sys.platform, ("glfw",)):
        try:
            trial = subprocess.run(
                [sys.executable, "-P", "-m", __name__, backend],
                env=os.environ | {"MUJOCO_GL": backend},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TRIAL_TIMEOUT_S,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            continue
        if trial.returncode == 0:
            return backend
    return None


@cache
def _shared_gl(backend: str) -> Any:
    """One for the process: a collected renderer frees its buffers in whichever is current."""
    module = importlib.import_module(f"mujoco.{backend}")
    gl = module.GLContext(rig.IMAGE_WIDTH, rig.IMAGE_HEIGHT)
    atexit.register(gl.free)  # Any later, PyOpenGL is half unloaded and prints a traceback.
    return gl


class OpenGL:
    def __init__(self, backend: str) -> None:
        self.name = f"OpenGL ({backend})"
        self._backend = backend
        self._context: Any = None

    def load(self, model: Any) -> None:
        self.close()
        _shared_gl(self._backend).make_current()
        self._model = model
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + 16)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False

    def render(self, data: Any, camera: str) -> Image:
        view = mujoco.MjvCamera()
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, self._model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        options = mujoco.MjvOption()
        mujoco.mjv_updateScene(self._model, data, options, None, view, everything, self._scene)
        window = mujoco.MjrRect(0, 0, rig.IMAGE_WIDTH, rig.IMAGE_HEIGHT)
        image = np.empty((rig.IMAGE_HEIGHT, rig.IMAGE_WIDTH, 3), np.uint8)
        _shared_gl(self._backend).make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(window, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, window, self._context)
        return image[::-1].copy()

    def close(self) -> None:
        if self._context:
            _shared_gl(self._backend).make_current()
            self._context.free()
        self._context = None


def _draws(backend: str) -> bool:
    model = mujoco.MjModel.from_xml_string(_TEST_CARD)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    renderer = OpenGL(backend)
    renderer.load(model)
    red, green, _ = renderer.render(data, "scene")[rig.IMAGE_HEIGHT // 2, rig.IMAGE_WIDTH // 2]
    renderer.close()
    return int(red) > int(green) + 30


if __name__ == "__main__":
    mujoco.set_mju_user_warning(print)
    sys.exit(0 if _draws(sys.argv[1]) else 1)
