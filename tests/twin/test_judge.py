"""Staged events. The tests move objects by hand, which no policy can."""

from dataclasses import replace

import numpy as np
import pytest

from robotrial.twin.baselines.motion import Waypoint, chunk_to
from robotrial.twin.baselines.oracle import Oracle
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.twin.episodes import play, scene_of, shipped

TASK = shipped("block_in_basket")
SCENE = scene_of(
    TASK, 0, basket=(0.5, -0.2, 0), block=(0.5, 0.1, 0), apple=(0.62, 0.1, 0), banana=(0.5, 0.3, 0)
)
OPEN, SHUT = np.zeros(8), np.array([0.0] * 7 + [1.0])


def put(twin, name, position, velocity=(0, 0, 0), quat=(1, 0, 0, 0)):
    joint = twin.simulation.data.joint(twin.simulation.model.body(name).jntadr[0])
    joint.qpos, joint.qvel = [*position, *quat], [*velocity, 0, 0, 0]


def watch(twin, action=OPEN, steps=15):
    return [twin.step(action, ()).judgement for _ in range(steps)]


def go(twin, position, closed=False, chunks=3):
    for _ in range(chunks):
        joints = twin.observe(()).state["joint_position"]
        for row in chunk_to(Waypoint(position, 0.0, closed), joints, DROID_JOINT_VELOCITY)[:8]:
            seen = twin.step(row, ())
    return seen.judgement


def scores(judgement):
    met, done = ({k for k, v in part.items() if v} for part in (judgement.goals, judgement.stages))
    return judgement.success, TASK.goal_recall(met), TASK.progression(done)


def test_the_scores_climb_stage_by_stage_through_a_good_attempt(twin):
    judgements = [seen.judgement for seen in play(twin, Oracle(), SCENE)]
    assert list(dict.fromkeys(map(scores, judgements))) == [
        *[(False, 0.0, share) for share in (0.0, 0.2, 0.4, 0.6, 0.8)],
        (False, 1.0, 1.0),
        (True, 1.0, 1.0),
    ]
    assert judgements[-1].failure_mode is None


def test_still_in_the_gripper_is_not_success(twin):
    attempt = play(twin, Oracle(), SCENE)
    next(seen for seen in attempt if scores(seen.judgement)[2] == 0.8)
    go(twin, (0.5, -0.2, 0.06), closed=True)
    judgement = go(twin, (0.5, -0.2, 0.028), closed=True)
    assert twin.observe(()).world["block"][2] == pytest.approx(0.008 + 0.021, abs=0.001)
    assert scores(judgement) == (False, 0.0, 0.8)
    assert scores(watch(twin)[-1]) == (True, 1.0, 1.0)


def test_success_takes_five_steps_at_rest(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    put(twin, "block", (0.5, -0.2, 0.0289))
    assert [j.success for j in watch(twin, steps=5)] == [False] * 4 + [True]
    assert scores(watch(twin)[-1]) == (True, 1.0, 0.0)


def test_rolling_through_is_not_success(twin):
    twin.reset(scene_of(shipped("ball_in_bucket"), 0, bucket=(0.5, 0.3, 0)), DROID_JOINT_VELOCITY)
    judgements = []
    for _ in range(8):
        put(twin, "ball", (0.47, 0.3, 0.0339), velocity=(0.1, 0, 0))
        judgements += watch(twin, steps=1)
    assert all(all(j.goals.values()) for j in judgements)
    assert not any(j.success for j in judgements)


@pytest.mark.parametrize(
    ("position", "height_m"),
    [((0.591, -0.2, 0.081), 0.081), ((0.62, -0.2, 0.021), 0.021)],
    ids=["on the rim", "against the outside"],
)
def test_a_near_miss_fails(twin, position, height_m):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    put(twin, "block", position)
    assert {scores(j) for j in watch(twin)} == {(False, 0.0, 0.0)}
    assert twin.observe(()).world["block"][2] == pytest.approx(height_m, abs=0.001)


def test_under_an_upturned_container_is_not_in_it(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    put(twin, "basket", (0.5, -0.2, 0.03), quat=(0, 1, 0, 0))
    put(twin, "block", (0.5, -0.2, 0.021))
    judgement = watch(twin)[-1]
    assert (judgement.success, judgement.failure_mode) == (False, "collision or clearance")


@pytest.mark.parametrize(("off_centre_m", "success"), [(0.0, True), (0.04, True), (0.1, False)])
def test_a_banana_must_lie_on_the_plate_and_off_the_table(twin, off_centre_m, success):
    scene = scene_of(shipped("banana_on_plate"), 0, plate=(0.5, 0.3, 0))
    twin.reset(scene, DROID_JOINT_VELOCITY)
    put(twin, "banana", (0.5 + off_centre_m, 0.3, 0.033))
    assert watch(twin, steps=60)[-1].success == success


def test_carrying_a_bystander_is_the_wrong_object(twin):
    goal = {"text": "", "predicate": "in", "objects": ["apple", "basket"]}
    oracle, misled = Oracle(), replace(SCENE, definition=SCENE.definition | {"goals": [goal]})
    briefed = oracle.reset
    oracle.reset = lambda briefing: briefed(replace(briefing, scene=misled))
    *_, last = play(twin, oracle, SCENE, steps=130)
    assert last.world["apple"][1] == pytest.approx(-0.2, abs=0.03)
    assert (last.judgement.success, last.judgement.failure_mode) == (False, "wrong object")


def test_closing_just_above_the_target_is_a_missed_grasp(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    go(twin, (0.5, 0.1, 0.068), chunks=5)
    judgement = watch(twin, SHUT)[-1]
    assert (judgement.failure_mode, scores(judgement)) == ("missed grasp", (False, 0.0, 0.2))


def test_moving_about_is_wandering_and_stopping_is_giving_up(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    assert go(twin, (0.3, -0.3, 0.4)).failure_mode == "wandered"
    assert watch(twin, steps=45)[-1].failure_mode == "gave up early"


def test_knocking_a_bystander_away_is_a_collision(twin):
    twin.reset(SCENE, DROID_JOINT_VELOCITY)
    go(twin, (0.62, -0.02, 0.08), closed=True, chunks=5)
    go(twin, (0.62, -0.02, 0.03), closed=True, chunks=2)
    assert go(twin, (0.62, 0.12, 0.03), closed=True).failure_mode == "collision or clearance"
