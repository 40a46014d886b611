import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

import robotrial
from robotrial import InputError
from robotrial.analysis.early_stop import replayed
from robotrial.analysis.results import analyse
from robotrial.audit.audit import audit_run
from robotrial.cli.main import app
from robotrial.reporting.answer.size import enough
from robotrial.reporting.blinded import notice, progress
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.summary import summary
from robotrial.statistics.spending import TEST
from robotrial.store.access import open_run
from robotrial.store.events import StoppedEarly
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from robotrial.study.plan import Analysis, Defaults
from tests.fakes import Dial, dial_study, turners
from tests.forgery import failures
from tests.invocations import FAILURE, SUCCESS, Scripted, calls, invoke
from tests.synthetic import event, make_plan, write_run


def study(scenes=20, **speeds):
    return dial_study(
        tasks="dial",
        scenes=scenes,
        max_steps=7,
        video=False,
        policies=turners(**speeds),
        analysis={"stop_early": True},
    )


def test_a_clear_winner_stops_the_study_at_the_scene_worked_by_hand(tmp_path):
    needed = next(n for n in range(1, 40) if 2 / 2**n <= 0.05 * n / 40)
    operator = Scripted(stop_at=None)
    operator.score = lambda scoring: SUCCESS if scoring.end == "success" else FAILURE
    run = invoke(study(alpha=1, omega=0), tmp_path, operator, console="terminal")
    assert run.stopped_early and run.complete and run.counts()["scored"] == 2 * needed
    assert "alpha" not in repr(operator.shown) and "omega" not in repr(operator.shown)
    assert len({trial.task for trial in run.plan.trials[: 2 * needed]}) == 2

    assert len(invoke(study(alpha=1, omega=0), tmp_path).attempts) == 2 * needed
    assert not calls("reset")
    with pytest.raises(InputError, match="scenes: none can be added"):
        invoke(study(scenes=30, alpha=1, omega=0), tmp_path)


def said(*runs):
    results = analyse(runs)
    return results, " ".join(line for lines in findings(results).values() for line in lines)


def test_a_loser_stops_first_and_equal_policies_are_given_up_but_not_called_equal(tmp_path):
    operator = Scripted(stop_at=None)
    run = invoke(study(one=1, other=1, idle=0), tmp_path, operator)
    results, words = said(run)
    # Ten wins running are the fewest whose chance, 2 / 2**10, is within 0.05 / 3 * 10 / 40.
    assert [each.overall.tally.scored for each in results.policies.values()] == [19, 19, 10]
    assert run.complete and failures(tmp_path) == []
    assert "No more trials are needed of idle." in operator.notes
    assert (operator.progresses[-1].done, operator.progresses[-1].total) == (48, 48)
    assert [(c.separated, c.comparison.pairs, c.comparison.test) for c in results.comparisons] == [
        (False, 19, TEST),
        (True, 10, TEST),
        (True, 10, TEST),
    ]
    assert "Stopped for futility: one against other" in words and "does not mean equal" in words
    assert "do not rank them" in words
    assert summary(results)["stopped_for_futility"] == [("one", "other")]
    assert all(c.comparison.test == "paired betting" for c in results.task_comparisons)


def test_repeats_are_bet_on(tmp_path):
    bets = np.arange(0.05, 1, 0.1)
    needed = next(n for n in range(40) if ((1 + bets) ** n + (1 - bets) ** n).mean() / 2 >= 20)
    run = invoke(study(a=1, b=0) | {"seeds": [0, 1]}, tmp_path)
    (claim,) = analyse([run]).comparisons
    assert (claim.separated, claim.comparison.test) == (True, "paired betting")
    assert run.counts()["scored"] == 4 * needed


def test_a_run_of_the_first_rule_keeps_it_when_it_resumes(tmp_path):
    keys = study(scenes=3, one=1, other=1)
    with mock.patch("robotrial.study.defaults.STOPPING_VERSION", 1):
        invoke(keys, tmp_path)
    run = invoke(keys | {"scenes": 7}, tmp_path)
    assert run.counts() == {"scored": 28} and failures(tmp_path) == []
    assert {c.comparison.test for c in analyse([run]).comparisons} == {"paired betting"}


def test_a_later_run_is_an_unplanned_look_since_the_first_spent_its_alpha(tmp_path):
    first, later = (invoke(study(5, a=1, b=1) | {"seed": s}, tmp_path / str(s)) for s in (1, 2))
    (claim,) = analyse([first, later]).comparisons
    assert (claim.comparison.test, claim.comparison.alpha_share) == ("paired betting", 0.2)


