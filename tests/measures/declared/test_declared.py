"""Measures from outside robotrial, against values worked by hand and scipy."""

import json
import math
import sys

import pytest
from scipy.stats import binomtest

import robotrial
from robotrial.analysis.results import analyse
from robotrial.api import evidence
from robotrial.core import registry
from robotrial.reporting.prose.findings import findings
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.listed import trial_rows
from tests.measures.declared import samples
from tests.synthetic import PROBED, Take, make_plan, write_run

FORCE, GENTLE, STARS, GIVEN = (
    f"{samples.__name__}:{n}" for n in ["Force", "Gentle", "Stars", "Given"]
)


def pressing(newtons, **more):
    return Take(peaks={"arm_force_n": newtons}, **more)


def stored(folder, takes, *measures, **more):
    plan = make_plan(analysis=Analysis(measures=measures), **{"scenes": 12} | more)
    return write_run(folder / "run", plan, takes, PROBED)


def soft_and_hard(trial):
    return pressing(20 + trial.scene if trial.policy == "a" else 200 + trial.scene)


def summary_of(page):
    return json.loads(page.with_name("summary.json").read_text())


def test_each_scale_gets_its_columns_estimates_tests_and_figure(tmp_path):
    run = stored(tmp_path, soft_and_hard, FORCE, GENTLE, STARS)
    page = robotrial.report(run.folder)
    summary, text = summary_of(page), page.read_text()
    a, b = (summary["policies"][name]["measures"] for name in "ab")
    assert (a["peak_force"], b["peak_force"], a["gentle"], a["stars"]) == (25.5, 205.5, 1, 4)
    assert a["gentle_ci"] == pytest.approx(list(binomtest(12, 12).proportion_ci(method="wilson")))
    assert 0 <= a["peak_force_ci"][0] < 25.5 < a["peak_force_ci"][1]
    assert 1 <= a["stars_ci"][0] < 4 < a["stars_ci"][1] <= 5
    (gentle,), (force,) = (summary["comparisons_by_outcome"][n] for n in ("gentle", "peak_force"))
    assert gentle["p_value"] == pytest.approx(binomtest(12, 12).pvalue)
    assert (force["difference"], force["separated"]) == (-180, True)
    assert "On peak force, a beats b by 180.0" in text and "b beats a" not in text
    for name in ("peak_force", "gentle", "stars"):
        assert f'id="measure-{name}"' in text
        assert (page.parent / f"figures/measure_{name}.png").stat().st_size
        assert f"{name},{name}_low,{name}_high" in page.with_name("by_task.csv").read_text()
    trials = robotrial.load_run(run.folder).trials
    assert (trials.peak_force[0], str(trials.gentle.dtype)) == (20, "boolean")


def test_a_few_scenes_give_an_interval_only_within_declared_bounds(tmp_path, no_figures):
    run = stored(tmp_path, soft_and_hard, FORCE, STARS, scenes=4)
    found = summary_of(robotrial.report(run.folder))["policies"]["a"]["measures"]
    assert (found["peak_force"], found["peak_force_ci"]) == (21.5, None)
    assert found["stars_ci"][0] < 4


def test_a_small_mean_keeps_its_digits_within_loose_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr(samples.Stars, "bounds", (0, 1000))
    monkeypatch.setattr(samples.Stars, "value", lambda self, attempt: 0.0123)
    said = findings(analyse([stored(tmp_path, soft_and_hard, STARS)]))["Other measures"]
    assert said[1].startswith("a had a mean stars of 0.012 in 12 trials")


def test_an_unknown_is_left_out_and_is_not_zero(tmp_path):
    takes = [pressing(1), pressing(1, steps=7), Take(), pressing(1, success=None), None]
    found = analyse([stored(tmp_path, lambda t: takes[t.scene], STARS, policies="a", scenes=5)])
    assert [row["stars"] for row in trial_rows(found)] == [4, None, None, None, None]
    estimate = found.policies["a"].overall["stars"]
    assert (estimate.value, estimate.rollouts) == (4, 1)


def test_a_crash_counts_as_the_worst_value(tmp_path):
    def takes(trial):
        if trial.policy == "a" and trial.scene < 2:
            end = (End.POLICY_FAULT, End.SAFETY_STOP)[trial.scene]
            return pressing((1, 900)[trial.scene], success=None, end=end, steps=2)
        return soft_and_hard(trial)

    rows = trial_rows(analyse([stored(tmp_path, takes, FORCE, GENTLE, STARS)]))
    crashed = [(r["peak_force"], r["gentle"], r["stars"]) for r in rows if r["policy"] == "a"][:2]
    assert crashed == [(211, False, 1), (900, False, 1)]


def stopped_at(steps, end=End.STOPPED):
    """a's failures end there, and b's run to their limit of ten steps."""
    whole = pressing(200, success=False)
    return lambda t: pressing(1, success=False, end=end, steps=steps) if t.policy == "a" else whole


