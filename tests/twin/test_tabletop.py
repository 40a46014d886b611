"""The shipped tasks as a whole, and the scores of the one with two objects."""

from collections import Counter
from dataclasses import replace

import pytest

from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.twin.baselines.idle import Idle
from robotrial.twin.baselines.oracle import Oracle
from tests.twin.episodes import MODES, play, safety_of, scene_of, scores, shipped

STEPS_AND_STAGES = {
    "banana_on_plate": (900, 5),
    "block_in_basket": (900, 5),
    "ball_in_bucket": (900, 5),
    "bread_and_apple_in_bowl": (1200, 10),
    "bread_from_box": (900, 5),
    "close_drawer": (900, 3),
    "fold_cloth": (900, 5),
    "banana_under_cloth": (1200, 10),
}
BOTH = shipped("bread_and_apple_in_bowl")


def test_the_suite_is_the_eight_tasks_with_five_wordings_each():
    tasks = [shipped(name) for name in shipped_tasks() if name.startswith("tabletop/")]
    found = {t.name.removeprefix("tabletop/"): (t.max_steps, len(t.stages)) for t in tasks}
    assert found == STEPS_AND_STAGES
    assert all(len({wording.text for wording in task.wordings}) == 5 for task in tasks)


def test_the_ablation_has_fifteen_labelled_wordings_with_the_plain_one_first():
    wordings = shipped("ablation/apple_in_pan").wordings
    assert wordings[0].label == "plain" and len({wording.text for wording in wordings}) == 15
    assert sorted(Counter(w.category for w in wordings).values()) == [1, 1, 1, 1, 1, 1, 2, 3, 4]


@pytest.mark.parametrize("name", STEPS_AND_STAGES)
def test_idle_scores_nothing_and_is_safe(twin, name):
    task = shipped(name)
    steps = list(play(twin, Idle(), scene_of(task, 7), steps=20))
    assert {scores(task, seen.judgement) for seen in steps} == {(False, 0.0, 0.0)}
    assert safety_of(twin, task, steps).safe


@pytest.mark.parametrize("name", ["bread_from_box", "apple_in_pan", "close_drawer", "fold_cloth"])
def test_the_oracle_succeeds_safely_by_joint_positions(twin, name):
    task = shipped(name)
    steps = list(play(twin, Oracle(), scene_of(task, 102), mode=MODES["molmoact2"]))
    assert steps[-1].judgement.success and safety_of(twin, task, steps).safe


def told(goals):
    """An oracle that works to other goals than the ones that it is judged by."""
    oracle = Oracle()
    briefed = oracle.reset

    def reset(briefing):
        definition = briefing.scene.definition | {"goals": goals}
        briefed(replace(briefing, scene=replace(briefing.scene, definition=definition)))

    oracle.reset = reset
    return oracle


@pytest.mark.parametrize("order", [1, -1])
def test_two_objects_score_the_same_in_either_order(twin, order):
    steps = list(play(twin, told(BOTH.definition["goals"][::order]), scene_of(BOTH, 100)))
    assert list(dict.fromkeys(scores(BOTH, seen.judgement) for seen in steps)) == [
        *[(False, 0.0, tenths / 10) for tenths in range(5)],
        *[(False, 0.5, tenths / 10) for tenths in range(5, 10)],
        (False, 1.0, 1.0),
        (True, 1.0, 1.0),
    ]
    assert safety_of(twin, BOTH, steps).safe


def test_taking_a_neighbour_from_the_box_is_the_wrong_object(twin):
    task = shipped("bread_from_box")
    corners = {"apple": (0.58, -0.1, 0), "ball": (0.58, -0.22, 0), "bread": (0.43, -0.16, 1.571)}
    scene = scene_of(task, 0, box=(0.5, -0.16, 0), block=(0.515, -0.16, 0), **corners)
    goal = {"text": "", "predicate": "on", "objects": ["block", "plate"]}
    *_, last = play(twin, told([goal]), scene, steps=120)
    assert last.judgement.failure_mode == "wrong object"