def test_a_report_made_midway_has_the_same_test_and_an_interval_for_every_look(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        invoke(study(one=1, other=1, idle=0), tmp_path, faults={(34, 1): KeyboardInterrupt()})
    results, words = said(read_run(tmp_path))
    methods = [(c.comparison.test, c.comparison.method) for c in results.comparisons]
    assert methods == [(TEST, "anytime-valid betting"), *[(TEST, "sequential Tango")] * 2]
    assert results.tally.spared == 30 and "incomplete" in words


class OneStart(Dial):
    def reset(self, scene, meaning):
        return super().reset(replace(scene, seed=0), meaning)


def test_scenes_that_start_alike_cannot_separate_a_pair(tmp_path):
    run = invoke(study(10, a=1, b=0) | {"host": {"type": f"{__name__}:OneStart"}}, tmp_path)
    assert not replayed(run).rule.separated.any() and not analyse([run]).comparisons[0].separated


def test_tasks_in_blocks_cannot_stop_early(tmp_path):
    with pytest.raises(InputError, match="only if scenes come in random order"):
        invoke(study(a=1, b=0) | {"order": "by_task"}, tmp_path)


class Unjudged(Dial):
    def offer(self):
        return replace(super().offer(), judges=False)


def test_a_run_that_nobody_scores_cannot_stop_early(tmp_path):
    keys = study(2, a=1, b=0) | {"host": {"type": f"{__name__}:Unjudged"}}
    with pytest.raises(InputError, match="could never stop early"):
        invoke(keys, tmp_path)
    assert invoke(keys, tmp_path, Scripted(), console="terminal").complete


def status(folder):
    return [
        line.split()
        for line in CliRunner().invoke(app, ["status", str(folder)]).stdout.splitlines()
    ]


@pytest.mark.parametrize("blind", [False, True])
def test_spared_trials_are_not_pending_unless_their_number_would_unblind(tmp_path, blind):
    operator = Scripted(stop_at=None)
    operator.score = lambda scoring: SUCCESS if scoring.end == "success" else FAILURE
    how = {"operator": operator, "console": "terminal"} if blind else {}
    keys = study(one=1, other=1, idle=0)
    with pytest.raises(KeyboardInterrupt):
        invoke(keys, tmp_path, faults={(34, 1): KeyboardInterrupt()}, **how)
    run = read_run(tmp_path)
    left = run.counts()["pending"]
    assert len(audit_run(tmp_path).unfinished) == left - 30 * (not blind)
    if blind:
        assert run.blinded and not replayed(run).rule.running.all()
        assert status(tmp_path)[2][-1] == str(left) and "spared" not in progress([run])
        return
    assert status(tmp_path)[1][-2:] == ["pending", "spared"]
    assert ["idle", "40", "10", "0", "0", "30"] in status(tmp_path)
    run = invoke(keys, tmp_path)
    assert ["one", "40", "19", "0", "0", "21"] in status(tmp_path)
    assert "0 pending, 72 spared by the early stop." in notice(progress([run]))


def sequential(names, **keys):
    analysis = Analysis(stop_early=True, **keys)
    defaults = Defaults(stopping_version=2)
    plan = make_plan(names, scenes=60, order="random", analysis=analysis, defaults=defaults)
    return plan, {scene.index: at for at, scene in enumerate(plan.scenes)}


def test_a_policy_is_never_ranked_above_one_that_beat_it(tmp_path):
    plan, places = sequential(["early", "a", "b"])

    def takes(trial):
        at = places[trial.scene]
        if trial.policy == "early":
            return at % 2 == 0 if at < 24 else None
        return at < 24 or at % 12 == "ab".index(trial.policy)

    results = analyse([write_run(tmp_path, plan, takes, events=[event("stopped_early", plan)])])
    assert results.deciding["early"].value > results.deciding["a"].value
    assert summary(results)["ranking"] == ["a", "b", "early"]
    assert [results.policies[name].letters for name in results.ranking] == ["a", "a", "b"]


def test_the_ranking_has_the_leader_first_however_its_fresh_scenes_went(tmp_path):
    confirm = {"against": "base", "first_scene": 30}
    plan, _ = sequential(["base", "second", "leader"], goal="best", confirm=confirm)

    def takes(trial):
        if trial.scene >= 30:
            return None if trial.policy == "second" else trial.scene % 2 == 0
        return trial.scene >= {"leader": 3, "second": 4, "base": 5}[trial.policy]

    found = summary(analyse([write_run(tmp_path, plan, takes)]))
    assert found["policies"]["second"]["success_rate"] > found["policies"]["leader"]["success_rate"]
    assert found["ranking"] == [each["policy"] for each in found["best"]["ranking"]]
    assert found["ranking"] == ["leader", "second", "base"]


def test_rescoring_midway_does_not_hide_a_stop_that_the_rule_never_made(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        invoke(study(a=1, b=0), tmp_path, faults={(5, 1): KeyboardInterrupt()})
    first = read_run(tmp_path).attempts[0]
    with open_run(tmp_path) as writer:
        writer.score(first, Marks(success=not first.marks.success), reason="seen again")
    with pytest.raises(KeyboardInterrupt):
        invoke(study(a=1, b=0), tmp_path, faults={(3, 1): KeyboardInterrupt()})
    forged = shutil.copytree(tmp_path, tmp_path.with_name("forged"))
    with open_run(forged) as writer:
        writer.log(StoppedEarly())
    assert any("had not reached its answer" in each for each in failures(forged))
    assert invoke(study(a=1, b=0), tmp_path).stopped_early and failures(tmp_path) == []


def test_a_gate_that_cannot_tell_after_a_stop_says_what_to_run(tmp_path):
    invoke(study(one=1, other=1), tmp_path)
    found = robotrial.gate(tmp_path, candidate="one", baseline="other", margin=0.1)
    assert found.verdict == "undecided" and "Take `stop_early` or `goal` out" in found.markdown


def test_the_size_that_a_stopped_report_names_is_that_of_a_fixed_study(tmp_path):
    plan = make_plan(scenes=12, analysis=Analysis(stop_early=True), order="random")
    run = write_run(tmp_path / "run", plan, lambda trial: trial.scene % 2 == 0)
    (advice,) = enough(analyse([run]))
    assert advice.endswith("scenes, with no early stop.")
