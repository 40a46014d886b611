"""Paired requests, retention and command hold on the twin. `oracle` needs no images."""

import numpy as np
import pytest

from robotrial import DROID_JOINT_VELOCITY
from tests.fakes import Turner
from tests.invocations import invoke

TWO_PAIRS = """\
objects:
  bowl: {x_m: 0.55, y_m: 0}
  apple: {x_m: [0.4, 0.5], y_m: 0.22}
  block: {x_m: [0.4, 0.5], y_m: -0.22}
  ball: {x_m: 0.33, y_m: 0}
pairs:
  fruit:
    a: {request: the apple, goal: {in: [apple, bowl]}}
    b: {request: the block, goal: {in: [block, bowl]}}
  toys:
    a: {request: the ball, goal: {in: [ball, bowl]}}
    b: {request: the block, goal: {in: [block, bowl]}}
"""
TWIN = {"host": "twin", "seed": 5, "scenes": 1, "video": False}


def test_oracle_does_goal_a_from_one_start_whatever_is_asked_and_it_stays(tmp_path):
    (tmp_path / "two.yaml").write_text(TWO_PAIRS)
    keys = {"design": "paired_requests", "tasks": [str(tmp_path / "two.yaml")], "horizons": 200}
    run = invoke(TWIN | keys | {"policies": {"oracle": {"builtin": "oracle"}}}, tmp_path / "run")
    assert len(run.attempts) == 8
    assert len({attempt.opening.scene_hash for attempt in run.attempts}) == 1
    for outcome in run.outcomes():
        marks, trace = outcome.counted.marks, outcome.counted.trace()
        name = {"two/fruit": "apple", "two/toys": "ball"}[outcome.trial.task]
        assert (marks.goals, marks.retained) == ((f"the {name} is in the bowl",), True)
        assert marks.success == (outcome.trial.condition == "request_a")
        assert trace["phase"][-11:].tolist() == ["command", *["retention"] * 10]
        apart_m = (trace[f"world.{name}"] - trace["world.bowl"])[-11:, :2]
        assert np.linalg.norm(apart_m, axis=1).max() < 0.1
        assert np.ptp(trace["state.joint_position"][-11:], axis=0).max() < 0.03


def test_a_held_command_aims_at_one_target_for_both_of_its_steps(tmp_path):
    keys = {"tasks": ["banana_on_plate"], "command_hold": [1, 2], "max_steps": 12}
    run = invoke(TWIN | keys, tmp_path, turner=Turner(0.3, actions=(DROID_JOINT_VELOCITY,)))
    traces = {o.trial.condition: o.counted.trace() for o in run.outcomes()}
    turned = {name: trace["state.joint_position"][:, 0] for name, trace in traces.items()}
    targets = turned["hold_2"][:-1] + 0.2 * traces["hold_2"]["sent_action"][1:, 0]
    assert targets[1::2] == pytest.approx(targets[::2])
    assert 0 < turned["hold_2"][-1] < min(0.85 * turned["hold_1"][-1], 6 * 0.3 * 0.2)
    assert traces["hold_1"]["time_s"][-1] == traces["hold_2"]["time_s"][-1]
    assert len({attempt.opening.scene_hash for attempt in run.attempts}) == 1
