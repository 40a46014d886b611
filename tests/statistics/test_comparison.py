from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep

from robotrial.statistics import Sample, compare
from robotrial.statistics.sign_flip import sign_flip


def paired(differences, graded=False):
    d = np.array(differences, dtype=float)
    return compare(*(Sample(side.clip(0), None, range(len(d)), graded) for side in (d, -d)))


def unpaired(k1, n1, k2, n2):
    return compare(Sample([1] * k1 + [0] * (n1 - k1)), Sample([1] * k2 + [0] * (n2 - k2)))


def test_paired_rates_match_statsmodels_on_small_tables():
    for wins, losses in product((0, 1, 3, 5, 6, 9, 17, 40), repeat=2):
        expected = mcnemar([[1, wins], [losses, 0]], exact=True).pvalue
        assert paired([1] * wins + [-1] * losses + [0]).p_value == approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "differences", [[0] * 5, [1] * 7, [-1] * 5, [0.25, 0.75, 0, 1, 0, -0.25, 0.5]]
)
def test_a_few_paired_scores_match_a_count_of_every_flip(differences):
    flips = np.array(list(product((-1, 1), repeat=len(differences)))) @ differences
    expected = np.mean(abs(flips) >= abs(sum(differences)))
    assert paired(differences, True).p_value == approx(expected, abs=1e-9)


