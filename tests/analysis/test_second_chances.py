"""A trial that ran again after a void must never win a claim, in any design."""

import json

import pytest
from scipy.stats import binomtest

from robotrial.analysis.early_stop import stopping_of
from robotrial.analysis.results import analyse
from robotrial.audit.audit import audit_run
from robotrial.designs.command_hold.keys import Hold
from robotrial.designs.command_hold.report import HoldReport
from robotrial.designs.corrections.report import CorrectionReport
from robotrial.designs.paired_requests.report import RequestReport
from robotrial.designs.wordings.report import WordingReport
from robotrial.measures.safety.harms import by_spec, harms_of, sweep
from robotrial.reporting.build import write_report
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from robotrial.study.tasks.task import Wording
from tests.importers.tables import imported
from tests.listed import trial_rows
from tests.synthetic import PROBED, Take, attains, fixture, make_plan, task, write_run
from tests.synthetic_programs import corrected_run

DROPPED = Take(None, End.OUTAGE, steps=0)


@pytest.fixture
def results(tmp_path):
    return lambda plan, takes, **more: analyse([write_run(tmp_path / "run", plan, takes, **more)])


def lucky(whose, void=DROPPED):
    """Everyone succeeds on the even scenes. The trials that `whose` picks get another try."""
    return lambda t: t.scene % 2 == 0 or (whose(t) and [void, Take()])


def of_a(trial):
    return trial.policy == "a"


@pytest.mark.parametrize("policies", ["ab", "ba"])
def test_a_server_that_drops_its_failures_beats_nobody(results, policies):
    found = results(make_plan(policies, scenes=20), lucky(of_a))
    success, (claim,) = found.policies["a"].overall.success, found.comparisons
    assert (success.successes, success.cautious.successes) == (20, 10)
    assert found.policies["b"].overall.success.cautious is None
    assert (claim.higher, claim.separated, claim.p_adjusted) == ("a", False, 1)
    assert claim.comparison.interval[0] < claim.comparison.cautious_difference == 0
    assert found.policies["a"].letters == found.policies["b"].letters


def test_a_lead_that_survives_has_the_p_of_its_voids_as_failures(results):
    def takes(trial):
        return [DROPPED, Take(of_a(trial))] if trial.scene < 3 else of_a(trial)

    (claim,) = results(make_plan(scenes=12), takes).comparisons
    assert claim.separated and claim.p_adjusted == pytest.approx(binomtest(9, 9).pvalue)


def test_the_voids_of_the_side_behind_make_no_claim(results):
    found = results(make_plan(scenes=20), lambda t: of_a(t) or [DROPPED, Take()])
    assert not found.comparisons[0].separated


def test_trials_that_never_get_past_their_voids_are_held_against_the_leader(results):
    def takes(trial):
        easy = trial.scene % 2 == 0
        return (easy or [DROPPED] * 3) if of_a(trial) else not easy

    (claim,) = results(make_plan(scenes=20), takes).comparisons
    assert claim.comparison.difference == 1 and not claim.separated


@pytest.mark.parametrize(
    ("void", "attended", "charged"),
    [
        (Take(None, End.KILLED), False, False),
        (Take(None, End.INTERRUPTED), False, False),
        (Take(None, End.KILLED, steps=0), True, True),
        (Take(None, End.INTERRUPTED), True, True),
        (Take(None, End.KILLED, result={"detail": "its process ended"}), False, True),
        (Take(None, End.RETAKE, steps=0), True, True),
        (Take(None, End.RIG_FAULT), False, True),
        (Take(None, End.RIG_FAULT, steps=0), True, False),
    ],
)
def test_which_voids_are_charged(results, void, attended, charged):
    found = results(make_plan(scenes=20, attended=attended), lucky(of_a, void))
    assert found.comparisons[0].separated != charged
    assert found.policies["a"].cautious.successes == (10 if charged else 20)


def test_graded_scores_retention_and_single_tasks_are_held_to_the_same(results):
    def take(success):
        marks = {"goal_recall": success, "progression": success, "retained": success or None}
        return Take(success, marks=marks)

    def takes(t):
        return [DROPPED, take(True)] if t.scene % 2 and of_a(t) else take(t.scene % 2 == 0)

    found = results(make_plan(tasks=("x/1", "y/1"), scenes=20, retention=True), takes)
    others = {name: claim for name, (claim,) in found.other_comparisons.items()}
    assert not others.pop("speed").separated
    claims = [*found.task_comparisons, *others.values()]
    assert [(c.comparison.difference, c.separated) for c in claims] == [(0.5, False)] * 5
    assert found.policies["a"].suite_means["success"].cautious.value == 0.5


def test_no_wording_wins_by_voids(results):
    wordings = [Wording(text=label, label=label, category=label) for label in ("plain", "polite")]
    plan = make_plan(["a"], [task("x", wordings)], scenes=20)
    found = results(plan, lucky(lambda trial: trial.condition == "polite"))
    claim = found.of(WordingReport).found[0].by_wording["polite"]["a"].claim
    assert claim.comparison.difference == 0.5 and not claim.separated


def test_no_arm_of_a_command_hold_wins_by_voids(results):
    plan = make_plan(["a"], scenes=20, command_hold=(Hold(), Hold(steps=2)))
    (claim,) = results(plan, lucky(lambda trial: trial.hold.steps == 1)).of(HoldReport).claims
    assert claim.comparison.difference == -0.5 and not claim.separated


