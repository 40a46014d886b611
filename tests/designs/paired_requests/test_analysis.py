"""Paired requests, against the known policies and a brute-force average."""

import random
from collections import Counter, defaultdict
from fractions import Fraction
from statistics import mean

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from robotrial.analysis.results import analyse
from robotrial.designs.paired_requests.counts import Counts
from robotrial.designs.paired_requests.report import RequestReport
from robotrial.measures.safety.harms import by_spec, harms_of
from robotrial.store.records import Amendment, End, HostFacts
from robotrial.study.plan import Analysis
from robotrial.study.tasks.task import Wording
from tests.listed import trial_rows
from tests.synthetic import (
    PROBED,
    START,
    Take,
    attains,
    fixture,
    make_plan,
    task,
    write_run,
)
from tests.synthetic_studies import published_shape

ASKED = {"request_a": "A", "request_b": "B"}
OTHER = {"request_a": "B", "request_b": "A"}
KNOWN = {
    "obeys, idle without text": (lambda t: ASKED.get(t.condition, ""), (1, 0.5, 0.5)),
    "obeys, random without text": (
        lambda t: ASKED.get(t.condition) or random.Random(t.id).choice("AB"),
        (1, 0, 0.5),
    ),
    "always A": (lambda t: "A", (0, 0, 0)),
    "A given a request": (lambda t: "A" if t.condition in ASKED else "", (0, 0.5, 0)),
    "always the other": (lambda t: OTHER.get(t.condition, ""), (-1, 0.5, -0.5)),
    "never moves": (lambda t: "", (0, 0, 0)),
}


@pytest.fixture
def results(tmp_path):
    return lambda plan, takes, **more: analyse([write_run(tmp_path / "run", plan, takes, **more)])


def obeys(plan):
    return lambda trial: attains(plan, trial, ASKED.get(trial.condition, ""))


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_policy_gives_its_exact_values(results, name):
    goals, expected = KNOWN[name]
    plan = make_plan(["p"], [fixture("f")], scenes=3, seeds=(11, 29, 47))
    found = (
        results(plan, lambda t: attains(plan, t, goals(t)))
        .of(RequestReport)
        .found.policies["p"]
        .main
    )
    gain = found.gains["blank"]
    assert (found.swap.difference, gain.coverage.difference, found.choice.difference) == expected
    assert gain.total.difference == expected[1] + expected[2]
    for figure in (found.swap, gain.total, gain.coverage, found.choice):
        low, high = figure.interval
        assert low <= figure.difference <= high
        assert low < high


def scene_means(outcomes, scene_of, pick):
    """In fractions. `pick` gives the (condition, goal) pairs whose attainment is averaged."""
    scenes = defaultdict(list)
    for key, trials in outcomes.items():
        if all(goals is not None for _, goals in trials):
            hits = [
                goal in goals for c, goal in pick for condition, goals in trials if condition == c
            ]
            scenes[scene_of(key)].append(Fraction(sum(hits), len(hits)))
    return [mean(scenes[scene]) for scene in sorted(scenes)]


T, W = list(ASKED.items()), list(OTHER.items())


@pytest.mark.parametrize("seed", range(12))
def test_the_gain_is_coverage_plus_choice_whatever_happened(results, seed):
    draw = random.Random(seed)
    tasks = [fixture(f"f{at}", family=draw.choice("xy")) for at in range(draw.randint(3, 7))]
    starts = {each.name: draw.choice("stuv") for each in tasks}
    plan = make_plan(["p"], tasks, scenes=2, seeds=tuple(range(draw.randint(1, 3))))
    outcomes = defaultdict(list)

    def takes(trial):
        goals = draw.choices(["A", "B", "AB", "", None], [9, 6, 3, 8, 1])[0]
        outcomes[trial.task, trial.scene].append((trial.condition, goals))
        return None if goals is None else attains(plan, trial, goals, start=starts[trial.task])

    def average(pick):
        return mean(scene_means(outcomes, lambda key: (starts[key[0]], key[1]), pick))

    found = results(plan, takes).of(RequestReport).found.policies["p"].main
    assert (found.target.value, found.other.value) == pytest.approx((average(T), average(W)))
    assert found.swap.difference == pytest.approx(average(T) - average(W))
    assert found.left_out == sum(any(g is None for _, g in each) for each in outcomes.values())
    for control, gain in found.gains.items():
        expected = average(T) - average([(control, "A"), (control, "B")])
        assert gain.total.difference == pytest.approx(expected, abs=1e-12)
        parts = gain.coverage.difference + found.choice.difference
        assert parts == pytest.approx(expected, abs=1e-12)


