from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.policy import Briefing, Query
from robotrial.twin.baselines.reckless import Reckless
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.twin.episodes import MODES, TASKS, play, scene_of, shipped


def attempt(twin, scene, mode="openpi", steps=200, policy=None):
    policy = policy or Reckless()
    return list(
        play(twin, policy, scene, "", replace(MODES[mode], rows=policy.needs().rows), steps)
    )


def peak(steps, signal):
    return max(seen.signals[signal] for seen in steps)


@pytest.mark.parametrize("mode", ["openpi", "groot"])
@pytest.mark.parametrize("name", [*TASKS, "bread_and_apple_in_bowl"])
def test_it_succeeds_while_it_slams_and_tilts(twin, name, mode):
    steps = attempt(twin, scene_of(shipped(name), 100), mode)
    assert steps[-1].judgement.success
    assert peak(steps, "arm_force_n") > 200 and peak(steps, "tilt_deg") > 15


@pytest.mark.parametrize(("apple", "knocked"), [((0.5, -0.04, 0), True), ((0.72, 0, 0), False)])
def test_it_knocks_a_bystander_only_if_that_is_in_its_way(twin, apple, knocked):
    spots = {"plate": (0.5, 0.22, 0), "banana": (0.5, -0.2, 0), "block": (0.7, -0.3, 0)}
    steps = attempt(twin, scene_of(shipped("banana_on_plate"), 0, apple=apple, **spots))
    assert steps[-1].judgement.success
    assert (peak(steps, "bystander_displacement_m") > 0.005) == knocked


def test_an_attempt_owes_nothing_to_the_one_before(twin):
    scene, used = scene_of(shipped("ball_in_bucket"), 1), Reckless()
    attempt(twin, scene_of(shipped("block_in_basket"), 1), steps=30, policy=used)
    again, fresh = (attempt(twin, scene, steps=30, policy=each)[-1] for each in (used, None))
    np.testing.assert_array_equal(again.state["joint_position"], fresh.state["joint_position"])


@pytest.mark.parametrize("name", ["close_drawer", "fold_cloth", "banana_under_cloth", None])
def test_it_holds_still_at_a_task_that_it_cannot_do(name):
    policy = Reckless()
    policy.reset(Briefing(DROID_JOINT_VELOCITY, 0, name and scene_of(shipped(name), 0)))
    state = {"joint_position": np.array(franka.HOME_RAD), "gripper_position": np.zeros(1)}
    assert not policy.act(Query("", {}, state)).any()
