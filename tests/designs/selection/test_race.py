import math

import numpy as np
import pytest

from robotrial.designs.selection.race import Race
from robotrial.designs.selection.steps import checkpoints
from robotrial.study.study import read_study


def test_a_policy_is_dropped_where_the_wealth_worked_by_hand_reaches_its_threshold():
    random = np.random.default_rng(0)
    means = random.binomial(3, [0.9, 0.8, 0.5, 0.2], (60, 4)) / 3
    race, left = Race(4, 0.05), {0, 1, 2, 3}
    for seen in range(1, 61):
        race.add_scene(means[seen - 1, None])

        def wealth(j, i):
            leads = means[:seen, j] - means[:seen, i]  # noqa: B023
            return sum(math.prod(1 + (0.05 + k / 10) * leads) for k in range(10)) / 10

        left -= {i for i in left for j in left if wealth(j, i) >= 3 / 0.05}
        assert set(race.ranking()) == left
    assert 0 in left and left.isdisjoint({2, 3})


def test_one_of_several_equal_policies_is_seldom_dropped():
    race = Race(4, 0.2, studies=500)
    for scene in np.random.default_rng(0).integers(0, 2, (100, 500, 4)):
        race.add_scene(scene)
    assert 0.8 <= race.kept[:, 0].mean() < 0.97


def test_neither_of_two_equal_policies_is_called_the_best_more_often_than_alpha():
    race = Race(2, 0.2, studies=1000)
    for scene in np.random.default_rng(0).integers(0, 2, (200, 1000, 2)):
        race.add_scene(scene)
    assert 0.05 < (race.kept.sum(axis=1) == 1).mean() <= 0.2


def test_second_chances_neither_drop_a_rival_nor_lead():
    race = Race(2, 0.05)
    for scene in range(40):
        race.add_scene(np.array([[1.0, scene == 0]]), np.array([[0.0, scene == 0]]))
    assert race.ranking() == [1, 0]


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        ({"act-250": "", "act-1000": "", "base": ""}, {"act-250": 250, "act-1000": 1000}),
        ({"step5": "", "step20": ""}, {"step5": 5, "step20": 20}),
        ({"run_5k": "", "run_20k": ""}, {"run_5k": 5000, "run_20k": 20000}),
        ({"old": "gs://b/exp/9000", "new": "gs://b/exp/30000/"}, {"old": 9000, "new": 30000}),
        ({"a": "out/checkpoint-500", "b": "out/checkpoint-900"}, {"a": 500, "b": 900}),
        ({"a": "one/500", "b": "other/900"}, {}),
        (dict.fromkeys(["pi0", "pi05", "v-1", "v-2", "seed-100", "seed-200"], ""), {}),
    ],
)
def test_steps_come_from_folders_or_names_and_only_where_they_are_steps(policies, expected):
    entries = {
        name: {"builtin": "idle"} | ({"checkpoint": path} if path else {})
        for name, path in policies.items()
    }
    found = checkpoints(read_study({"host": "twin", "policies": entries}), policies)
    assert {name: each.step for name, each in found.items()} == expected
    assert len({each.series for each in found.values()}) <= 1
