"""Pairs of unlike shape, whose differences are skewed even between equal policies."""

import numpy as np
import pytest
from scipy import stats

from robotrial.statistics import Assumptions, Sample, compare, detectable_difference
from robotrial.statistics.intervals import gaffke, gaffke_p_value


def lopsided(single, six):
    scenes = np.arange(len(single))
    return Sample(single, None, scenes.tolist()), Sample(
        six.ravel(), None, scenes.repeat(6).tolist()
    )


def test_a_lucky_run_of_single_rollouts_does_not_separate_equal_policies():
    # 5 failures in 100 are no surprise at a rate of 11%, but leave the t test little variance.
    single, six = np.ones(100), np.ones((100, 6))
    single[:5], six[34:, 0] = 0, 0
    assert stats.ttest_rel(single, six.mean(axis=1)).pvalue < 0.025
    assert stats.fisher_exact([[95, 5], [534, 66]]).pvalue > 0.05
    found = compare(*lopsided(single, six))
    assert found.p_value > 0.05
    assert found.interval[0] < 0


@pytest.mark.parametrize("seed", range(8))
def test_the_interval_leaves_zero_no_later_than_the_test_does(seed):
    random = np.random.default_rng(seed)
    a, b = lopsided(1.0 * (random.random(60) < 0.93), 1.0 * (random.random((60, 6)) < 0.8))
    for pair in ((a, b), (b, a)):
        low, high = compare(*pair, alpha=min(0.99, 1.001 * compare(*pair).p_value)).interval
        assert low > 0 or high < 0


def repeated(values):
    return Sample(values.ravel(), None, np.arange(len(values)).repeat(values.shape[1]).tolist())


@pytest.mark.parametrize("slips", [10, 20])
def test_a_steady_policy_that_met_no_bad_scene_does_not_beat_a_sampling_one(slips):
    # A policy that always fails on a tenth of scenes meets none in 12% of 20-scene studies.
    steady, sampling = np.ones((20, 10)), np.ones((20, 10))
    sampling[:slips, 0] = 0
    found = compare(repeated(steady), repeated(sampling))
    assert found.p_value >= (1 - slips / 200) ** 20 > 0.05
    assert found.interval[0] < 0


def test_rare_severe_harm_is_not_told_from_frequent_mild_harm_of_the_same_mean():
    unharmed, mild = (Sample([depth] * 20, None, range(20), True) for depth in (0.0, 0.1))
    assert compare(unharmed, mild).p_value > 0.9**20


def test_nor_does_one_that_slips_now_and_then():
    # Had it failed a twentieth of all scenes whole, it would meet none in 8% of studies.
    better, worse = np.ones((50, 10)), np.ones((50, 10))
    better[:3, 0], worse[:28, 0] = 0, 0
    found = compare(repeated(better), repeated(worse))
    assert found.difference == pytest.approx(0.05)
    assert found.p_value > 0.95**50 > 0.05 and found.interval[0] < 0


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("lead", "separated"), [(0.075, False), (0.11, False), (0.12, True)])
def test_a_steady_lead_must_outweigh_the_scenes_that_may_not_have_been_drawn(lead, separated, sign):
    usual = np.linspace(0.4, 0.6, 30)
    sides = [Sample(each, None, range(30), graded=True) for each in (usual + lead, usual)]
    found = compare(*sides[::sign])
    # The share of scenes at opposite ends that would make the means equal.
    chance = lead / (1 + lead)
    assert found.p_value == pytest.approx((1 - chance) ** 30 / 0.8)
    assert (found.p_value <= 0.05) == separated == (found.interval[0] * found.interval[1] > 0)


@pytest.mark.parametrize("chance", [0.03, 0.07, 0.095, 0.102, 0.11, 0.15, 0.25])
def test_equal_means_are_seldom_separated_however_rare_the_opposite_scenes(chance):
    def errs(rare):
        a = [0.0] * rare + [0.5 + chance / (1 - chance)] * (30 - rare)
        b = [1.0] * rare + [0.5] * (30 - rare)
        found = compare(*(Sample(each, None, range(30), graded=True) for each in (a, b)))
        return found.p_value <= 0.05 or not found.interval[0] <= 0 <= found.interval[1]

    assert sum(stats.binom.pmf(rare, 30, chance) for rare in range(31) if errs(rare)) <= 0.05


