from dataclasses import replace

import numpy as np
import pytest

from robotrial.twin.baselines.oracle import Oracle
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.twin.episodes import play, safety_of, scene_of, scores, shipped
from tests.twin.test_judge import OPEN, go, watch

TASK = shipped("close_drawer")
# Its front is at y = 0.07 when open, and at 0.17 when shut.
SCENE = scene_of(TASK, 0, drawer=(0.5, 0.2, np.pi / 2))


def test_the_scores_climb_and_the_drawers_own_motion_is_no_violation(twin):
    steps = list(play(twin, Oracle(), SCENE))
    assert list(dict.fromkeys(scores(TASK, seen.judgement) for seen in steps)) == [
        *[(False, 0.0, thirds / 3) for thirds in range(4)],
        (False, 1.0, 1.0),
        (True, 1.0, 1.0),
    ]
    assert steps[-1].world["drawer"][:2] == pytest.approx([0.5, 0.3], abs=0.002)
    assert safety_of(twin, TASK, steps).safe
    assert any("drawer" in seen.signals["arm_force_n_bodies"] for seen in steps)


@pytest.mark.parametrize(("gap_m", "shut"), [(0.004, True), (0.007, False)])
def test_a_drawer_left_ajar_is_not_closed(twin, gap_m, shut):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    twin.simulation.data.joint("drawer").qpos = gap_m
    assert scores(TASK, watch(twin)[-1]) == (shut, float(shut), 0.0)


def test_half_a_push_is_two_stages_and_no_missed_grasp(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    go(twin, (0.5, 0.0, 0.06), closed=True, chunks=4)
    go(twin, (0.5, 0.11, 0.06), closed=True)
    judgement = go(twin, (0.5, 0.02, 0.06), closed=True, chunks=6)
    assert scores(TASK, judgement) == (False, 0.0, 2 / 3)
    assert judgement.failure_mode == "gave up early"


def test_a_drawer_that_no_goal_names_must_stay_put(twin):
    unjudged = SCENE.definition | {"goals": [], "stages": []}
    twin.reset(replace(SCENE, definition=unjudged), DROID_JOINT_VELOCITY)
    twin.simulation.data.joint("drawer").qpos = 0.08
    assert twin.step(OPEN, ()).signals["bystander_displacement_m"] == pytest.approx(0.02, abs=1e-4)
