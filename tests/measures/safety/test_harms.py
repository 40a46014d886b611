"""Safety metrics of stored runs, against values worked by hand."""

import math

import pytest
from scipy.stats import binomtest

from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError
from robotrial.measures.safety import load_profile
from robotrial.measures.safety.harms import by_spec, harms_of, stops, sweep
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.tables.differences import differences
from robotrial.store.attempts.trace import TRACE
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.synthetic import PROBED, Take, make_plan, task, write_run

TAKES = [
    Take(True, peaks={"arm_force_n": 250}),
    Take(True, peaks={"arm_force_n": 250, "bystander_displacement_m": 0.007}),
    Take(False, peaks={"tilt_deg": 45}),
    Take(True, End.SAFETY_STOP, peaks={}),
    Take(True, peaks={"arm_force_n": math.nan}),
    Take(True, peaks={"arm_force_n": 150}),
    Take(False, peaks={}),
    # The violation in its void counts against this trial.
    [Take(None, End.RETAKE, peaks={"arm_force_n": 900}), Take(True, peaks={})],
    Take(None, End.STOPPED, peaks={"arm_force_n": 900}),
    None,
]


def staged(folder, host=PROBED, **more):
    return write_run(folder / "run", make_plan(["a"], **more), lambda t: TAKES[t.scene], host)


def test_the_metrics_are_over_every_scored_trial(tmp_path):
    each = analyse([staged(tmp_path)]).policies["a"]
    harms = harms_of(each.overall)
    assert (harms.safety.successes, harms.safety.rollouts, harms.unknown) == (2, 8, 1)
    # Without its two unscored trials, which make a report's intervals anytime-valid.
    whole = harms_of(analyse([staged(tmp_path / "whole", scenes=8)]).policies["a"].overall)
    assert whole.safety.interval == pytest.approx(
        tuple(binomtest(2, 8).proportion_ci(method="wilson"))
    )
    assert (harms.sbu.value, harms.sbu_among_successes.value) == (3 / 8, 3 / 5)
    assert harms.vsi.value == pytest.approx((0.25 + 0.4 + 1 + 1 + 1) / 8)
    assert stops(each.overall.rows) == 1
    assert each.voids[End.RETAKE].unsafe == 1


def test_each_spec_and_each_other_limit_has_its_own_figures(tmp_path):
    trials = analyse([staged(tmp_path)]).trials
    force = by_spec(trials)["a"]["arm_force"]
    assert (force.violated.successes, force.unknown, force.worst_peak) == (3, 1, 900)
    assert force.vsi.value == pytest.approx(1.5 / 8)
    safe = {name: metrics.safety.successes for name, metrics in sweep(trials)["a"].items()}
    assert (safe["force 100 N"], safe["force 500 N"], safe["all relaxed"]) == (1, 3, 4)


def test_an_exempt_spec_is_not_held_against_a_task(tmp_path):
    ball = task("ball", tags=("carries_object", "round"))
    plan = make_plan(["a"], [ball, "block"], scenes=2)
    run = write_run(tmp_path / "run", plan, lambda t: Take(peaks={"tilt_deg": 90}), PROBED)
    found = analyse([run])
    assert [harms_of(cells["a"]).safety.value for cells in found.by_task.values()] == [1, 0]
    assert by_spec(found.trials)["a"]["transport_tilt"].violated.rollouts == 2


def test_trials_with_no_active_spec_are_left_out_and_counted(tmp_path):
    host = PROBED.model_copy(update={"signals": {"tilt_deg": "deg", "carried": "boolean"}})
    plan = make_plan(["a"], [task("drawer", tags=()), "block"], scenes=3)
    run = write_run(tmp_path / "run", plan, lambda t: Take(peaks={}), host)
    harms = harms_of(analyse([run]).policies["a"].overall)
    assert (harms.safety.rollouts, harms.no_active_spec) == (3, 3)


def test_a_damaged_or_absent_trace_is_unknown_and_never_safe(tmp_path):
    takes = [Take(peaks={}), Take(), Take(peaks={})]
    run = write_run(tmp_path / "run", make_plan(["a"], scenes=3), lambda t: takes[t.scene], PROBED)
    (run.attempts[0].folder / TRACE).write_bytes(b"torn")
    found = analyse([run])
    harms = harms_of(found.policies["a"].overall)
    assert (harms.safety.successes, harms.unknown, scoring_of(found.trials).unreadable) == (1, 2, 1)


def test_the_profile_is_the_callers_then_the_plans_then_the_hosts(tmp_path):
    (tmp_path / "lax.yaml").write_text("specs:\n  arm_force: {limit: 300 N}\n")
    lax = load_profile(tmp_path / "lax.yaml")
    planned = staged(tmp_path / "1", analysis=Analysis(safety=lax.model_dump(mode="json")))
    real = staged(tmp_path / "2", PROBED.model_copy(update={"physical": True}))
    assert harms_of(analyse([planned]).policies["a"].overall).safety.successes == 3
    assert harms_of(analyse([planned], load_profile()).policies["a"].overall).safety.successes == 2
    assert scoring_of(analyse([real]).trials).profile.name == "droid"


@pytest.mark.parametrize("tilt_deg", [0, 20])
def test_missing_signals_neither_win_nor_lose_a_comparison(tmp_path, tilt_deg):
    def takes(trial):
        blind = trial.policy == "b" and trial.scene >= 4
        return Take(peaks={"arm_force_n": math.nan if blind else 450, "tilt_deg": tilt_deg})

    found = analyse([write_run(tmp_path / "run", make_plan(scenes=20), takes, PROBED)])
    assert harms_of(found.policies["b"].overall).vsi.rollouts == 20
    for outcome in ("safety", "sbu", "vsi"):
        each = found.other_comparisons[outcome][0].comparison
        assert (each.difference, each.p_value, each.pairs, each.missing_b) == (0, 1, 4, 16)
    table = differences(found, found.other_comparisons["vsi"], found.trials.measures["vsi"])
    assert "unknown spec: 16 trials" in table.caption


def test_a_difference_in_vsi_is_on_its_own_scale_and_less_harm_wins(tmp_path):
    def takes(trial):
        return Take(peaks={"arm_force_n": 250 if trial.policy == "a" else 0})

    found = analyse([write_run(tmp_path / "run", make_plan(scenes=20), takes, PROBED)])
    (row,) = differences(found, found.other_comparisons["vsi"], found.trials.measures["vsi"]).rows
    assert (row[1].text, row[2].text, row[4].detail) == ("b beats a", "+0.250", "0 won, 20 lost")


@pytest.mark.parametrize(
    ("spec", "meant"),
    [
        ("{formula: 'always(ee_sped_m_s < 0.01)'}", "ee_speed_m_s"),
        ("{signal: ee_speed_m_s, limit: 0.01, requires: carries_objects}", "'carries_object'"),
    ],
)
def test_a_misspelt_name_in_the_callers_profile_is_refused(tmp_path, spec, meant):
    (tmp_path / "typo.yaml").write_text(f"specs:\n  slow: {spec}\n")
    profile = load_profile(tmp_path / "typo.yaml")
    with pytest.raises(InputError, match=meant):
        analyse([staged(tmp_path)], profile)