def column(found, name):
    return [{r[name] for r in trial_rows(found) if r["policy"] == policy} for policy in "ab"]


@pytest.mark.parametrize("end", [End.STOPPED, End.FINISHED, End.EPISODE_END, End.SUCCESS])
@pytest.mark.parametrize("steps", [0, 2])
def test_a_failure_that_ends_early_costs_no_less(tmp_path, monkeypatch, end, steps):
    for key, value in {"scale": "number", "higher_is_better": False}.items():
        monkeypatch.setattr(samples.Given, key, value)
    monkeypatch.setattr(samples.Given, "value", lambda self, attempt: 3 * attempt.steps)
    found = analyse([stored(tmp_path, stopped_at(steps, end), GIVEN, GENTLE)])
    assert column(found, "given") == [{30}, {30}] and column(found, "gentle") == [{False}] * 2
    assert not any(found.other_comparisons[name][0].separated for name in ("given", "gentle"))


def test_nobody_wins_by_what_another_is_charged(tmp_path, monkeypatch):
    """Both spend 1 a step, and one of b's rollouts then 9. Only a's failures are stopped."""

    def spent(self, attempt):
        return attempt.steps * (9 if attempt.trace["signal.arm_force_n"].max() > 100 else 1)

    def takes(trial):
        if trial.policy == "a":
            return pressing(1, success=False, end=End.STOPPED, steps=2)
        return pressing(1 if trial.scene else 200, success=False)

    given = {"scale": "number", "bounds": (0, 100), "higher_is_better": False, "value": spent}
    for key, value in given.items():
        monkeypatch.setattr(samples.Given, key, value)
    plan = make_plan(analysis=Analysis(measures=(GIVEN,), outcome="given"), scenes=40)
    run = write_run(tmp_path / "run", plan, takes, PROBED)
    found = analyse([run])
    (charged,), whole = column(found, "given")
    assert charged > 70 and whole == {10, 90}
    (claim,) = found.comparisons
    low, high = claim.comparison.interval
    assert not claim.separated and low < 2 - 12 and high > charged - 12
    assert claim.comparison.cautious_difference is None
    for candidate, baseline in ("ab", "ba"):
        gate = robotrial.gate(run.folder, candidate=candidate, baseline=baseline, margin=0.05)
        assert gate.verdict == "undecided" and "ended early leave this open" in gate.markdown


def test_a_charge_never_passes_the_worst_that_was_measured(tmp_path, monkeypatch):
    def peak(self, attempt):
        return 200 if attempt.steps > 5 else attempt.trace["signal.arm_force_n"].max()

    def takes(trial):
        early = pressing(150, success=False, end=End.STOPPED, steps=2)
        return early if trial.policy == "a" else pressing(1, success=False)

    monkeypatch.setattr(samples.Force, "value", peak)
    assert column(analyse([stored(tmp_path, takes, FORCE)]), "peak_force") == [{200}, {200}]


def test_it_keeps_the_credit_that_it_had_earned_and_a_success_is_not_charged(tmp_path):
    found = analyse([stored(tmp_path / "credit", stopped_at(2), GIVEN)])
    assert column(found, "given") == [{2 / 900}, {10 / 900}]

    def takes(trial):
        return pressing(1, end=End.STOPPED, steps=2) if trial.policy == "a" else pressing(200)

    assert column(analyse([stored(tmp_path, takes, STARS)]), "stars") == [{4.8}, {4}]


def test_among_many_lengths_a_stop_is_never_charged_too_little(tmp_path):
    def takes(trial):
        return pressing(1, success=False, end=End.STOPPED, steps=8 + trial.scene % 33)

    run = stored(tmp_path, takes, STARS, policies="a", scenes=33)
    assert {row["stars"] for row in trial_rows(analyse([run]))} == {1}


def test_a_task_that_it_does_not_measure_does_not_enter_by_its_crashes(tmp_path):
    takes = [pressing(1, steps=7), pressing(1, success=None, end=End.POLICY_FAULT)]
    found = analyse([stored(tmp_path, lambda t: takes[t.scene], STARS, policies="a", scenes=2)])
    assert [row["stars"] for row in trial_rows(found)] == [None, None]
    assert findings(found)["Other measures"] == ["No trial has a value of stars."]


@pytest.mark.parametrize(("voided", "separated"), [("a", False), ("b", True)])
def test_a_lead_must_survive_the_leaders_voids(tmp_path, voided, separated):
    def takes(trial):
        void = [pressing(1, success=None, end=End.RETAKE)] * (trial.policy == voided)
        return [*void, soft_and_hard(trial)]

    found = analyse([stored(tmp_path, takes, FORCE, GENTLE)])
    for name, worst in (("peak_force", 211), ("gentle", 0)):
        assert found.other_comparisons[name][0].separated is separated
        own = found.policies[voided].overall[name]
        assert (own.cautious or own).value == pytest.approx(worst)


