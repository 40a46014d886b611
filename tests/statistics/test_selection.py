import pytest
from pytest import approx
from scipy.stats import binomtest

from robotrial.statistics import Sample, estimate, selected


def picked(hits, **more):
    samples = {str(at): Sample([1] * k + [0] * (50 - k)) for at, k in enumerate(hits)}
    plain = {name: estimate(each) for name, each in samples.items()}
    found = selected(plain, lambda name, alpha: estimate(samples[name], alpha=alpha), **more)
    return {name: each for name, each in found.items() if each != plain[name]}


def wilson(hits, alpha):
    return binomtest(hits, 50).proportion_ci(1 - alpha, "wilson")


def test_the_top_of_ten_has_its_lower_end_at_a_tenth_of_alpha():
    ((name, top),) = picked([25, 22, 31, 27, 24, 20, 26, 25, 28, 23]).items()
    assert (name, top.value, top.selected_among) == ("2", 0.62, 10)
    assert top.interval == approx((wilson(31, 0.005).low, wilson(31, 0.05).high))


def test_the_lowest_has_its_upper_end_moved():
    found = picked([25, 22, 31, 27], lowest=True)
    assert found["1"].interval == approx((wilson(22, 0.05).low, wilson(22, 0.0125).high))


def test_all_that_tie_for_the_top_are_widened():
    assert list(picked([30, 25, 30])) == ["0", "2"]


@pytest.mark.parametrize("hits", [[30, 29], [48, 10, 12, 9], [48, 47, 3], [0, 0, 0]])
def test_nothing_changes_where_luck_had_little_to_choose_from(hits):
    assert not picked(hits)
