"""The four conditions, their donors, and the settings that do not go together."""

from itertools import permutations
from random import Random

import pytest

from robotrial import InputError
from robotrial.designs.paired_requests.donors import MAX_FIXTURE_TASKS, Donors
from robotrial.designs.paired_requests.keys import Pair
from robotrial.study.amend import amended, conflicts
from robotrial.study.tasks.task import Task, Wording
from tests.designs.paired_requests.test_fixture_file import plan_of


def fixture(name, a, b, present=(), verb="take the"):
    return Task(
        name=name,
        wordings=(Wording(text=f"{verb} {a}"), Wording(text=f"{verb} {b}")),
        max_steps=5,
        goals=(a, b),
        pair=Pair(scenes_of=name, targets=(a, b), present=present, family="all"),
    )


def donors_of(*tasks, seed=0):
    return Donors({task.name: task for task in tasks}, seed)


def shuffled(plan):
    return {(t.task, t.scene, t.instruction, t.donor) for t in plan.trials if t.donor}


def test_each_policy_and_seed_meets_four_conditions_and_the_same_donor():
    plan = plan_of(["paired"], policies="pq", scenes=3, seeds=[11, 29], horizons=[200, 100])
    assert len(plan.trials) == len({trial.id for trial in plan.trials}) == 2 * 3 * 2 * 2 * 4
    texts = {t.condition: t.instruction for t in plan.trials if t.task == "paired/choice"}
    assert texts.pop("shuffled").endswith("on the plate")
    assert texts == {
        "request_a": "put the apple in the bowl",
        "request_b": "put the block in the bowl",
        "blank": "",
    }
    assert len(shuffled(plan)) == 6
    assert not any(donor.overlaps or donor.names_present for *_, donor in shuffled(plan))
    assert plan.analysis.horizons == (100, 200) and plan.retention
    assert {task.max_steps for task in plan.tasks.values()} == {200}


def test_a_lone_pair_borrows_from_its_other_scenes_and_says_that_it_overlaps():
    for _, scene, _, donor in shuffled(plan_of(["choice"], scenes=3)):
        assert donor.scene in {0, 1, 2} - {scene} and donor.same_text and donor.overlaps


@pytest.mark.parametrize("seed", range(15))
def test_donors_are_a_derangement_with_the_least_overlap_there_is(seed):
    random = Random(seed)
    targets = [random.sample(["cup", "pen", "key", "hat"][: 3 + seed % 2], 2) for _ in range(5)]
    donors = donors_of(*(fixture(str(n), *two) for n, two in enumerate(targets)), seed=seed)
    chosen = [donors.of(str(n), 0) for n in range(5)]
    givers = [int(donor.task) for donor, _ in chosen]
    assert sorted(givers) == list(range(5)) and all(giver != n for n, giver in enumerate(givers))
    for own, giver, (donor, text) in zip(targets, givers, chosen, strict=True):
        assert text.split()[-1] in targets[giver] and donor.overlaps == (text.split()[-1] in own)
    least = min(
        sum(set(targets[n]) == set(targets[giver]) for n, giver in enumerate(order))
        for order in permutations(range(5))
        if all(giver != n for n, giver in enumerate(order))
    )
    assert sum(donor.overlaps for donor, _ in chosen) == least


def test_donors_follow_the_seed_and_the_scene_but_not_the_order_of_the_list():
    tasks = [fixture(str(n), f"a{n}", f"b{n}") for n in range(8)]

    def texts(donors, scene):
        return [donors.of(task.name, scene)[1] for task in tasks]

    base = texts(donors_of(*tasks), 0)
    assert base == texts(donors_of(*reversed(tasks)), 0)
    assert base != texts(donors_of(*tasks, seed=1), 0) and base != texts(donors_of(*tasks), 1)


@pytest.mark.parametrize(
    ("giver", "bearing"),
    [
        (fixture("g", "Red cup.", "PEN"), (True, True, False)),
        (fixture("g", "red cup", "pen", verb="lift the"), (False, True, False)),
        (fixture("g", "tray", "blue tray"), (False, False, True)),
        (fixture("g", "pen to the tray", "red cup to the tray"), (False, True, True)),
        (fixture("g", "pencil", "red cupboard"), (False, False, False)),
    ],
)
def test_a_donor_is_classified_by_whole_words(giver, bearing):
    donor, _ = donors_of(fixture("own", "red cup", "pen", ("tray",)), giver).of("own", 0)
    assert (donor.same_text, donor.names_target, donor.names_present) == bearing


@pytest.mark.parametrize("tasks", [["choice"], ["paired"]])
def test_more_scenes_or_policies_change_no_donor(tasks):
    frozen, wanted = plan_of(tasks, scenes=2), plan_of(tasks, scenes=5, policies="pq")
    assert conflicts(frozen, wanted) == []
    plan, _ = amended(frozen, wanted)
    assert shuffled(frozen) < shuffled(plan) == shuffled(wanted)
    assert {trial.id for trial in plan.trials} == {trial.id for trial in wanted.trials}


def test_another_fixture_is_no_amendment():
    (conflict,) = conflicts(plan_of(["choice"], scenes=2), plan_of(["paired"], scenes=2))
    assert "cannot be added" in conflict


STANDARD = {"design": "standard"}


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("choice", STANDARD, "has two goals; add 'design: paired_requests'"),
        ("banana_on_plate", {}, "need a fixture with two goals"),
        ("apple_in_pan", STANDARD | {"command_hold": [1, 2]}, "has labelled wordings"),
        ("choice", {"scenes": 1}, "two scenes at least"),
        ("choice", {"seeds": [1, 1]}, "a seed is listed twice"),
        ("choice", STANDARD | {"horizons": 5}, "'horizons' needs 'design: paired_requests'"),
        ("choice", {"horizons": [5, 11], "max_steps": 10}, "beyond 'max_steps'"),
        ("choice", {"command_hold": [1, 2]}, "as two studies"),
        ("choice", {"command_hold": [1, {"steps": 1, "same_query_time": True}]}, "listed twice"),
        ("choice", {"command_hold": [0]}, "greater than or equal to 1"),
        ("choice", {"analysis": {"claims": ["swop"]}}, "'swap', 'blank' or 'shuffled'"),
        ("choice", {"analysis": {"stop_early": True}}, "'stop_early' is for comparing"),
        (
            "banana_on_plate",
            STANDARD | {"command_hold": [1, 2], "analysis": {"stop_early": True}},
            "'stop_early' is for comparing",
        ),
    ],
)
def test_settings_that_do_not_go_together_are_refused(task, keys, message):
    with pytest.raises(InputError, match=message):
        plan_of([task], **keys)


def test_too_many_pairs_are_refused():
    with pytest.raises(InputError, match="the limit is 500 pairs"):
        donors_of(*(fixture(str(n), "a", "b") for n in range(MAX_FIXTURE_TASKS + 1)))