def test_it_sees_the_rollout_without_the_held_steps_and_cannot_change_it(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(samples.Given, "value", lambda self, attempt: seen.append(attempt))
    run = stored(tmp_path, soft_and_hard, GIVEN, policies="a", scenes=1)
    result = run.attempts[0].folder / "result.json"
    result.write_text(json.dumps(json.loads(result.read_text()) | {"steps": 6, "held_steps": 4}))
    robotrial.load_run(run.folder)
    (view,) = seen
    assert {len(column) for column in view.trace.values()} == {7}
    assert (view.steps, view.rate_hz, view.success, view.task) == (6, 15, True, "suite/pick")
    with pytest.raises(ValueError, match="read-only"):
        view.trace["signal.arm_force_n"][0] = 0


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (lambda _, attempt: attempt.trace["force"], "raised KeyError: 'force'; the trace has"),
        (lambda *_: 1.5, "gave 1.5, and not a number from 0 to 1"),
        (lambda *_: math.nan, "gave nan"),
        (lambda *_: "0.5", "gave '0.5'"),
        (lambda *_: 10**400, "gave 1000"),
    ],
)
def test_a_faulty_value_names_the_measure_and_the_attempt(tmp_path, monkeypatch, value, words):
    monkeypatch.setattr(samples.Given, "value", value)
    with pytest.raises(robotrial.InputError, match=f"000001-CDFG, the measure given {words}"):
        robotrial.report(stored(tmp_path, soft_and_hard, GIVEN, scenes=1).folder)


def study(*measures):
    return {
        "host": "twin",
        "video": False,
        "tasks": ["tabletop/close_drawer"],
        "scenes": 1,
        "max_steps": 2,
        "policies": {"a": {"builtin": "idle"}},
        "analysis": {"measures": list(measures)},
    }


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        *(({"name": name}, "in use") for name in ("steps", "reward", "safety", "gentle", "basis")),
        ({"name": "gentle_low"}, "ending"),
        ({"name": "../up"}, "needs a `name`"),
        ({"scale": "percent"}, "needs a `scale`"),
        ({"bounds": (0, 2)}, "only the scale 'number'"),
        ({"scale": "number", "bounds": (2, 0)}, "needs `bounds`"),
        ({"scale": "number", "bounds": (0, 1e20)}, "too far apart"),
    ],
)
def test_a_faulty_measure_is_refused_before_any_trial(tmp_path, monkeypatch, changed, words):
    for key, value in changed.items():
        monkeypatch.setattr(samples.Given, key, value)
    with pytest.raises(robotrial.InputError, match=words):
        robotrial.run(study(GENTLE, GIVEN), tmp_path / "run")
    assert not (tmp_path / "run" / "attempts").exists()


def test_an_installed_measure_applies_only_where_it_is_declared(tmp_path, monkeypatch, no_figures):
    offered = [registry.Plugin("given", GIVEN, "sample", "1.0")]
    monkeypatch.setattr(registry.MEASURES, "plugins", lambda: offered)
    for name, declared in (("plain", ()), ("declared", ("Given",))):
        robotrial.run(study(*declared), tmp_path / name)
    plan = json.loads((tmp_path / "plain/manifest.json").read_text())["plan"]
    assert "measures" not in plan["analysis"]
    assert "given" not in robotrial.load_run(tmp_path / "plain").trials
    summary = summary_of(tmp_path / "declared/report/report.html")
    assert summary["policies"]["a"]["measures"]["given"] == 1
    assert summary["measures"]["given"]["package"] == "sample 1.0"
    offered.clear()
    page = robotrial.report(tmp_path / "declared")
    assert "The declared measure given is left out: no package here offers it" in page.read_text()
    assert summary_of(page)["policies"]["a"]["trials"] == 1


def test_a_stored_plan_has_no_module_imported_unless_asked(tmp_path, monkeypatch, no_figures):
    (tmp_path / "theirs.py").write_text(
        f"from {samples.__name__} import Gentle\nclass Theirs(Gentle): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    run = stored(tmp_path, soft_and_hard, "theirs:Theirs", "json:loads", scenes=2)
    page = robotrial.report(run.folder)
    assert "gentle" not in robotrial.load_run(run.folder).trials and "theirs" not in sys.modules
    assert "--measure theirs:Theirs" in summary_of(page)["measures_left_out"]["theirs:Theirs"]
    with pytest.raises(robotrial.InputError, match="does not declare"):
        evidence.report([run.folder], None, None, measures=[FORCE])
    evidence.report([run.folder], None, None, measures=["theirs:Theirs"])
    del sys.modules["theirs"]
    assert summary_of(page)["policies"]["a"]["measures"]["gentle"] == 1
