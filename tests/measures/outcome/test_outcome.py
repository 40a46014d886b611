"""`analysis.outcome`: what it accepts, and that the report and the stopping rule follow it."""

import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

import robotrial
from robotrial.analysis.early_stop import deciding_value
from robotrial.analysis.results import analyse
from robotrial.api import evidence
from robotrial.reporting.build import write_report
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.fakes import Dial, dial_study, turners
from tests.invocations import invoke
from tests.synthetic import Take, make_plan, write_run

pytestmark = pytest.mark.usefixtures("no_figures")


class Steps(robotrial.Measure):
    name, scale, bounds, higher_is_better = "effort", "number", (0, 20), False

    def value(self, attempt):
        return attempt.steps


class Paying(Dial):
    def offer(self):
        return replace(super().offer(), rewards=True)

    def observe(self, cameras):
        return replace(super().observe(cameras), reward=-1.0)


EFFORT = {"outcome": "effort", "measures": [f"{__name__}:Steps"]}


def study(scenes=12, host="tests.fakes:Dial", **analysis):
    policies = turners(slow=0.35, quick=1.0)
    return dial_study(host=host, policies=policies, scenes=scenes, video=False, analysis=analysis)


def reported(*runs, out=None):
    written = write_report(runs, out)
    return written.findings, json.loads(written.path.with_name("summary.json").read_text())


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"outcome": "sped"}, "did you mean 'speed'"),
        ({"outcome": "progression"}, "dial/left has no rubric"),
        ({"outcome": "reward"}, "gives no reward"),
        ({"outcome": "reward", "stop_early": True}, "add 'reward_range"),
        ({"reward_range": [1, 0]}, "the lowest reward and then the highest"),
        (EFFORT | {"stop_early": True}, "cannot stop a study early"),
    ],
)
def test_what_cannot_decide_is_refused_before_any_trial(tmp_path, analysis, message):
    with pytest.raises(robotrial.InputError, match=message):
        invoke(study(**analysis), tmp_path / "run")
    assert not (tmp_path / "run/attempts").exists()


def test_it_is_frozen(tmp_path):
    assert invoke(study(1, outcome="Speed"), tmp_path).plan.analysis.outcome == "speed"
    with pytest.raises(robotrial.InputError, match=r"analysis\.outcome"):
        invoke(study(1), tmp_path)


@pytest.mark.parametrize(
    ("analysis", "noun"),
    [
        ({"outcome": "speed"}, "speed"),
        (EFFORT, "effort"),
        ({"outcome": "reward", "reward": "sum"}, "summed reward"),
    ],
)
def test_the_report_follows_it(tmp_path, analysis, noun):
    run = invoke(study(20, f"{__name__}:Paying", **analysis), tmp_path)
    said, summary = reported(run)
    assert said.startswith(f"The deciding outcome, declared beforehand, is {noun}")
    assert said.count(f"On {noun}, quick beats slow") == 1
    assert re.search(r"2 +slow .* 100\.0% \(20/20\)", said)
    assert "On success, slow and quick are not" in said
    assert (summary["outcome"], summary["ranking"]) == (analysis["outcome"], ["quick", "slow"])
    assert summary["comparisons"] == summary["comparisons_by_outcome"][analysis["outcome"]]
    assert not summary["comparisons_by_outcome"]["success"][0]["separated"]
    assert [summary["policies"][name]["letters"] for name in ("quick", "slow")] == ["a", "b"]
    assert f"compared on {noun} by" in (tmp_path / "report/methods.md").read_text()
    tables = (tmp_path / "report/table.md").read_text()
    assert tables.startswith(f"### Ranking by {noun}")
    assert tables.count(f"### Differences in {noun}") == 1


@pytest.mark.parametrize(
    "analysis",
    [{"outcome": "speed"}, {"outcome": "reward", "reward": "sum", "reward_range": [-20, 0]}],
)
def test_it_stops_a_study_in_which_all_succeed(tmp_path, analysis):
    run = invoke(study(100, f"{__name__}:Paying", stop_early=True, **analysis), tmp_path)
    assert run.stopped_early and len(run.attempts) < 60
    (claim,) = analyse([run]).comparisons
    assert claim.separated and claim.higher == "quick"
    assert not evidence.audit(tmp_path).failures


def test_the_rule_and_the_report_take_one_value(tmp_path):
    def earning(total, **more):
        return Take(False, result={"sum_reward": total, "max_reward": 1.0}, **more)

    takes = [earning(5.0), earning(99.0), earning(-99.0), earning(5.0, end=End.POLICY_FAULT)]
    analysis = Analysis(outcome="reward", reward="sum", reward_range=(-10, 10))
    plan = make_plan(("a",), scenes=4, analysis=analysis)
    run = write_run(tmp_path, plan, lambda trial: takes[trial.scene])
    trials = analyse([run]).trials
    rows = trials.pool.rows
    assert list(map(trials.variable("reward").of, rows)) == [5, 10, -10, -10]
    values = [deciding_value(plan, run.manifest.host, row.trial, row.counted) for row in rows]
    assert values == [0.75, 1, 0, 0]
    assert "the nearer end in 2 trials" in reported(run)[0]


def test_success_never_stands_in_for_an_outcome_that_was_not_measured(tmp_path):
    plan = make_plan(scenes=20, analysis=Analysis(outcome="progression"))
    said, summary = reported(write_run(tmp_path, plan, lambda trial: trial.policy == "b"))
    assert "nothing is decided" in said
    assert summary["comparisons"] == summary["ranking"] == []
    assert summary["policies"]["b"]["letters"] is None


def test_the_earliest_of_pooled_runs_chooses(tmp_path):
    first = write_run(tmp_path / "first", make_plan(scenes=3), lambda trial: True)
    plan = make_plan(scenes=3, seed=8, analysis=Analysis(outcome="speed"))
    later = write_run(tmp_path / "later", plan, lambda trial: True)
    at = later.manifest.created_at + timedelta(days=1)
    later = replace(later, manifest=later.manifest.model_copy(update={"created_at": at}))
    said, summary = reported(later, first, out=tmp_path / "both")
    assert summary["outcome"] == "success" and "declared unlike outcomes" in said
