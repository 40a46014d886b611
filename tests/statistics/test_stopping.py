import itertools
import math

import numpy as np
import pytest
from pytest import approx

from robotrial.statistics import ALPHA, Sample, StoppingRule, compare, estimate, holm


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


def test_the_report_separates_every_pair_once_the_rule_stops():
    random, rates = np.random.default_rng(1), {"a": 0.9, "b": 0.5, "c": 0.1}
    pairs = list(itertools.combinations(rates, 2))
    rule, seen = StoppingRule(pairs), {name: [] for name in rates}
    for scene in range(500):
        means = {name: random.binomial(2, rate) / 2 for name, rate in rates.items()}
        means["b"] = None if scene == 3 else means["b"]
        rule.add_scene(means)
        for name, mean in means.items():
            seen[name].append(mean)
        p_values = [anytime(seen[a], seen[b]).p_value for a, b in pairs]
        assert list(rule.p_values.values()) == approx(p_values)
        assert rule.should_stop == (max(p_values) <= ALPHA / 3)
        if rule.should_stop:
            break
    assert rule.should_stop
    assert max(holm(p_values)) <= ALPHA


def test_a_study_of_one_policy_never_stops_early():
    rule = StoppingRule([])
    rule.add_scene({"only": 1})
    assert not rule.should_stop


def test_evidence_for_one_policy_never_separates_in_favour_of_the_other():
    a = [1] * 12 + [0] * 14
    b = [1 - each for each in a]
    assert anytime(a[:12], b[:12]).p_value < 0.01
    for result in (anytime(a, b), anytime(b, a)):
        assert (abs(result.difference), result.p_value) == (approx(2 / 26), 1)
    rule = StoppingRule([("a", "b")])
    for first, second in zip(a, b, strict=True):
        rule.add_scene({"a": first, "b": second})
    assert rule.p_values == {("a", "b"): 1}
