"""Speed, against times that are worked out by hand."""

import math

import numpy as np
import pytest

import robotrial
from robotrial.analysis.results import analyse
from robotrial.measures.speed.figure import succeeded_by
from robotrial.store.attempts.trace import Journal, to_parquet
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.fakes import HOME, Turner, dial_study, goal_rad
from tests.invocations import Scripted, invoke
from tests.synthetic import BARE, Take, make_plan, task, write_run


def speeds(run):
    trials = analyse([run]).trials
    found = list(map(trials.variable("speed").of, trials.pool.rows))
    return None if set(found) == {None} else found


def one_each(folder, takes, host=BARE, limit=100, stop_at_success=True, **more):
    tasks = [task("t", max_steps=limit, stop_at_success=stop_at_success)]
    plan = make_plan(("a",), tasks, len(takes), **more)
    return write_run(folder, plan, lambda trial: takes[trial.scene], host)


def trace(attempt, **columns):
    journal = Journal(attempt.folder, {})
    for row in zip(*columns.values(), strict=True):
        journal.append(dict(zip(columns, row, strict=True)))
    journal.close()
    to_parquet(attempt.folder)


def test_a_simulated_success_is_timed_in_steps(tmp_path):
    run = invoke(dial_study(scenes=3), tmp_path, quick=Turner(1.0), still=Turner(0.0))
    seeds = {scene.index: scene.seed for scene in run.plan.scenes}
    for row in robotrial.load_run(tmp_path).trials.itertuples():
        steps = math.ceil((goal_rad(seeds[row.scene]) - HOME[0]) / 0.2)
        assert row.speed == pytest.approx(1 - steps / 20 if row.policy == "quick" else 0)


def test_a_fault_is_zero_and_an_unscored_trial_is_unknown(tmp_path):
    takes = [Take(steps=25), Take(True, End.SAFETY_STOP, 5), Take(None), None]
    assert speeds(one_each(tmp_path, takes)) == [0.75, 0, None, None]


def test_an_episode_that_runs_on_is_timed_to_its_first_success(tmp_path):
    run = one_each(tmp_path, [Take(steps=4)], limit=4, stop_at_success=False)
    assert speeds(run) is None
    trace(run.attempts[0], success=[True, False, True, False, True])
    assert speeds(run) == [0.5]


def test_a_real_arm_is_timed_by_the_clock(tmp_path):
    rig = BARE.model_copy(update={"physical": True, "rate_hz": 10.0})
    run = one_each(tmp_path, [Take(True, End.STOPPED, 2)] * 2, rig)
    trace(run.attempts[0], wall_s=[0.0, 30.0, 33.9])
    trace(run.attempts[1], wall_s=[0.0, 0.1, 18.0])
    assert speeds(run) == pytest.approx([0.6, 0])


def test_a_success_that_nobody_stopped_has_a_time_only_where_they_were_to(tmp_path):
    takes = [Take(True, End.STOPPED, 40), Take(True, End.STEP_LIMIT, 100), Take(False)]
    assert speeds(one_each(tmp_path / "untold", takes)) is None
    told = one_each(tmp_path / "told", takes, analysis=Analysis(outcome="speed"))
    assert speeds(told) == [0.6, 0, 0]


def test_an_import_has_no_limit_and_so_no_speed(tmp_path):
    assert speeds(one_each(tmp_path, [Take(False), Take(False)], limit=0)) is None


def test_the_operator_is_told_to_stop_at_success(tmp_path):
    host, operator = {"type": "tests.fakes:Dial", "physical": True}, Scripted()
    study = dial_study(host=host, scenes=1, analysis={"outcome": "speed"})
    run = invoke(study, tmp_path, operator, a=Turner())
    assert "the moment it succeeds" in operator.placings[0].duties[0]
    _, first, _, last = run.attempts[0].trace()["wall_s"]
    seconds = last - first + 1 / 15
    assert speeds(run) == pytest.approx([max(0, 1 - seconds * 15 / 20)])


def test_the_area_under_the_curve_is_the_mean_speed(tmp_path):
    plan = make_plan(("a",), [task("t", max_steps=100)], 6, seeds=(0, 1))

    def takes(trial):
        return (
            None
            if trial.seed and trial.scene < 2
            else Take(trial.scene != 3, steps=9 + 15 * trial.scene + trial.seed)
        )

    results = analyse([write_run(tmp_path, plan, takes)])
    times = (np.arange(100) + 0.5) / 100
    curve = succeeded_by(results.pool.rows, results.trials.variable("speed"), times)
    overall = results.policies["a"].overall
    assert curve.mean() == pytest.approx(overall["speed"].value)
    assert curve[-1] == pytest.approx(overall.success.value)