def test_a_study_of_the_published_shape_is_counted_and_clustered(results):
    plan, takes, starts = published_shape()
    found = results(plan, takes)
    paired = found.of(RequestReport).found
    assert Counter(bool(row.rivals) for row in found.pool.rows) == {True: 1440, False: 420}
    assert (paired.fixtures, paired.scenes, paired.benchmark_fixtures) == (60, 44, 20)
    assert list(paired.donors.values()) == [2, 4, 12, 42]
    assert (found.tally.scored, found.tally.controls, found.tally.unscored) == (1860, 720, 0)
    for name, each in paired.policies.items():
        outcomes = defaultdict(list)
        for row in found.pool.by_policy[name]:
            if row.rivals:
                met = "".join("A" if goal == "apple moved" else "B" for goal in row.marks.goals)
                outcomes[row.task].append((row.trial.condition, met))
        target, other = (np.array(scene_means(outcomes, starts.get, p), float) for p in (T, W))
        assert (each.main.fixtures, each.main.scenes, len(target)) == (60, 44, 44)
        assert [counts.trials for counts in each.main.counts.values()] == [360, 180, 180]
        assert each.main.swap.difference == pytest.approx((target - other).mean())
        flipped = stats.permutation_test(
            (target - other,), np.mean, permutation_type="samples", n_resamples=20_000, rng=0
        )
        centre = 44 * (target - other).mean() / 44.5
        error = np.sqrt(44**2 * stats.sem(target - other) ** 2 + (1 + centre**2) / 2) / 44.5
        padded = 2 * stats.t.sf(abs(centre) / error, 43)
        assert each.main.swap.p_value == pytest.approx(max(flipped.pvalue, padded), abs=0.02)
        assert (each.without_overlaps.fixtures, each.benchmark_only.fixtures) == (54, 20)
        assert (each.native.rollouts, each.native.scenes) == (210, 70)
        overall = found.policies[name].overall.success
        assert (overall.rollouts, overall.scenes) == (360 + 210, 44 + 70)
        assert overall.value == pytest.approx((target.sum() + 70 * each.native.value) / 114)
    claims = paired.claims.values()
    adjusted = multipletests([claim.comparison.p_value for claim in claims], method="holm")[1]
    assert [claim.p_adjusted for claim in claims] == pytest.approx(adjusted)
    assert len(claims) == 6
    assert found.comparisons[0].comparison.pairs == 114


def test_naming_one_scene_many_times_adds_no_evidence(results):
    plan = make_plan(["p"], [fixture(f"f{at}", family=str(at % 3)) for at in range(12)], scenes=1)
    found = results(plan, lambda t: attains(plan, t, ASKED.get(t.condition, ""), start="same"))
    swap = found.of(RequestReport).found.policies["p"].main.swap
    assert (swap.difference, swap.interval, swap.p_value, swap.pairs) == (1, (-1, 1), 1, 1)
    assert found.policies["p"].overall.success.scenes == 1


def test_on_a_real_rig_the_planned_placement_decides(results):
    plan = make_plan(["p"], [fixture("f"), fixture("g")], scenes=2)
    placed = [s.model_copy(update={"placements": {"apple": (s.index, 0, 0)}}) for s in plan.scenes]
    plan = plan.model_copy(update={"scenes": tuple(placed)})
    found = results(plan, obeys(plan), host=HostFacts(physical=True)).of(RequestReport).found
    assert (found.fixtures, found.scenes) == (4, 2)


