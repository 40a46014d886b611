"""What must hold for every method, on random designs that include the degenerate ones."""

import itertools
import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from robotrial.statistics import Sample, compare, estimate, ratio

pytestmark = pytest.mark.filterwarnings("error")


def study(seed):
    random = np.random.default_rng(seed)
    scenes = random.choice([1, 2, 3, 10, 44, 200])
    graded = seed % 4 == 0
    tasks = random.integers(random.choice([1, 3, 12]), size=scenes)
    repeats = random.integers(1, random.choice([2, 2, 5]), size=scenes)
    keys = np.repeat(range(scenes), repeats)
    groups = tasks[keys] % 2 if seed % 5 == 0 else None
    samples = []
    for _ in range(2):
        # Tasks that differ sharply leave stratified variances far below Wilson's.
        chances = random.choice(random.choice([0, 0.03, 0.5, 0.97, 1], 2), 12)[tasks[keys]]
        values = random.binomial(7, chances) / 7 if graded else random.binomial(1, chances)
        samples.append(Sample(values, tasks[keys], keys, graded, groups))
    return samples


def rows(sample, index):
    names = ("values", "strata", "scenes", "groups")
    columns = {name: getattr(sample, name) for name in names}
    return replace(sample, **{name: c[index] for name, c in columns.items() if c is not None})


def results(a, b, order):
    found = [estimate(a), compare(a, b), compare(a, replace(b, scenes=b.scenes + 1000))]
    found += [estimate(a, order=order), compare(a, b, order=order)]
    if not a.graded:
        found.append(ratio(replace(a, values=a.values * b.values), a))
    return found


@pytest.mark.parametrize("seed", range(60))
def test_results_are_sensible_and_gain_nothing_from_row_order_or_copies(seed):
    a, b = study(seed)
    order, count = list(zip(a.strata, a.scenes, strict=True)), len(a.values)
    original = results(a, b, order)
    for result in original:
        json.dumps(asdict(result), allow_nan=False)
        value, least = (result.value, 0) if hasattr(result, "value") else (result.difference, -1)
        lower, upper = result.interval
        assert least <= lower < upper <= 1
        assert value is None or lower <= value <= upper

    shuffle = np.random.default_rng(seed).permutation(count)
    assert results(rows(a, shuffle), rows(b, shuffle), order) == original

    copy = np.tile(range(count), 20)
    for before, after in zip(original, results(rows(a, copy), rows(b, copy), order), strict=True):
        assert after.interval[0] <= before.interval[0] + 1e-9
        assert after.interval[1] >= before.interval[1] - 1e-9
        if hasattr(before, "p_value"):
            assert before.p_value * (1 - 1e-9) <= after.p_value <= 1


@pytest.mark.parametrize("seed", range(30))
def test_swapping_the_policies_mirrors_the_comparison(seed):
    a, b = study(seed)
    for other in (b, replace(b, scenes=None)):
        forward, backward = compare(a, other), compare(other, a)
        assert backward.p_value == pytest.approx(forward.p_value)
        assert backward.interval == pytest.approx([-end for end in forward.interval[::-1]])


def test_nothing_scored_gives_no_value_and_the_whole_range():
    for empty, graded in itertools.product(([], [None]), (False, True)):
        sample = Sample(empty, graded=graded)
        assert (estimate(sample).value, estimate(sample).interval) == (None, (0, 1))
        for other, order in itertools.product((sample, Sample([1])), (None, [])):
            result = compare(sample, other, order=order)
            assert (result.difference, result.interval, result.p_value) == (None, (-1, 1), 1)
