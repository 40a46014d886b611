from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.twin import rig
from robotrial.twin.host import Twin
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION
from tests.twin.episodes import BENCHMARK, scene_of, shipped

VISUAL = {"light": 0.25, "camera_shift_m": 0.1, "camera_turn_deg": 10, "table": "blue"}


def begin(twin, task="banana_on_plate", seed=3, **levels):
    start = twin.reset(replace(scene_of(shipped(task), seed), levels=levels), DROID_JOINT_POSITION)
    return start, twin.observe(tuple(rig.CAMERAS))


def physics(twin, **levels):
    start, _ = begin(twin, **levels)
    seen = [twin.step(np.append(np.add(franka.HOME_RAD, 0.1), 1), ()) for _ in range(5)][-1]
    return [
        each.tobytes() for part in (start.arrays, seen.state, seen.world) for each in part.values()
    ]


def centre_of_the_plate(image):
    red, green, blue = image.astype(int).transpose(2, 0, 1)
    return np.mean(np.nonzero((blue > red + 60) & (green > red + 60)), axis=1)


def test_a_visual_factor_changes_the_picture_and_no_bit_of_the_physics(twin):
    factors = twin.offer().factors
    assert {name for name, factor in factors.items() if factor.visual} == set(VISUAL)
    usual, picture = physics(twin), begin(twin)[1].images["scene"]
    for name, level in VISUAL.items():
        assert physics(twin, **{name: level}) == usual
        assert (
            np.abs(begin(twin, **{name: level})[1].images["scene"] - picture.astype(int)).mean() > 2
        )
    plain = {name: factor.plain for name, factor in factors.items()}
    assert physics(twin, **plain) == usual
    assert np.array_equal(begin(twin, **plain)[1].images["scene"], picture)


@pytest.mark.parametrize("opengl", ["disable", ""], ids=["rays", "default"])
def test_light_is_a_multiple_and_the_camera_moves_as_its_words_say(opengl, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", opengl)
    twin = Twin()
    usual, dim = begin(twin)[1].images, begin(twin, light=0.25)[1].images
    assert all(np.abs(dim[name] - usual[name] / 4).mean() < 1 for name in usual)
    assert not begin(twin, light=0)[1].images["scene"].any()
    shifted, turned = begin(twin, camera_shift_m=0.05)[1], begin(twin, camera_turn_deg=5)[1]
    columns = [
        centre_of_the_plate(each["scene"])[1] for each in (shifted.images, usual, turned.images)
    ]
    assert columns[0] + 8 < columns[1] < columns[2] - 8
    assert np.array_equal(shifted.images["wrist"], usual["wrist"])
    twin.close()


def test_each_joint_starts_off_by_the_level_and_the_objects_stay(twin):
    usual, moved = begin(twin)[1], begin(twin, arm_start_deg=10)[1]
    off_deg = np.degrees(moved.state["joint_position"] - usual.state["joint_position"])
    assert np.allclose(np.abs(off_deg), 10, atol=0.2) and len(set(np.sign(off_deg))) == 2
    assert all(np.allclose(moved.world[name], usual.world[name], atol=1e-6) for name in usual.world)


@pytest.mark.parametrize("task", BENCHMARK)
def test_distractors_are_bystanders_that_disturb_nothing_and_keep_their_places(twin, task):
    usual, few = begin(twin, task)[1], begin(twin, task, distractors=2)[1]
    start, many = begin(twin, task, distractors=6)
    added = sorted(set(many.world) - set(usual.world))
    assert len(added) == 6 and set(added) <= set(start.facts["bodies"]["bystanders"])
    assert all(np.allclose(many.world[name], few.world[name], atol=2e-3) for name in few.world)
    assert all(np.allclose(many.world[name], usual.world[name], atol=2e-3) for name in usual.world)
    assert many.judgement == usual.judgement


@pytest.mark.parametrize(
    "levels", [{"light": 4}, {"light": True}, {"distractors": 1.5}, {"table": 2}]
)
def test_a_level_out_of_range_is_refused(twin, levels):
    with pytest.raises(InputError, match=f"{next(iter(levels))} cannot be"):
        begin(twin, **levels)
