import itertools
import re

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from robotrial.statistics import ALPHA, holm, letters


@pytest.mark.parametrize(
    ("p_values", "adjusted", "rejected"),
    [
        ([0.04], [0.04], [True]),
        ([0.045, 0.002, 0.026], [0.052, 0.006, 0.052], [False, True, False]),
        ([0.5, 0.025, 0.001], [0.5, 0.05, 0.003], [False, True, True]),
        ([0.01, 0.7, 0.01, 1.0, 0.4], [0.05, 1, 0.05, 1, 1], [True, False, True, False, False]),
    ],
)
def test_holm_matches_values_worked_by_hand(p_values, adjusted, rejected):
    assert holm(p_values) == pytest.approx(adjusted)
    assert [p <= ALPHA for p in holm(p_values)] == rejected


def test_holm_matches_statsmodels():
    p_values = (np.random.default_rng(0).random(28) ** 4).round(3).tolist()
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_one_policy_has_nothing_to_correct_and_one_letter():
    assert (holm([]), letters(["only"], []), letters([], [])) == ([], {"only": "a"}, {})


def test_a_policy_between_two_separated_ones_shares_a_letter_with_each():
    shown = letters(["best", "middle", "worst"], [("worst", "best")])
    assert shown == {"best": "a", "middle": "ab", "worst": "b"}


@pytest.mark.parametrize(
    ("count", "share"), [*itertools.product([8, 12], [0.2, 0.5, 1]), (40, 0.6)]
)
def test_policies_share_a_letter_exactly_if_they_are_not_separated(count, share):
    random, names = np.random.default_rng(count), [f"p{index}" for index in range(count)]
    for _ in range(1 if count > 12 else 20):
        apart = [pair for pair in itertools.combinations(names, 2) if random.random() < share]
        shown = {k: set(re.findall(r"\D\d*", text)) for k, text in letters(names, apart).items()}
        assert all(shown.values())
        assert [
            (a, b) for a, b in itertools.combinations(names, 2) if not shown[a] & shown[b]
        ] == apart
