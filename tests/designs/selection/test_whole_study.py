import json
import signal
import subprocess
import sys
from contextlib import nullcontext
from unittest import mock

import pytest

from robotrial import InputError
from robotrial.analysis import inference
from robotrial.analysis.results import analyse
from robotrial.designs.selection.report import SelectionReport
from robotrial.designs.selection.stopping import Selecting
from robotrial.reporting.build import write_report
from robotrial.store.access import is_being_written, open_run
from robotrial.store.events import StoppedEarly
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from tests.fakes import dial_study, turners
from tests.forgery import failures
from tests.invocations import FAILURE, SUCCESS, Scripted, calls, invoke
from tests.outside import ROOT
from tests.running.policies import started_studies
from tests.running.workers.troubled import (
    audited,
    ended,
    hung,
    outcomes,
    share,
    troubled_study,
    until,
)

# In 5 steps these reach none, one and eight of the ten goals.
SPEEDS = {"net-100": 0.0, "net-200": 0.3, "net-300": 1.0}
BEST = {"goal": "best", "confirm": {"against": "net-100", "scenes": 6}}
KEYS = {"tasks": "dial", "scenes": 12, "max_steps": 5, "video": False, "analysis": BEST}


def study(speeds=SPEEDS, **changes):
    return dial_study(**KEYS | {"policies": turners(**speeds)} | changes)


def part(*runs):
    return analyse(runs).of(SelectionReport)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return audited(invoke(study(), tmp_path_factory.mktemp("whole")))


def test_losers_are_dropped_and_the_winner_is_confirmed_on_scenes_that_did_not_choose_it(
    whole, tmp_path
):
    assert whole.complete and whole.plan.order == "random"
    report = write_report([whole], tmp_path / "report")
    summary = json.loads((report.path.parent / "summary.json").read_text())
    best, ran = summary["best"], [o.trial for o in whole.outcomes() if o.counted]
    assert best["candidates"] == ["net-300"] and best["leader"] == "net-300"
    assert [each["step"] for each in best["ranking"]] == [300, 200, 100]
    for each in best["ranking"]:
        assert each["scenes"] == sum(t.policy == each["policy"] and t.scene < 12 for t in ran) < 24
    fresh = [trial for trial in ran if trial.scene >= 12]
    assert fresh == ran[-24:] and {trial.policy for trial in fresh} == {"net-100", "net-300"}
    assert summary["counts"]["planned"] == 3 * 24 + 24

    found, winner = best["confirmation"], best["confirmation"]["policies"]["net-300"]
    wins = sum(o.marks.success for o in whole.outcomes() if o.trial in fresh)
    assert (found["confirmed"], found["test"], found["pairs"]) == (True, "exact McNemar", 12)
    assert (found["p_value"], winner["success_rate"]) == (2 / 2**wins, wins / 12)
    leader, results = best["ranking"][0], analyse([whole])
    plain = results.inference.estimate(results.pool.by_policy["net-300"], inference.SUCCESS)
    assert leader["basis"]["success"]["selected_among"] == 3
    assert leader["success_ci"][0] < plain.interval[0]
    assert leader["success_ci"] == summary["policies"]["net-300"]["success_ci"]
    assert "net-300 is the best" in report.findings and "Confirmed on 12" in report.findings
    assert "too few scenes to be separated from the leader" in report.findings
    assert (report.path.parent / "figures/training_curve.png").exists()


def test_four_workers_that_are_killed_midway_give_what_one_does(whole, tmp_path):
    inbox, out = tmp_path / "inbox", tmp_path / "run"
    first_drop = min(part(whole).best.race.ran.values())
    held, fresh = whole.plan.scenes[first_drop - 1], whole.plan.scenes[-3]
    orders = (f"{kind}-{s.task[5:]}-{s.index}" for kind, s in (("hang", held), ("fault", fresh)))
    keys = troubled_study(inbox, *orders, **KEYS | {"policies": turners(**SPEEDS)})
    (tmp_path / "study.yaml").write_text(json.dumps(keys))
    command = ["run", tmp_path / "study.yaml", "--out", out, "--workers", "4"]
    with subprocess.Popen([sys.executable, "-m", "robotrial", *command], cwd=ROOT) as child:
        try:
            workers = hung(inbox)
        finally:
            child.send_signal(signal.SIGKILL)
    until(lambda: all(map(ended, workers)), "the workers' end")
    until(lambda: not is_being_written(out), "the run's release")
    assert not part(read_run(out)).best.race.dropped
    run = share(keys, out, workers=4)
    assert outcomes(run) == outcomes(whole) and run.complete
    assert part(run).best.race.ran == part(whole).best.race.ran


def test_one_server_at_a_time_drops_and_confirms_alike(whole, tmp_path):
    path = started_studies.study(
        tmp_path,
        started_studies.started(**SPEEDS),
        servers_at_once=1,
        **{key: value for key, value in KEYS.items() if key != "video"},
    )
    run = share(path, tmp_path / "run", workers=2)
    ours, theirs = (part(each).best for each in (run, whole))
    assert run.complete and ours.race.ran == theirs.race.ran
    assert ours.confirmation == theirs.confirmation


