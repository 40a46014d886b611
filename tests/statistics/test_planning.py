import numpy as np
import pytest
from pytest import approx
from scipy import stats

from robotrial.core.errors import InputError
from robotrial.statistics import (
    Assumptions,
    Sample,
    compare,
    detectable_difference,
    power,
    scenes_needed,
)
from robotrial.statistics.stopping import PairRule


@pytest.mark.parametrize(("scenes", "comparisons"), [(10, 1), (50, 1), (50, 28)])
def test_power_matches_an_enumeration_of_mcnemar(scenes, comparisons):
    wins, losses = np.ogrid[: scenes + 1, : scenes + 1]
    chances = stats.binom.pmf(wins + losses, scenes, 0.56) * stats.binom.pmf(
        wins, wins + losses, 6 / 7
    )
    separated = 2 * stats.binom.cdf(losses, wins + losses, 0.5) <= 0.05 / comparisons
    design = Assumptions(baseline=0.4, comparisons=comparisons)
    assert power(design, scenes, 0.4) == approx(chances[separated].sum(), abs=0.025)


@pytest.mark.parametrize(("scenes", "difference"), [(12, 0.4), (60, 0.16)])
def test_power_with_repeats_matches_the_real_comparison(scenes, difference):
    random, keys = np.random.default_rng(0), np.repeat(range(scenes), 3).tolist()

    def sample(rate):
        return Sample(random.binomial(1, random.beta(rate, 1 - rate, scenes)[keys]), scenes=keys)

    found = [compare(sample(0.3 + difference), sample(0.3)).p_value <= 0.05 for _ in range(800)]
    assert power(Assumptions(0.3, repeats=3), scenes, difference) == approx(
        np.mean(found), abs=0.05
    )


@pytest.mark.parametrize(
    ("scenes", "gain", "spending"), [(25, 0.4, True), (25, 0.4, False), (600, 0.08, True)]
)
def test_power_with_early_stopping_matches_the_real_rule(scenes, gain, spending):
    rule = PairRule([(0, 1)], 2, scenes, spending=spending, studies=1000)
    for scene in np.random.default_rng(1).binomial(1, [0.4 + gain, 0.4], (scenes, 1000, 2)):
        rule.add_scene(scene)
    assumed = Assumptions(0.4, early_stopping=True, binary=spending)
    assert power(assumed, scenes, gain) == approx((rule.separated > 0).mean(), abs=0.05)


@pytest.mark.parametrize(
    "design", [Assumptions(), Assumptions(0.2, 3, 6), Assumptions(early_stopping=True)]
)
def test_the_two_questions_of_a_plan_agree(design):
    assert detectable_difference(design, scenes_needed(design, 0.25)) == approx(0.25, abs=0.015)


def test_what_cannot_be_detected_is_none():
    assert detectable_difference(Assumptions(), 5) is None
    assert detectable_difference(Assumptions(early_stopping=True), 0) is None
    assert detectable_difference(Assumptions(baseline=1.0), 100) is None
    assert scenes_needed(Assumptions(), 0.0) is None
    assert scenes_needed(Assumptions(), 1.0) == 6


def test_a_difference_that_leaves_the_range_is_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        scenes_needed(Assumptions(baseline=0.9), 0.2)
