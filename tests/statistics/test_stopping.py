import math

import numpy as np
import pytest
from pytest import approx

from robotrial.statistics import ALPHA, Budget, Sample, compare, estimate, holm
from robotrial.statistics.stopping import PairRule


def anytime(a, b, order=None):
    order = [(None, scene) for scene in (range(len(a)) if order is None else order)]
    return compare(*(Sample(side, None, range(len(a)), True) for side in (a, b)), order=order)


def test_the_p_value_is_one_over_the_most_wealth_so_far():
    a, b = np.array([1, 1, 0.5, 1, 1, 1, 1, 0, 0]), np.array([0, 0, 0, 1, 0, 0, 0.2, 1, 1])
    stakes = [sign * (0.05 + step / 10) for step in range(10) for sign in (1, -1)]
    wealth = [
        sum(math.prod(1 + stake * (a - b)[:look]) for stake in stakes) / 20 for look in range(10)
    ]
    assert anytime(a, b).p_value == approx(1 / max(wealth))
    assert anytime(a[::-1], b[::-1], range(8, -1, -1)).p_value == approx(1 / max(wealth))


def test_the_interval_leaves_zero_exactly_when_the_test_separates():
    random, seen = np.random.default_rng(0), set()
    for _ in range(60):
        result = anytime(*random.binomial(1, [[0.75], [0.4]], (2, 30)))
        assert (result.interval[0] > 0) == (result.p_value <= ALPHA)
        seen.add(result.p_value <= ALPHA)
    assert seen == {True, False}


def test_scenes_that_contradict_each_other_still_give_an_interval():
    result = anytime([1] * 40 + [0] * 40, [0] * 40 + [1] * 40)
    assert result.interval[0] < result.difference == 0 < result.interval[1]


def test_overwhelming_evidence_does_not_overflow():
    result = anytime([1] * 3000, [0] * 3000)
    assert 0 < result.p_value < 1e-100
    assert 0.99 < result.interval[0] < result.interval[1] == 1


def test_a_scene_outside_the_order_is_refused():
    with pytest.raises(ValueError, match="no place in the order"):
        estimate(Sample([1, 0], "tt", [0, 1]), order=[("t", 0)])


def follow(rule, means, cautious=None):
    """How many of these scenes each policy runs."""
    ran = 0
    for at, scene in enumerate(np.array(means, dtype=float)):
        ran += rule.running[0]
        rule.add_scene(scene[None], None if cautious is None else np.array([cautious[at]], float))
    return ran.tolist()


@pytest.mark.parametrize("spending", [False, True])
def test_the_report_separates_exactly_the_pairs_that_the_rule_did(spending):
    random, pairs, seen = np.random.default_rng(1), [(0, 1), (0, 2), (1, 2)], set()
    for _ in range(20):
        means = random.binomial(1, [0.85, 0.55, 0.2], (50, 3))
        rule = PairRule(pairs, 3, 50, spending=spending)
        ran = follow(rule, means)
        for (a, b), won in zip(pairs, rule.separated[0], strict=True):
            size = min(ran[a], ran[b])
            found = compare(
                *(Sample(means[:size, side], None, range(size)) for side in (a, b)),
                order=[(None, scene) for scene in range(size)],
                budget=Budget(50, ALPHA, 3) if spending else None,
            )
            assert (holm([found.p_value, 1, 1])[0] <= ALPHA) == bool(won)
            assert not won or won * found.difference > 0 <= min(won * np.array(found.interval))
            seen.add(bool(won))
    assert seen == {True, False}


def test_a_policy_runs_until_its_own_pairs_are_decided():
    # The first two tie throughout, the third always loses, and the fourth is in no pair.
    rule = PairRule([(0, 1), (0, 2), (1, 2)], 4, 100, spending=True)
    ran = follow(rule, [(1, 1, 0, 0)] * 100)
    futile = next(
        t for t in range(100) if 2.8 * (1 - t / 100) - 2.1 < -0.8416 * math.sqrt(1 - t / 100)
    )
    apart = next(t for t in range(1, 100) if 2 / 2**t <= ALPHA / 3 * t / 100)
    assert ran == [futile, futile, apart, futile]
    assert rule.futile.tolist() == [[True, False, False]]


def test_the_first_version_runs_all_until_every_pair_is_separated():
    rule = PairRule([(0, 1), (0, 2)], 3, 60, sparing=False)
    assert follow(rule, [(1, 1, 0)] * 60) == [60] * 3 and not rule.futile.any()


@pytest.mark.parametrize("spending", [False, True])
def test_only_the_leaders_voids_hold_a_pair_back(spending):
    def run(means, cautious):
        rule = PairRule([(0, 1)], 2, 30, spending=spending)
        return follow(rule, [means] * 30, [cautious] * 30)[0], rule.separated.item()

    assert run((1, 0), (0, 0)) == run((0, 1), (0, 0)) == (30, 0)
    assert run((0.0, 1), (0, 1))[1] == -1


def test_evidence_for_one_policy_never_separates_in_favour_of_the_other():
    a = [1] * 12 + [0] * 14
    b = [1 - each for each in a]
    assert anytime(a[:12], b[:12]).p_value < 0.01
    for result in (anytime(a, b), anytime(b, a)):
        assert (abs(result.difference), result.p_value) == (approx(2 / 26), 1)
    rule = PairRule([(0, 1), (0, 2)], 3, 26, sparing=False)
    follow(rule, np.transpose([a, b, a]))
    assert not rule.separated.any()