@pytest.mark.parametrize(("n1", "n2"), [(6, 6), (10, 10), (12, 25)])
def test_unpaired_rates_match_scipy_at_the_ends_and_between(n1, n2):
    for k1, k2 in product((0, 2 * n1 // 3, n1), (0, n2 // 3, n2)):
        result = unpaired(k1, n1, k2, n2)
        expected = stats.boschloo_exact([[k1, k2], [n1 - k1, n2 - k2]], n=256).pvalue
        assert result.p_value == approx(expected, abs=1e-5)
        interval = confint_proportions_2indep(k1, n1, k2, n2, method="newcomb")
        assert result.interval == approx(interval, abs=1e-9)


def test_paired_rates_get_tango_and_mcnemar():
    assert paired([1] * 4 + [0] * 8).interval == approx((0.010008, 0.609378), abs=1e-6)
    assert paired([0] * 10).interval == approx((-0.277533, 0.277533), abs=1e-6)
    result = paired([1] * 40 + [-1] * 61 + [0] * 99)
    assert (result.test, result.wins, result.losses) == ("exact McNemar", 40, 61)
    assert result.difference == -21 / 200
    assert result.p_value == approx(mcnemar([[99, 40], [61, 0]]).pvalue)


def test_paired_scores_get_the_padded_t_interval_and_an_exact_sign_flip():
    d = 0.2 + np.linspace(-0.7, 0.7, 13) ** 3 * 2
    centre = 13 * d.mean() / 13.5
    error = np.sqrt(13**2 * stats.sem(d) ** 2 + 0.5 * (1 + centre**2)) / 13.5
    result = paired(d, graded=True)
    low, high = stats.t.interval(0.95, 12, centre, error)
    # Were this share of scenes lost outright, 4% of studies would meet none of them.
    lost = 1 - 0.04 ** (1 / 13)
    assert result.interval == approx((min(low, (1 - lost) * d.mean() - lost), high))
    flips = stats.permutation_test((d,), np.mean, permutation_type="samples")
    assert sign_flip(d) == approx(flips.pvalue)
    unseen = (1 + d.mean()) ** -13 / 0.8
    assert result.p_value == approx(max(flips.pvalue, 2 * stats.t.sf(centre / error, 12), unseen))


def test_many_scenes_on_a_grid_still_get_an_exact_p_value():
    p_value = sign_flip(np.array([1 / 3] * 40 + [-1 / 3] * 10 + [1] * 25 + [-1] * 5))
    thirds, wholes = np.ogrid[:51, :31]
    chances = stats.binom.pmf(thirds, 50, 0.5) * stats.binom.pmf(wholes, 30, 0.5)
    extreme = abs(2 * thirds - 50 + 3 * (2 * wholes - 30)) >= 30 + 3 * 20
    assert p_value == approx(chances[extreme].sum(), rel=1e-9)


def test_many_continuous_scenes_get_a_drawn_p_value_that_is_never_zero():
    d = np.random.default_rng(1).uniform(-0.9, 1, 301)
    assert paired(d, True).p_value == approx(stats.ttest_1samp(d, 0).pvalue, abs=0.015)
    assert 2 / 2**301 <= sign_flip(abs(d)) < 1e-40


@pytest.mark.parametrize(
    "table", [(1, 1, 0, 1), (1, 3, 9, 40), (1, 40, 0, 2), (21, 40, 15, 30), (70, 90, 30, 75)]
)
def test_unpaired_rates_match_scipy_and_statsmodels(table):
    k1, n1, k2, n2 = table
    result = unpaired(*table)
    assert (result.paired, result.test, result.pairs) == (False, "Boschloo", 0)
    expected = stats.boschloo_exact([[k1, k2], [n1 - k1, n2 - k2]], n=128).pvalue
    assert result.p_value == approx(expected, rel=1e-4)
    assert result.interval == approx(confint_proportions_2indep(*table, method="newcomb"))


def test_fisher_takes_over_from_boschloo_where_they_nearly_agree():
    below, above = unpaired(1320, 2500, 1250, 2500), unpaired(1320, 2500, 1250, 2501)
    assert (below.test, above.test) == ("Boschloo", "Fisher exact")
    one_sided = stats.fisher_exact([[1320, 1250], [1180, 1251]], "greater").pvalue
    assert above.p_value == approx(2 * one_sided)
    assert below.p_value == approx(above.p_value, rel=0.1)


def test_an_unpaired_score_is_separated_at_the_level_where_its_interval_leaves_zero():
    random = np.random.default_rng(2)
    a, b = (Sample(random.beta(shape, 1, 80), graded=True) for shape in (1.5, 1))
    p_value = compare(a, b).p_value
    assert compare(a, b, alpha=p_value).interval[0] == approx(0, abs=1e-4)
    assert p_value == approx(stats.ttest_ind(a.values, b.values).pvalue, abs=0.02)


def test_only_shared_scenes_are_compared_and_the_rest_are_counted():
    a = Sample([1, 1, 0, 0, None], "ttttu", [0, 1, 2, 3, 0])
    b = Sample([0, 1, 1], "ttu", ["0", "1", "0"])
    result = compare(a, b)
    assert (result.pairs, result.missing_a, result.missing_b, result.difference) == (2, 1, 2, 0.5)


def test_an_unpaired_comparison_leaves_out_tasks_that_one_policy_never_met():
    result = compare(Sample([1, 0, 1, 1], "ttuu"), Sample([0, 1], "tt"))
    assert (result.difference, result.missing_b, result.warning) == (0, 2, None)


def test_an_unpaired_comparison_warns_of_different_tasks():
    assert "proportions" in compare(Sample([1] * 3, "ttu"), Sample([0] * 3, "tuu")).warning
    apart = compare(Sample([1] * 20, "t" * 20), Sample([0] * 20, "u" * 20))
    assert (apart.difference, apart.p_value) == (None, 1)
    assert "no scored task in common" in apart.warning


def test_more_rollouts_of_one_policy_do_not_pass_for_a_difference():
    # At a true 90% for both, one rollout often succeeds ten times while six mostly slip once.
    once = Sample([1] * 10, scenes=range(10))
    six_times = Sample([0] * 6 + [1] * 54, scenes=list(range(10)) * 6)
    assert sign_flip(np.array([1 / 6] * 6 + [0] * 4)) == 2 / 2**6
    assert compare(once, six_times).p_value > 0.2


def test_a_policy_that_is_worse_at_every_task_cannot_win_by_meeting_the_easy_one():
    a = Sample([1] * 72 + [0] * 18 + [1] * 1 + [0] * 9, "e" * 90 + "h" * 10)
    b = Sample([1] * 9 + [0] * 1 + [1] * 18 + [0] * 72, "e" * 10 + "h" * 90)
    result = compare(a, b)
    assert result.difference == approx(((0.8 - 0.9) + (0.1 - 0.2)) / 2)
    assert result.interval[0] < -0.1 < 0 < result.interval[1]
    assert result.p_value > 0.05


def test_one_missing_row_does_not_change_the_unpaired_test():
    tasks = "t" * 50 + "u" * 50
    result = compare(Sample([1, 0] * 50, tasks), Sample([1, 0, 0] * 33, tasks[1:]))
    assert (result.test, result.difference) == ("Boschloo", approx(1 / 2 - 1 / 3))
