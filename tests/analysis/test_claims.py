"""Designs that tempt a claim stronger than the data, from stored runs to the words of a report."""

import json
from datetime import timedelta

import pytest
from pytest import approx
from scipy.stats import binomtest

from robotrial.analysis.results import analyse
from robotrial.designs.command_hold.keys import Hold
from robotrial.designs.command_hold.report import HoldReport
from robotrial.importers.build import import_run
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.prose.methods import methods
from robotrial.reporting.summary import summary
from robotrial.reporting.tables import success
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.latex import as_latex
from robotrial.store import files
from robotrial.store.records import Amendment
from robotrial.store.run import MANIFEST, read_run
from robotrial.study.plan import Analysis
from tests.commands import robotrial
from tests.synthetic import PROBED, START, Take, make_plan, write_run


@pytest.fixture
def run(tmp_path):
    def make(plan, takes, day=0, **more):
        made = write_run(tmp_path / f"run{len(list(tmp_path.iterdir()))}", plan, takes, **more)
        manifest = made.manifest.model_copy(update={"created_at": START + timedelta(days=day)})
        (made.folder / MANIFEST).write_bytes(files.as_line(manifest))
        return read_run(made.folder)

    return make


@pytest.fixture
def sheet(tmp_path):
    def make(name, header, rows):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (path := tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
        return import_run([path], tmp_path / name).run

    return make


def a_leads(trial):
    """By 4 scenes of every 10, so that 20 scenes give McNemar's p = 0.008."""
    return trial.scene % 10 < (9 if trial.policy == "a" else 5)


def paper(found):
    return as_latex([success.overall(found), differences(found, found.comparisons)])


@pytest.mark.parametrize("step", [1, -1])
def test_a_run_begun_in_sight_of_anothers_results_is_a_further_look(run, step):
    first, later = run(make_plan(), a_leads), run(make_plan(seed=8), a_leads, day=1)
    found = analyse([first, later][::step])
    (claim,) = found.comparisons
    assert (claim.comparison.pairs, claim.separated) == (20, False)
    assert claim.p_adjusted == approx(5 * claim.comparison.p_value)
    assert found.policies["a"].overall.success.method == "anytime-valid Wilson"
    for text in (" ".join(cautions(found)), methods(found), paper(found)):
        assert "anytime-valid" in text
        assert "at most 6" in text


def test_runs_begun_before_any_result_could_be_seen_are_one_look(run):
    together = [run(make_plan(seed=seed), a_leads) for seed in (1, 2)]
    blinded = [run(make_plan(seed=day, blind=True), a_leads, day) for day in (3, 4)]
    for runs in (together, blinded):
        found = analyse(runs)
        assert (found.comparisons[0].p_adjusted, found.looks.anytime) == (approx(2 / 2**8), False)


def test_a_run_for_each_policy_is_one_look(run):
    found = analyse([run(make_plan([p], scenes=20), a_leads, day) for day, p in enumerate("ab")])
    assert (found.comparisons[0].p_adjusted, found.looks.anytime) == (approx(2 / 2**8), False)


@pytest.mark.parametrize("amended", [False, True])
def test_a_policy_added_in_sight_of_a_comparison_gets_a_fifth_of_alpha(run, amended):
    runs = [run(make_plan([p], scenes=20), a_leads, day) for day, p in enumerate("abc")]
    if amended:
        plan, at = make_plan("abc", scenes=20), START + timedelta(days=1)
        trials = tuple(sorted(plan.trials, key=lambda trial: trial.policy == "c"))
        added = Amendment(
            at=at, changes=("c",), after_results=True, scenes_before=20, trials_before=40
        )
        runs = [run(plan.model_copy(update={"trials": trials}), a_leads, amendments=(added,))]
    found = analyse(runs)
    assert [claim.p_adjusted for claim in found.comparisons] == approx([3 / 2**7, 10 / 2**7, 1])
    assert "A policy was added when" in methods(found)


def test_a_later_run_of_another_task_is_pooled_and_leaves_each_task_its_planned_test(run):
    plans = [make_plan(tasks=[f"{suite}/t"], scenes=20) for suite in "xy"]
    found = analyse([run(plan, a_leads, day) for day, plan in enumerate(plans)])
    overall = found.comparisons[0].comparison
    assert (overall.pairs, overall.test) == (40, "anytime-valid exact McNemar")
    assert "anytime-valid" in found.policies["a"].suite_means["success"].method
    assert [claim.comparison.p_value for claim in found.task_comparisons] == approx([2 / 2**8] * 2)


@pytest.mark.parametrize("step", [1, -1])
def test_a_sheet_that_has_grown_is_a_further_look(sheet, step):
    rows = [
        (policy, "cup", f"2026-03-02 09:{scene:02}", int(scene % 10 < hits))
        for scene in range(30)
        for policy, hits in (("a", 9), ("b", 6))
    ]
    header = "policy,task,time,success"
    early, grown = sheet("early", header, rows[:40]), sheet("grown", header, rows)
    assert analyse([grown]).comparisons[0].separated
    found = analyse([early, grown][::step])
    assert (found.tally.scored, found.comparisons[0].separated) == (60, False)


def test_a_report_made_midway_uses_every_score_and_claims_less(run):
    plan = make_plan(tasks=["x", "y"], scenes=20)
    found = analyse([run(plan, lambda trial: a_leads(trial) if trial.task == "x" else None)])
    (claim,) = found.comparisons
    assert (claim.comparison.pairs, claim.separated, found.looks.anytime) == (20, False, True)
    assert found.by_task["x"]["a"].success.method == "Wilson"
    assert "unfinished" in methods(found)


def test_one_missing_score_costs_no_more_than_its_worst_outcome(run):
    def takes(trial):
        return None if (trial.policy, trial.scene) == ("a", 0) else a_leads(trial)

    (claim,) = analyse([run(make_plan(scenes=30), takes)]).comparisons
    assert claim.p_adjusted == approx(binomtest(12, 13).pvalue)


def test_arms_that_await_trials_are_not_given_the_planned_test(run):
    def takes(trial):
        return None if trial.scene >= 8 and trial.hold.steps == 4 else trial.hold.steps == 1

    plan = make_plan(["a"], scenes=30, command_hold=(Hold(), Hold(steps=4)))
    (claim,) = analyse([run(plan, takes)]).of(HoldReport).claims
    assert (claim.comparison.pairs, claim.separated) == (8, False)


@pytest.mark.parametrize(("stop_early", "share"), [(False, 0.2), (True, 1)])
def test_added_scenes_get_a_fifth_of_alpha_unless_the_plan_always_bet(run, stop_early, share):
    added = Amendment(
        at=START, changes=("more",), after_results=True, scenes_before=10, trials_before=20
    )
    plan = make_plan(scenes=20, analysis=Analysis(stop_early=stop_early))
    (claim,) = analyse([run(plan, a_leads, amendments=(added,))]).comparisons
    assert 0.01 < claim.comparison.p_value < 0.05
    assert claim.p_adjusted == approx(claim.comparison.p_value / share)
    assert claim.separated == stop_early


def test_the_top_of_several_is_widened_and_named_everywhere(run, tmp_path):
    hits = dict(zip("abcde", (10, 14, 9, 11, 8), strict=True))

    def takes(trial):
        good = trial.scene < hits[trial.policy]
        return Take(good, peaks={"arm_force_n": 0 if good else 250})

    folder = run(make_plan("abcde", scenes=20), takes, host=PROBED).folder
    said = robotrial("report", folder)
    data = json.loads((folder / "report/summary.json").read_text())
    plain, strict = (binomtest(14, 20).proportion_ci(level, "wilson") for level in (0.95, 0.99))
    for cell in (data["policies"]["b"], data["tasks"]["suite/pick"]["b"]):
        assert cell["success_ci"] == cell["safety_ci"] == approx([strict.low, plain.high])
        assert cell["basis"]["success"]["selected_among"] == 5
    lowest = binomtest(8, 20).proportion_ci(0.99, "wilson").high
    assert data["policies"]["e"]["safety_ci"][1] == approx(lowest)
    assert data["policies"]["d"]["basis"]["success"]["selected_among"] is None
    texts = [(folder / "report" / name).read_text() for name in ("table.tex", "methods.tex")]
    assert all("selected from 5" in text for text in (said, *texts))


@pytest.mark.parametrize("column", ["condition", "instruction"])
def test_a_sheet_with_unequal_conditions_is_compared_within_them(sheet, column):
    counts = {
        ("a", "old"): (32, 40),
        ("a", "new"): (0, 5),
        ("b", "old"): (5, 5),
        ("b", "new"): (8, 40),
    }
    rows = [(*key, "cup", int(at < k)) for key, (k, n) in counts.items() for at in range(n)]
    found = analyse([sheet("mixed", f"policy,{column},task,success", rows)])
    (claim,) = found.comparisons
    assert (claim.comparison.difference, claim.separated) == (approx(-0.2), False)
    assert "within conditions" in findings(found)["Differences"][0]
    assert all("do not rank them" in text for text in (paper(found), methods(found)))


def test_rates_over_unlike_tasks_are_not_offered_as_a_ranking(run):
    runs = [run(make_plan([p], tasks), a_leads) for p, tasks in (("a", "x"), ("b", "xy"))]
    assert "do not rank them" in paper(analyse(runs))
    assert "do not rank them" not in paper(analyse([run(make_plan(), a_leads)]))


def test_every_interval_of_a_further_look_is_anytime_valid(run):
    def takes(trial):
        return Take(a_leads(trial), peaks={"arm_force_n": 250 * (trial.scene % 2)})

    runs = [run(make_plan(["a"], scenes=4, seed=day), takes, day, host=PROBED) for day in (0, 1)]
    said = summary(analyse(runs))
    found = said["policies"]["a"]["basis"]
    assert {"success", "safety", "sbu", "sbu_among_successes", "vsi"} <= found.keys()
    assert all(each["method"].startswith("anytime-valid") for each in found.values())
    assert said["anytime_valid"]


def test_a_policy_with_its_own_wording_is_still_compared(sheet):
    rows = [(p, "cup", f"{p} says go", int(p == "a")) for p in "ab" for _ in range(10)]
    assert analyse([sheet("own", "policy,task,instruction,success", rows)]).comparisons[0].separated


def test_an_arm_that_only_one_policy_ran_is_not_held_against_it(run):
    held = make_plan(["b"], command_hold=(Hold(), Hold(steps=8)))
    runs = [run(plan, lambda trial: trial.hold.steps == 1) for plan in (make_plan(["a"]), held)]
    comparison = analyse(runs).comparisons[0].comparison
    assert (comparison.pairs, comparison.difference) == (10, 0)


def test_a_task_whose_scenes_are_not_shared_is_not_discarded(sheet):
    cells = ("a", "cup", 0, 27), ("b", "cup", 0, 12), ("a", "box", 0, 3), ("b", "box", 100, 27)
    rows = [
        (p, task, first + at, int(at < won)) for p, task, first, won in cells for at in range(30)
    ]
    (claim,) = analyse([sheet("half", "policy,task,scene,success", rows)]).comparisons
    assert (claim.higher, claim.separated, claim.comparison.scenes) == ("b", False, (60, 60))
    assert abs(claim.comparison.difference) == pytest.approx((39 - 30) / 60)


def test_a_sheet_with_one_shared_scene_uses_all_its_rows(sheet):
    rows = [("a", "cup", at, int(at < 45)) for at in range(50)]
    rows += [("b", "cup", at and 100 + at, int(at < 15)) for at in range(50)]
    found = analyse([sheet("shared", "policy,task,scene,success", rows)])
    assert findings(found)["Differences"][0].startswith("a beats b by 60.0 points")
