import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from robotrial.statistics import Look, Sample, compare, estimate
from robotrial.statistics.looks import anytime_level, anytime_p_value


def side(values):
    return Sample(values, scenes=range(len(values)), awaited=[each is None for each in values])


@pytest.mark.parametrize(("z", "scenes"), [(3.0, 20), (4.5, 300)])
def test_the_p_value_is_one_over_a_normal_mixture_of_likelihood_ratios(z, scenes):
    def weighted(mean):
        ratio = math.exp(mean * z * math.sqrt(scenes) - scenes * mean**2 / 2)
        return ratio * stats.norm.pdf(mean, scale=5**-0.5)

    evidence = integrate.quad(weighted, -3, 3, points=[z / math.sqrt(scenes)])[0]
    assert anytime_p_value(2 * stats.norm.sf(z), scenes) == approx(1 / evidence, rel=1e-5)
    assert anytime_p_value(anytime_level(0.05, scenes), scenes) == approx(0.05)


def test_a_random_walk_that_is_watched_at_every_step_seldom_crosses():
    steps = np.arange(1, 501)
    z = np.random.default_rng(0).normal(size=(2000, 500)).cumsum(axis=1) / np.sqrt(steps)
    limits = stats.norm.isf([anytime_level(0.05, step) / 2 for step in steps.tolist()])
    assert 0.01 < (abs(z) > limits).any(axis=1).mean() < 0.05


@pytest.mark.parametrize("look", [Look.MIDWAY, Look.UNPLANNED])
def test_a_lead_that_passes_the_planned_test_does_not_pass_another_look(look):
    a, b = side([1] * 20 + [None] * 20), side([1] * 12 + [0] * 8 + [None] * 20)
    planned, found = compare(a, b), compare(a, b, look=look)
    assert planned.charged_p == approx(2 / 2**8)
    assert (found.charged_p, found.alpha_share) == approx((5 * found.p_value, 0.2))
    assert found.p_value > 0.05
    assert found.interval[0] < planned.interval[0]
    wilson = stats.binomtest(12, 20).proportion_ci(1 - anytime_level(0.05, 20), "wilson")
    assert estimate(b, look=look).interval == approx(wilson)


@pytest.mark.parametrize("seed", range(10))
def test_what_is_said_with_few_trials_missing_holds_however_they_end(seed):
    a, b = np.random.default_rng(seed).binomial(1, [[0.8], [0.45]], (2, 58)).tolist()
    first, second = side([*a, None, None]), side([*b, None, 1])
    found, rate = compare(first, second, look=Look.MIDWAY), estimate(first, look=Look.MIDWAY)
    assert "for any outcome" in found.test
    assert "for any outcome" in rate.method
    for x, y, z in itertools.product((0, 1), repeat=3):
        ending = compare(side([*a, x, y]), side([*b, z, 1]))
        assert ending.p_value <= found.charged_p
        assert found.interval[0] <= ending.interval[0] < ending.interval[1] <= found.interval[1]
        low, high = estimate(side([*a, x, y])).interval
        assert rate.interval[0] <= low < high <= rate.interval[1]


def test_a_finished_part_of_an_unfinished_study_has_its_planned_test():
    a, b = side([1] * 20), side([1] * 12 + [0] * 8)
    found, planned = compare(a, b, look=Look.MIDWAY), compare(a, b)
    assert replace(found, method=planned.method, test=planned.test) == planned
