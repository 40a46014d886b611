import itertools
from fractions import Fraction

import numpy as np
import pytest

from robotrial.statistics import Budget, Sample, compare
from robotrial.statistics.spending import TEST, Signs, spending_p_value


def every_path(pattern):
    """All the ways in which the scenes that are not tied can fall."""
    return np.array(list(itertools.product(*((1, -1) if x else (0,) for x in pattern))))


def by_enumeration(paths, level):
    """The scene at which each path stops, or 0, from counts of the paths themselves."""
    stops, leads = np.zeros(len(paths), dtype=int), np.abs(paths.cumsum(axis=1))
    for t, lead in enumerate(leads.T, start=1):
        for size in sorted(set(lead[stops == 0]), reverse=True):
            more = (stops == 0) & (lead == size)
            if Fraction(int((more | (stops > 0)).sum()), len(paths)) > level * t / len(leads.T):
                break
            stops[more] = t
    return stops


@pytest.mark.parametrize("pattern", [[1] * 14, [1, 0, 1, 1, 0, 0] * 4, [1] * 9 + [0] * 11])
@pytest.mark.parametrize("level", [Fraction(1, 20), Fraction(1, 4)])
def test_it_stops_where_counting_every_path_does(pattern, level):
    paths = every_path(pattern)
    tests, stops = Signs(np.full(len(paths), float(level)), len(pattern)), np.zeros(len(paths))
    for t, differences in enumerate(paths.T, start=1):
        tests.add(differences)
        stops[(stops == 0) & (tests.stopped != 0)] = t
    assert stops.tolist() == by_enumeration(paths, level).tolist()
    assert 0 < (stops > 0).mean() <= level


def test_the_p_value_is_valid_at_every_level_and_agrees_with_the_stop():
    paths, budget = every_path([1, 1, 0] * 4), Budget(12, 0.3, pairs=3)
    p_values = np.array([spending_p_value(path, budget) for path in paths])
    assert all((p_values <= level).mean() <= level for level in p_values)
    assert ((p_values * 3 <= 0.3) == (by_enumeration(paths, Fraction(1, 10)) > 0)).all()


def test_repeats_and_graded_scores_are_bet_on_whatever_the_budget():
    def chosen(repeats, graded):
        scenes = np.repeat(range(10), repeats).tolist()
        sides = (Sample([value] * len(scenes), None, scenes, graded) for value in (1, 0))
        return compare(*sides, order=[(None, s) for s in range(10)], budget=Budget(20, 0.05)).test

    assert chosen(1, False) == TEST
    assert chosen(2, False) == chosen(1, True) == "paired betting"
