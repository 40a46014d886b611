import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from robotrial.twin.baselines.oracle import Oracle
from robotrial.twin.host import Twin
from robotrial.twin.opengl import working_backend
from robotrial.twin.raycast import RayCaster
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.twin.episodes import TASKS, play, scene_of, shipped

CAMERAS = ("scene", "wrist")


def mujocos_hits(model, data, camera):
    """Which shape MuJoCo's own rays meet at every third pixel, or -1."""
    eye = data.camera(camera)
    focal_px = 90 / np.tan(np.radians(model.camera(camera).fovy[0]) / 2)
    rows, columns = np.mgrid[0:180:3, 0:320:3] + 0.5
    rays = np.stack([columns - 160, 90 - rows, np.full_like(rows, -focal_px)], axis=-1)
    hit, hits = np.zeros(1, np.int32), []
    for ray in rays.reshape(-1, 3) @ eye.xmat.reshape(3, 3).T:
        mujoco.mj_ray(model, data, eye.xpos, ray / np.linalg.norm(ray), None, 1, -1, hit)
        hits.append(hit[0])
    return np.reshape(hits, rows.shape)


@pytest.mark.parametrize("name", TASKS)
def test_each_pixel_shows_the_body_that_mujocos_rays_meet(twin, name):
    list(play(twin, Oracle(), scene_of(shipped(name), 2), steps=26))
    model, data = twin.simulation.model, twin.simulation.data
    # Bodies take six colours in turn, told apart by which channels are lit at all.
    codes = model.geom_bodyid % 6 + 1
    model.geom_rgba[:, :3] = (codes[:, None] >> np.arange(3)) & 1
    for camera, image in twin.observe(CAMERAS).images.items():
        shown = (image[::3, ::3] > 0) @ [1, 2, 4]
        expected = np.append(codes, 7)[mujocos_hits(model, data, camera)]
        assert len(np.unique(expected)) >= 3
        assert np.mean(shown != expected) < 0.002


def test_kept_patches_change_no_pixel(twin):
    for step, _ in enumerate(play(twin, Oracle(), scene_of(shipped(TASKS[0]), 0), steps=64)):
        if step % 8 in (0, 1):
            fresh = RayCaster()
            fresh.load(twin.simulation.model)
            for camera, image in twin.observe(CAMERAS).images.items():
                np.testing.assert_array_equal(image, fresh.render(twin.simulation.data, camera))


def test_images_are_rgb_and_the_callers_own(twin):
    twin.reset(scene_of(shipped(TASKS[0]), 0, banana=(0.45, 0, 0)), DROID_JOINT_VELOCITY)
    image = twin.observe(["wrist"]).images["wrist"]
    kept = image.copy()
    red, green, blue = image.reshape(-1, 3).T.astype(int)
    assert np.sum((red > 200) & (green > 170) & (blue < 60)) > 300
    twin.step(np.full(8, 0.5), ["wrist"])
    np.testing.assert_array_equal(image, kept)


def test_opengl_draws_what_the_rays_do(twin, monkeypatch):
    if not working_backend(""):
        pytest.skip("needs EGL or OSMesa")
    assert twin.offer().versions["renderer"] == "ray casting"
    monkeypatch.delenv("MUJOCO_GL")
    drawn, other = Twin(), Twin()
    assert drawn.offer().versions["renderer"].startswith("OpenGL")
    for name in (*TASKS, "close_drawer", "banana_under_cloth"):
        for host in (twin, drawn, other):
            host.reset(scene_of(shipped(name), 0), DROID_JOINT_VELOCITY)
            host.observe(CAMERAS)
        other = Twin()  # Collecting one twin must not spoil another's buffers.
        for camera in CAMERAS:
            a, b = (host.observe([camera]).images[camera].astype(int) for host in (twin, drawn))
            assert np.mean(np.abs(a - b).max(axis=2) > 20) < 0.01
    drawn.close()


def test_a_driver_that_aborts_means_ray_casting_and_no_noise(tmp_path):
    (tmp_path / "OpenGL.py").write_text("import os\nprint('driver fault')\nos._exit(134)\n")
    code = "from robotrial.twin.host import Twin; print(Twin().offer().versions['renderer'])"
    env = os.environ | {"PYTHONPATH": str(tmp_path), "MUJOCO_GL": ""}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"ray casting\n", b"")