def test_a_run_that_is_interrupted_at_every_turn_ends_alike(whole, tmp_path):
    for _ in range(20):
        try:
            run = invoke(study(), tmp_path, faults={(9, 1): KeyboardInterrupt()})
            break
        except KeyboardInterrupt:
            assert list(part(read_run(tmp_path)).findings())
    assert outcomes(run) == outcomes(whole) and failures(tmp_path) == []


@pytest.mark.parametrize(
    ("wants", "problem"),
    [
        (lambda trial, due: due if trial.scene >= 12 else True, "had already reached its answer"),
        (lambda trial, due: trial.policy != "net-200" and due, "had not reached its answer"),
        (lambda trial, due: trial.policy != "net-300" if trial.scene >= 12 else due, "its answer"),
    ],
    ids=["a drop ignored", "a drop forged", "another winner confirmed"],
)
def test_the_audit_works_every_drop_out_again(tmp_path, wants, problem):
    honest = Selecting.wants

    def forged(self, trial):
        due = honest(self, trial)
        return due if due is None else wants(trial, due)

    with mock.patch.object(Selecting, "wants", forged):
        invoke(study(), tmp_path)
    if not read_run(tmp_path).stopped_early:
        with open_run(tmp_path) as writer:
            writer.log(StoppedEarly())
    assert any(problem in line for line in failures(tmp_path))


@pytest.mark.parametrize("honest", [True, False])
def test_rescoring_afterwards_neither_fails_the_audit_nor_hides_an_ignored_drop(tmp_path, honest):
    rule = mock.patch("robotrial.running.scheduling.scheduler.stopping_rule", lambda run: None)
    with nullcontext() if honest else rule:
        run = invoke(study({"a": 1, "b": 0}, scenes=8, analysis={"goal": "best"}), tmp_path)
    with open_run(tmp_path) as writer:
        for attempt in run.attempts:
            writer.score(attempt, Marks(success=False), "second thoughts")
    assert bool(failures(tmp_path)) != honest
    assert part(read_run(tmp_path)).best.race.candidates == ["a", "b"]


def test_a_blinded_operator_learns_nothing_of_who_was_dropped(tmp_path):
    operator = Scripted(stop_at=None)
    operator.score = lambda scoring: SUCCESS if scoring.end == "success" else FAILURE
    run = invoke(study(), tmp_path, operator, console="terminal")
    assert run.plan.blind and run.complete and len(part(run).best.race.dropped) == 2
    assert "net-" not in repr([operator.shown, operator.progresses])
    assert operator.progresses[0].total == 3 * 24 + 2 * 12
    assert operator.notes == ["The planned rule needs no more trials, so the study stops."]


def test_fresh_scenes_wait_while_an_unscored_trial_hides_the_winner(tmp_path):
    operator = Scripted(scores=[None], stop_at=None)
    keys = study({"net-100": 0, "net-300": 1}, scenes=2, video=True, tasks="dial/left")
    run = invoke(keys, tmp_path, operator, console="terminal")
    assert max(call[2] for call in calls("reset")) == 1
    assert not run.complete and run.counts()["pending"] == 12 and failures(tmp_path) == []


def test_equal_policies_all_stay_and_nothing_is_confirmed(tmp_path):
    run = invoke(study({"net-100": 1, "net-200": 1}, scenes=2), tmp_path)
    found = part(run)
    assert found.summary()["best"]["candidates"] == ["net-100", "net-200"]
    assert "Not confirmed on 12 fresh scenes" in " ".join(found.findings())


def test_a_baseline_that_beats_all_ends_the_study(tmp_path):
    run = invoke(study({"net-100": 1, "net-200": 0}), tmp_path)
    assert run.complete and max(call[2] for call in calls("reset")) < 12
    assert "No policy was left to confirm against net-100." in part(run).findings()


def test_a_pooled_run_has_no_part_in_the_choice(whole, tmp_path):
    other = invoke(study(seed=9, scenes=1, analysis={}), tmp_path)
    pooled = part(other, whole)
    assert len(pooled.pool.runs) == 2 and pooled.summary() == part(whole).summary()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order": "by_task"}, "only if scenes come in random order"),
        ({"analysis": {"confirm": BEST["confirm"]}}, "needs 'goal: best'"),
        ({"analysis": BEST | {"stop_early": False}}, "drops policies early"),
        ({"analysis": BEST | {"confirm": {"against": "net-10", "scenes": 2}}}, "'net-100'"),
        ({"command_hold": [1, 2]}, "as is a 'goal'"),
        ({"analysis": {"goal": "best"}, "policies": turners(one=1)}, "nothing to compare"),
    ],
)
def test_what_cannot_go_with_it_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        invoke(study(**changes), tmp_path / "run")
