import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from robotrial.statistics import Sample, estimate, ratio
from robotrial.statistics.bootstrap import resampled_sums


def rate(k, n):
    return Sample([1] * k + [0] * (n - k))


def repeated(successes, repeats, tasks=None):
    values = [int(repeat < k) for k in successes for repeat in range(repeats)]
    strata = None if tasks is None else np.repeat(tasks, repeats)
    return Sample(values, strata, np.repeat(range(len(successes)), repeats))


@pytest.mark.parametrize("n", [1, 2, 7, 10, 25, 60, 500])
def test_rates_match_scipy_at_the_ends_and_between(n):
    for k in {0, 1, n // 3, n // 2, n - 1, n}:
        sample, theirs = rate(k, n), stats.binomtest(k, n).proportion_ci
        assert estimate(sample).interval == approx(theirs(method="wilson"), abs=1e-9)
        assert estimate(sample, exact=True).interval == approx(theirs(method="exact"), abs=1e-9)


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (3, 7), (0, 49), (49, 49), (172, 200)])
def test_one_rollout_a_scene_is_k_of_n_whatever_the_tasks(k, n):
    sample = Sample([1] * k + [0] * (n - k), [math.isqrt(i) for i in range(n)], range(n))
    result = estimate(sample, alpha=0.1)
    assert (result.value, result.successes, result.scenes, result.rollouts) == (k / n, k, n, n)
    assert result.interval == approx(proportion_confint(k, n, 0.1, "wilson"))
    assert estimate(sample, exact=True).interval == approx(proportion_confint(k, n, 0.05, "beta"))


def test_repeats_get_korn_graubard_with_tasks_as_strata():
    first, second = np.array([0, 1, 4, 4, 2]), np.array([4, 0, 3])
    result = estimate(repeated([*first, *second], 4, ["a"] * 5 + ["b"] * 3))
    p = 18 / 32
    variance = sum((len(k) / 8) ** 2 * np.var(k / 4, ddof=1) / len(k) for k in (first, second))
    size = p * (1 - p) / variance * (stats.t.ppf(0.975, 31) / stats.t.ppf(0.975, 6)) ** 2
    assert (result.method, result.value) == ("Korn-Graubard", p)
    assert result.interval == approx(proportion_confint(p * size, size, method="beta"))


def test_repeats_without_variance_count_as_scenes():
    result = estimate(repeated([0] * 10, 6))
    assert result.interval == approx(proportion_confint(0, 10, method="beta"))


def test_a_scene_counts_once_however_many_rollouts_it_has():
    result = estimate(Sample([1, 1, 1, 0], scenes="aaab"))
    assert (result.value, result.successes, result.rollouts, result.scenes) == (0.5, 3, 4, 2)


def test_groups_count_equally():
    suites = ["small"] * 10 + ["large"] * 30
    result = estimate(Sample([1] * 9 + [0] + [1] * 9 + [0] * 21, suites, groups=suites))
    assert result.value == approx((0.9 + 0.3) / 2)
    assert result.interval[0] < result.value < result.interval[1]


def test_a_spread_out_score_gets_the_padded_t_interval():
    scores = np.random.default_rng(1).random(40)
    centre = 40 * (2 * scores.mean() - 1) / 40.5
    variance = (40**2 * stats.sem(2 * scores) ** 2 + 0.5 * (1 + centre**2)) / 40.5**2
    expected = (np.array(stats.t.interval(0.95, 39, centre, np.sqrt(variance))) + 1) / 2
    result = estimate(Sample(scores, graded=True))
    assert result.interval == approx(expected)
    assert (result.value, result.successes) == (approx(scores.mean()), None)


def test_a_score_of_all_zeros_leaves_room_for_rare_severe_scenes():
    result = estimate(Sample([0.0] * 44, graded=True))
    assert result.interval == approx(proportion_confint(0, 44, method="beta"))


def test_one_scene_tasks_are_pooled_or_join_the_smallest_task():
    scores = np.random.default_rng(2).random(30)

    def interval(tasks):
        return estimate(Sample(scores, tasks, graded=True)).interval

    assert interval(range(30)) == approx(interval(None))
    assert interval("a" * 20 + "b" * 9 + "c") == approx(interval("a" * 20 + "b" * 10))


def test_unscored_rollouts_are_left_out_and_keyless_ones_are_scenes():
    result = estimate(Sample([1, None, math.nan, 0, 1, True], scenes=[1, 2, 3, None, math.nan, ""]))
    assert (result.value, result.scenes, result.rollouts) == (0.75, 4, 4)


@pytest.mark.parametrize(
    "arguments",
    [
        {"values": [0.5]},
        {"values": [1.5], "graded": True},
        {"values": [1, 0], "strata": ["a"]},
        {"values": [1, 0], "scenes": [1, 1], "groups": "ab"},
    ],
)
def test_impossible_samples_are_refused(arguments):
    with pytest.raises(ValueError):
        estimate(Sample(**arguments))


def test_a_ratio_counts_the_whole_and_is_near_wilson_on_it():
    result = ratio(rate(30, 200), rate(150, 200))
    assert (result.value, result.successes, result.rollouts) == (0.2, 30, 150)
    assert result.interval == approx(proportion_confint(30, 150, method="wilson"), abs=0.01)
    assert result.warning is None


def test_a_ratio_with_an_empty_part_or_whole_keeps_its_width():
    result = ratio(rate(0, 12), rate(10, 12))
    assert result.interval == approx(proportion_confint(0, 10, method="wilson"))
    assert "20 scenes" in result.warning
    empty = ratio(rate(0, 12), rate(0, 12))
    assert (empty.value, empty.interval) == (None, (0, 1))


def test_a_part_outside_its_whole_is_refused():
    with pytest.raises(ValueError, match="part"):
        ratio(Sample([1, 0], scenes="ab"), Sample([0, 1], scenes="ab"))


@pytest.mark.parametrize("levels", [2, 1000])
def test_the_bootstrap_has_the_stratified_variance(levels):
    strata = np.repeat([0, 1, 2], [2, 3, 40])
    values = np.random.default_rng(3).integers(levels, size=45) + 5.0 * strata
    sums = resampled_sums(values[:, None], strata)
    variance = sum((strata == h).sum() * values[strata == h].var(ddof=1) for h in range(3))
    assert sums.mean() == approx(values.sum(), rel=0.01)
    assert sums.var() == approx(variance, rel=0.05)
