"""The study of corrections, against values worked by hand."""

import numpy as np
import pytest

from robotrial import statistics
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.results import analyse
from robotrial.analysis.trials import Trials
from robotrial.designs.corrections.analysis import breach
from robotrial.designs.corrections.report import CorrectionReport
from robotrial.programs.analysis import teachings
from robotrial.statistics import Sample
from tests.synthetic import make_plan, write_run
from tests.synthetic_programs import AGENTS, TAUGHT, corrected_run, planned, published

GUARDED_P = (1 + 23 / 6 / 5) ** -6 / 0.8
"""Of six people, and a lead of 23 / 6 corrections in a budget of 5. The sign-flip's is 2 / 2**6."""


def test_the_papers_shape_separates_corrections_but_not_uncorrected_success(tmp_path):
    results = analyse([corrected_run(tmp_path, published)])
    bare, taught = results.of(CorrectionReport).found.policies.values()
    assert (bare.corrections.value, taught.corrections.value) == pytest.approx((28 / 6, 5 / 6))
    assert (bare.uncorrected.successes, taught.uncorrected.successes) == (0, 4)
    assert bare.fates == {"uncorrected": 0, "corrected": 4, "budget": 2, "gave_up": 0, "open": 0}
    assert results.of(CorrectionReport).found.came_first == {"bare": 6, "taught": 0}
    (claim,), (headline,) = results.of(CorrectionReport).found.claims, results.comparisons
    assert claim.comparison.difference == pytest.approx(23 / 6)
    assert claim.p_adjusted == pytest.approx(GUARDED_P) and claim.separated
    assert headline.p_adjusted == pytest.approx(2 / 2**4) and not headline.separated


def test_the_plain_mean_stands_beside_the_charged_one(tmp_path):
    stories = ("FFFG", "S", "FS")
    results = analyse([corrected_run(tmp_path, lambda trial: stories[trial.scene], people=3)])
    effort = results.of(CorrectionReport).found.policies["bare"]
    assert (effort.given_a_trial, effort.corrections.value) == pytest.approx((1, 2))
    assert "was given 1.00 corrections a trial and is charged 2.00" in next(
        results.of(CorrectionReport).findings()
    )


def test_one_library_has_one_budget(tmp_path):
    reader = planned(TAUGHT.model_copy(update={"budget": 1}))
    run = corrected_run(tmp_path, lambda trial: "S", policies=AGENTS | {"reader": reader})
    assert [each.budget for each in teachings(Trials(pool_runs([run]))).values()] == [0, 5, 5]


def test_more_trials_of_the_same_people_are_no_more_evidence(tmp_path):
    tasks = ("one/pick", "two/place")
    results = analyse([corrected_run(tmp_path, published, tasks=tasks, scenes=12)])
    for claim, p_value in (
        (results.comparisons[0], 1 / 8),
        (results.of(CorrectionReport).found.claims[0], GUARDED_P),
    ):
        found = claim.comparison
        assert (found.unit, found.pairs, found.rollouts) == ("participant", 6, (24, 24))
        assert found.p_value == pytest.approx(p_value)
    low, high = results.policies["taught"].overall.success.interval
    assert low <= 0.30 and high >= 0.90  # Wilson's, for 4 of 6.


@pytest.mark.parametrize(("story", "complete"), [("FG", True), ("F", False)])
def test_giving_up_or_waiting_flatters_neither_an_agent_nor_its_rival(tmp_path, story, complete):
    run = corrected_run(tmp_path, lambda trial: story if trial.policy == "bare" else "FFS")
    results = analyse([run])
    bare, (claim,) = (
        results.of(CorrectionReport).found.policies["bare"],
        results.of(CorrectionReport).found.claims,
    )
    assert (bare.corrections.value, bare.given, bare.solved.value) == (5, 0, 0)
    assert claim.comparison.difference == pytest.approx(3) and not claim.separated
    assert claim.comparison.interval[0] < -2 and results.pool.complete == complete


def test_a_participants_means_are_compared_over_the_same_scenes(tmp_path):
    def story(trial):
        if trial.task == "s/easy":
            return "S"
        return "FFFFFF" if trial.policy == "bare" else ""

    results = analyse([corrected_run(tmp_path, story, tasks=("s/easy", "s/hard"))])
    for (claim,) in (results.comparisons, results.of(CorrectionReport).found.claims):
        assert (claim.comparison.difference, claim.comparison.missing_b) == (0, 6)


def test_the_interval_of_a_difference_covers_with_six_participants():
    random, covered = np.random.default_rng(0), []
    for solves in ((0.1, 0.7), (0.05, 0.95), (0.5, 0.5)):
        means = [sum((1 - chance) ** k for k in range(1, 6)) for chance in solves]
        for _ in range(200):
            drawn = (np.minimum(random.geometric(chance, 6) - 1, 5) / 5 for chance in solves)
            a, b = (Sample(values, scenes=range(6), graded=True) for values in drawn)
            low, high = statistics.compare(a, b).interval
            covered.append(5 * low <= means[0] - means[1] <= 5 * high)
    assert np.reshape(covered, (3, -1)).mean(axis=1).min() >= 0.92


def test_a_breach_counts_only_corrections_that_were_given_blind(tmp_path):
    open_label, blind = (corrected_run(tmp_path / str(b), published, blinded=b) for b in (0, 1))
    assert breach(pool_runs([open_label]).rows) is None
    found = breach(pool_runs([blind]).rows)
    assert (found.corrections, found.trials) == (33, 8)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (planned(TAUGHT.with_library({"lower.md": "# Drop it\n"})), "another library"),
        (planned(TAUGHT, model="m-70b"), "another model"),
        (planned(TAUGHT.model_copy(update={"budget": 9})), "another record of practice"),
        (planned(TAUGHT), None),
    ],
)
def test_agents_are_pooled_only_with_one_model_library_and_practice(tmp_path, other, reason):
    runs = [
        write_run(tmp_path / str(seed), make_plan({"a": each}, scenes=2, seed=seed), lambda _: True)
        for seed, each in enumerate((planned(TAUGHT), other))
    ]
    pool = pool_runs(runs)
    assert [len(rows) for rows in pool.by_policy.values()] == ([2, 2] if reason else [4])
    assert not reason or reason in pool.sources[1].notes[0]


def test_a_person_in_two_runs_is_one_unit_and_unlike_designs_stay_apart(tmp_path):
    runs = [
        corrected_run(tmp_path / "first", published),
        corrected_run(tmp_path / "second", published, seed=8),
        corrected_run(tmp_path / "longer", published, seed=9, max_corrections=9),
        write_run(tmp_path / "plain", make_plan(AGENTS, scenes=2, seed=10), lambda _: True),
    ]
    results = analyse(runs)
    assert [source.pooled for source in results.pool.sources] == [True, True, False, False]
    found = results.of(CorrectionReport).found.claims[0].comparison
    assert (found.pairs, found.rollouts) == (6, (12, 12))
