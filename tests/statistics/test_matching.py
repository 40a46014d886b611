"""Which rollouts are compared: by scene where most are shared, and always within conditions."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from robotrial.statistics import Sample, compare


def counted(hits, scenes):
    return Sample([1] * hits + [0] * (len(scenes) - hits), scenes=scenes)


def under(scenes=None, **counts):
    """From each condition's successes and rollouts."""
    values = [at < hits for hits, size in counts.values() for at in range(size)]
    conditions = [name for name, (_, size) in counts.items() for _ in range(size)]
    return Sample(values, scenes=scenes, conditions=conditions)


@pytest.mark.parametrize("ordered", [False, True])
def test_one_shared_scene_does_not_discard_the_rest(ordered):
    order = [(None, scene) for scene in range(-49, 50)] if ordered else None
    found = compare(counted(45, range(50)), counted(15, range(0, -50, -1)), order=order)
    assert (found.paired, found.scenes, found.difference) == (False, (50, 50), approx(0.6))
    assert found.p_value < 1e-5
    if not ordered:
        assert found.p_value == approx(stats.boschloo_exact([[45, 15], [5, 35]]).pvalue, rel=0.01)


@pytest.mark.parametrize(("shared", "pairs"), [(9, 0), (10, 10), (20, 20)])
def test_pairs_need_half_of_the_smaller_side(shared, pairs):
    assert compare(counted(5, range(100)), counted(5, range(shared - 20, shared))).pairs == pairs


@pytest.mark.parametrize("scenes", [None, range(110)])
def test_a_policy_that_is_worse_under_every_condition_does_not_win(scenes):
    a = under(scenes, seen=(80, 100), unseen=(1, 10))
    b = under(scenes, seen=(9, 10), unseen=(20, 100))
    found = compare(a, b)
    assert compare(replace(a, conditions=None), b).p_value < 1e-6
    assert (found.difference, found.stratified_by) == (approx(-0.1), "condition")
    assert found.p_value > 0.05
    assert "condition by condition" in found.warning


@pytest.mark.parametrize("offset", [0, 100])
def test_conditions_count_equally_within_a_scene(offset):
    scenes = np.arange(30).repeat(6)
    a = Sample([1, 1, 1, 1, 1, 0] * 30, None, scenes, conditions="eeeeeh" * 30)
    b = Sample([1, 1, 0, 0, 0, 0] * 30, None, scenes + offset, conditions="ehhhhh" * 30)
    found = compare(a, b)
    assert (found.paired, found.scenes, found.difference) == (not offset, (30, 30), approx(-0.1))


def test_one_scene_under_two_conditions_is_no_pair():
    found = compare(under(range(20), seen=(20, 20)), under(range(20), unseen=(0, 20)))
    assert (found.difference, found.p_value) == (None, 1)
    assert "no scored condition in common" in found.warning


def test_a_condition_that_one_policy_never_met_is_left_out():
    found = compare(under(seen=(20, 20), unseen=(5, 10)), under(unseen=(5, 10)))
    assert (found.difference, found.missing_b) == (0, 20)


@pytest.mark.parametrize("scenes", [None, range(30)])
def test_an_equal_mix_changes_nothing(scenes):
    a = under(scenes, seen=(18, 20), unseen=(5, 10))
    b = under(scenes, seen=(9, 20), unseen=(1, 10))
    assert compare(a, b) == compare(replace(a, conditions=None), b)


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_is_mirrored_and_ignores_row_order(seed):
    random = np.random.default_rng(seed)

    def drawn(size):
        scenes = [None if at < 0 else at for at in random.integers(-seed % 3 - 2, 9, size).tolist()]
        tasks, values, conditions = (random.integers(most, size=size) for most in (2, 2, 3))
        return [values, tasks, np.array(scenes), conditions]

    def built(columns):
        return Sample(*columns[:3], conditions=columns[3])

    a, b = drawn(random.integers(1, 60)), drawn(random.integers(1, 60))
    found, mirrored = compare(built(a), built(b)), compare(built(b), built(a))
    assert compare(built([column[::-1] for column in a]), built(b)) == found
    assert mirrored.p_value == approx(found.p_value)
    assert mirrored.interval == approx([-end for end in found.interval[::-1]])
    assert found.difference is None or found.interval[0] <= found.difference <= found.interval[1]