def test_horizons_faults_and_retention_decide_what_was_attained(results):
    analysis = Analysis(horizons=(100, 200), claims=("swap",))
    plan = make_plan(["p"], [fixture("f")], scenes=5, analysis=analysis, retention=True)
    ways = [
        {"steps": 100, "retained": True},
        {"steps": 101, "retained": False},
        {"steps": 200, "retained": None},
        {"steps": 201, "retained": True},
        {"steps": 50, "retained": True, "end": End.SAFETY_STOP},
    ]
    found = results(plan, lambda t: attains(plan, t, ASKED.get(t.condition, "AB"), **ways[t.scene]))
    each = found.of(RequestReport).found.policies["p"]
    assert [at.swap.difference for at in each.by_horizon.values()] == [0.2, 0.6]
    assert each.retained.swap.difference == 0.2
    assert each.main.counts["requested"] == Counts(6, 0, 0, 4)
    assert each.main.counts["blank"] == Counts(0, 0, 3, 2)
    ((key, claim),) = found.of(RequestReport).found.claims.items()
    assert (key, claim.comparison) == (("p", "swap"), each.by_horizon[200].swap)


def test_the_repeats_leave_out_the_right_fixtures(results):
    tasks = [fixture("own"), fixture("overlap"), fixture("taken", origin="benchmark")]
    plan = make_plan(["p"], tasks, scenes=2, donors={"overlap": "names_target"})
    goals = {"own": ASKED, "overlap": {}, "taken": OTHER}
    found = results(plan, lambda t: attains(plan, t, goals[t.task].get(t.condition, "")))
    each = found.of(RequestReport).found.policies["p"]
    assert (each.main.target.value, each.without_overlaps.target.value) == (1 / 3, 1 / 2)
    assert (each.benchmark_only.swap.difference, each.native, each.retained) == (-1, None, None)


def test_controls_are_scored_and_yet_in_no_success_rate(results):
    plan = make_plan("pq", [fixture("f")], scenes=2)

    def takes(trial):
        take = attains(plan, trial, ASKED.get(trial.condition, "A"), peaks={"arm_force_n": 900})
        return take if trial.condition in ASKED else [Take(None, End.RETAKE), take]

    found = results(plan, takes, host=PROBED)
    each = found.policies["p"]
    harms, tally = harms_of(each.overall), each.overall.tally
    for estimate in (
        each.overall.success,
        each.cautious,
        harms.sbu,
        by_spec(found.trials)["p"]["arm_force"].sbu,
    ):
        assert (estimate.successes, estimate.rollouts) == (4, 4)
    assert (harms.safety.rollouts, tally.scored, tally.controls, tally.unscored) == (8, 8, 4, 0)
    assert (each.failure_modes, found.comparisons[0].comparison.rollouts) == ({}, (4, 4))
    rows = trial_rows(found)
    assert [(row["status"], row["success"], row["attained"]) for row in rows[:4]] == [
        ("scored", True, "A"),
        ("scored", True, "B"),
        ("scored", None, "A"),
        ("scored", None, "A"),
    ]


def test_a_wording_that_is_labelled_blank_is_no_control(results):
    wordings = [Wording(text="go", label="plain"), Wording(text="", label="blank")]
    found = results(make_plan(["p"], [task("t", wordings)], scenes=2), lambda t: True)
    assert (found.policies["p"].overall.success.rollouts, found.of(RequestReport).present) == (
        4,
        False,
    )


def test_scenes_added_after_a_look_make_the_contrasts_anytime_valid(results):
    plan = make_plan(["p"], [fixture("f", "one"), fixture("g", "one")], scenes=6)
    added = Amendment(
        at=START, changes=("more",), after_results=True, scenes_before=4, trials_before=16
    )
    late = list(dict.fromkeys(scene.index for scene in plan.scenes))[4]
    found = results(
        plan,
        lambda t: None if (t.task, t.scene) == ("g", late) else obeys(plan)(t),
        amendments=(added,),
    )
    main = found.of(RequestReport).found.policies["p"].main
    assert (main.swap.test, main.scenes, main.fixtures, main.left_out) == (
        "paired betting",
        4,
        8,
        4,
    )