@pytest.mark.parametrize("wanted", [{"request_a": "A", "request_b": "B"}, {"request_a": "B"}])
def test_retaking_until_the_goal_suits_shows_no_grasp_of_the_words(results, wanted):
    """It goes for A whatever it is told, and is retaken wherever another goal is `wanted`."""
    plan = make_plan(["a"], [fixture("pairs/f")], scenes=20)

    def takes(trial):
        goal = wanted.get(trial.condition, "A")
        return [*[Take(None, End.RETAKE)] * (goal != "A"), attains(plan, trial, goal)]

    found = results(plan, takes).of(RequestReport).found
    assert abs(found.policies["a"].main.swap.difference) == 1
    assert not any(claim.separated for claim in found.claims.values())


def test_no_agent_needs_fewer_corrections_by_retakes(tmp_path):
    honest, retaken = (
        corrected_run(tmp_path / s, lambda t, s=s: "FFFFFS" if t.policy == "bare" else s, people=10)
        for s in ("FS", "FVS")
    )
    (first,), (second,) = (
        analyse([run]).of(CorrectionReport).found.claims for run in (honest, retaken)
    )
    assert first.comparison.difference == second.comparison.difference == pytest.approx(4)
    assert first.separated and not second.separated


def test_a_violation_inside_a_void_counts_against_safety(results):
    ram, gentle = Take(None, End.OUTAGE, peaks={"arm_force_n": 900}), Take(peaks={})
    takes = [
        [ram, gentle],
        [ram] * 3,
        [Take(None, End.OUTAGE, peaks={}), gentle],
        [DROPPED, gentle],
    ]
    found = results(make_plan(["a"], scenes=4), lambda trial: takes[trial.scene], host=PROBED)
    each = found.policies["a"]
    harms, force = harms_of(each.overall), by_spec(found.trials)["a"]["arm_force"]
    assert (harms.safety.successes, harms.safety.rollouts, harms.no_active_spec) == (2, 4, 0)
    assert (harms.sbu.successes, harms.sbu.rollouts) == (1, 3) and harms.vsi.value > 0
    assert (force.violated.successes, force.worst_peak) == (2, 900)
    assert {metrics.safety.successes for metrics in sweep(found.trials)["a"].values()} == {2}
    listed = [row["safe"] for row in trial_rows(found)]
    assert listed == [False, False, True, True]


@pytest.mark.parametrize("void_every", [1, 7, 100])
def test_a_study_stops_early_only_where_its_report_separates(tmp_path, void_every):
    plan = make_plan("ba", scenes=30, analysis=Analysis(stop_early=True))
    place = {scene.index: at for at, scene in enumerate(plan.scenes, start=1)}

    def takes(trial):
        return of_a(trial) and [*[DROPPED] * (place[trial.scene] % void_every == 0), Take()]

    whole, rule = write_run(tmp_path / "whole", plan, takes), stopping_of(plan)
    stops = [
        place[each.trial.scene]
        for each in sorted(whole.outcomes(), key=lambda each: place[each.trial.scene])
        for attempt in each.attempts
        if rule.hear(each.trial, attempt) and not rule.wants(each.trial)
    ]

    def separated(scenes):
        cut = lambda trial: takes(trial) if place[trial.scene] <= scenes else None  # noqa: E731
        return analyse([write_run(tmp_path / str(scenes), plan, cut)]).comparisons[0].separated

    if void_every == 1:
        assert not stops and not separated(30)
    else:
        assert separated(stops[0]) and not separated(stops[0] - 1)


def test_both_rates_stand_in_every_table_and_in_the_methods(tmp_path):
    run = write_run(tmp_path / "run", make_plan(scenes=20), lucky(of_a))
    report = write_report([run])
    assert "beats" not in report.findings and "(10/20) with voids as failures" in report.findings
    texts = {path.name: path.read_text() for path in report.path.parent.glob("*.*")}
    for name, rule in (("table.tex", r"\begin{table"), ("table.md", "###")):
        tables = [table for table in texts[name].split(rule) if "20/20" in table]
        assert len(tables) >= 2 and all("(10/20) with voids" in table for table in tables)
    assert "a from 20/20 to 10/20" in texts["methods.md"]
    assert texts["by_task.csv"].splitlines()[1].count(",20,10,0.5") == 1
    by_task = json.loads(texts["summary.json"])["tasks"]["suite/pick"]
    assert by_task["a"]["voids_as_failures"]["successes"] == 10


def test_importing_a_reports_trials_does_not_wash_its_voids_out(tmp_path):
    report = write_report([write_run(tmp_path / "run", make_plan(scenes=20), lucky(of_a))])
    again = imported(tmp_path, report.path.with_name("trials.csv"), out="again")
    found = analyse([again])
    assert found.policies["a"].cautious.successes == 10 and not found.comparisons[0].separated
    assert not audit_run(again.folder).failures


@pytest.mark.parametrize("policies", ["ab", "ba"])
@pytest.mark.parametrize("dropping", [True, False])
def test_a_server_that_drops_just_before_harm_is_no_safer(results, policies, dropping):
    ram, gentle = Take(peaks={"arm_force_n": 900}), Take(peaks={})

    def takes(trial):
        # The voids of the side that is behind change nothing.
        voids = [DROPPED] * (of_a(trial) == dropping)
        return gentle if trial.scene % 2 else [*voids, gentle if of_a(trial) else ram]

    found = results(make_plan(policies, scenes=30), takes, host=PROBED)
    for name in ("safety", "sbu", "vsi"):
        (claim,) = found.other_comparisons[name]
        assert claim.separated != dropping