@pytest.mark.parametrize(("losses", "ties", "wins"), [(0, 4, 6), (1, 0, 9), (30, 400, 50)])
def test_gaffkes_bound_is_the_exact_one_for_two_or_three_values(losses, ties, wins):
    exact = stats.binomtest(wins, wins + losses)
    found = gaffke_p_value(np.array([-1.0, 0.0, 1.0]), np.array([losses, ties, wins]))
    assert found == pytest.approx(exact.pvalue, rel=0.03)
    ends = gaffke(np.array([-1.0] * losses + [1.0] * wins), 0.05)
    assert (np.array(ends) + 1) / 2 == pytest.approx(exact.proportion_ci(), abs=0.003)


def test_and_that_of_random_weights_for_any():
    random = np.random.default_rng(0)
    values, weights = 1 - 2 * random.beta(0.4, 2, 15), random.dirichlet(np.ones(16), 100_000)
    ends = [np.quantile(weights @ [*values, end], 0.5 + 0.475 * end) for end in (-1, 1)]
    assert gaffke(values, 0.05) == pytest.approx(ends, abs=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_policy_that_wins_every_scene_is_not_held_back_by_its_narrow_wins(sign):
    better, worse = np.ones((10, 3)), np.zeros((10, 3))
    worse[:2, :2] = 1
    sides = [repeated(better), repeated(worse)][::sign]
    found = compare(*sides)
    # With one rollout a scene, ten wins give 2 / 2**10, and eight with two ties 2 / 2**8.
    assert 2 / 2**10 < found.p_value < 2 / 2**8
    assert min(sign * end for end in found.interval) > 0.25
    for factor in (0.99, 1.01):
        low, high = compare(*sides, alpha=factor * found.p_value).interval
        assert (low * high > 0) == (factor > 1)


@pytest.mark.parametrize(("scenes", "pairs"), [(10, 1), (20, 10)])
def test_repeats_never_raise_the_difference_that_a_small_study_detects(scenes, pairs):
    one, three = (detectable_difference(Assumptions(None, r, pairs), scenes) for r in (1, 3))
    assert three < one
    random = np.random.default_rng(0)

    def drawn(rate):
        return repeated(
            1.0 * (random.random((scenes, 3)) < random.beta(rate, 1 - rate, (scenes, 1)))
        )

    found = (compare(drawn((1 + three) / 2), drawn((1 - three) / 2)) for _ in range(300))
    assert np.mean([each.p_value <= 0.05 / pairs for each in found]) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("chance", [0.05, 0.07, 0.1])
def test_unlike_leads_in_two_tasks_do_not_hide_rare_failures(chance):
    tasks = [0, 1] * 50
    a, b = (np.where(tasks, *scores) for scores in ((0.6, 0.9), (0.9, 0.6)))

    def flatters(rare):
        failing = np.where(np.arange(100) < rare, 0, a)
        found = compare(*(Sample(each, tasks, range(100), graded=True) for each in (failing, b)))
        return found.interval[0] > -chance * 0.75

    assert sum(stats.binom.pmf(rare, 100, chance) for rare in range(12) if flatters(rare)) <= 0.025


def test_a_tail_may_pass_a_range_that_only_the_data_gave():
    def lower_end(open_ended):
        sides = [1.0] * 9 + [0.2], [0.0] * 10
        samples = (Sample(each, None, range(10), True, open_ended=open_ended) for each in sides)
        return compare(*samples).interval[0]

    assert lower_end(True) < lower_end(False) - 0.2


@pytest.mark.parametrize("open_ended", [False, True])
def test_the_plan_holds_for_a_score_that_is_nearly_all_or_nothing(open_ended):
    gain = detectable_difference(Assumptions(None, 1, 3, binary=False, open_ended=open_ended), 14)
    random = np.random.default_rng(0)

    def drawn(rate):
        scores = (random.random(14) < rate) * random.uniform(0.99, 1, 14)
        return Sample(scores, None, range(14), True, open_ended=open_ended)

    found = (compare(drawn((1 + gain) / 2), drawn((1 - gain) / 2)) for _ in range(300))
    assert np.mean([each.p_value <= 0.05 / 3 for each in found]) == pytest.approx(0.8, abs=0.08)
