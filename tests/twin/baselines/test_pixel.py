from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.policy import Query
from robotrial.study.tasks.props import PROPS
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines.pixel import Pixel, read_request
from robotrial.twin.baselines.vision import View
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY
from tests.twin.episodes import MODES, TASKS, padded, play, scene_of, shipped


def attempt(twin, name, text=None, seed=200, policy=None, **options):
    task = shipped(name)
    text = task.wordings[0].text if text is None else text
    *_, last = play(twin, policy or Pixel(), scene_of(task, seed), text, **{"steps": 200} | options)
    return last


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", TASKS)
def test_it_succeeds_with_what_each_protocol_gives_it(twin, name, mode):
    assert attempt(twin, name, mode=MODES[mode]).judgement.success


@pytest.mark.parametrize("rows", [1, 16])
def test_it_succeeds_however_many_rows_are_executed(twin, rows):
    mode = replace(MODES["molmoact2"], rows=rows)
    assert attempt(twin, "block_in_basket", mode=mode, steps=300).judgement.success


FAULTS = {
    "colour order": {"spoil": lambda seen: {k: v[..., ::-1].copy() for k, v in seen.items()}},
    "cameras swapped": {"spoil": lambda seen: {"scene": seen["wrist"], "wrist": seen["scene"]}},
    "positions as velocities": {"mode": MODES["openpi"], "told": DROID_JOINT_POSITION},
    "velocities as positions": {"mode": MODES["molmoact2"], "told": DROID_JOINT_VELOCITY},
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", TASKS)
def test_it_fails_when_the_plumbing_is_wrong(twin, name, fault):
    assert not any(attempt(twin, name, **FAULTS[fault]).judgement.goals.values())


def test_it_takes_the_object_that_the_words_name(twin):
    last = attempt(twin, "banana_on_plate", "Put the APPLE on the plate.", steps=160)
    assert np.linalg.norm(last.world["apple"][:2] - last.world["plate"][:2]) < 0.05
    assert last.judgement.failure_mode == "wrong object"


@pytest.mark.parametrize("text", ["", "put the fruit on the dish", "banana", "香蕉"])
def test_it_holds_still_for_words_that_it_does_not_know(twin, text):
    last = attempt(twin, "banana_on_plate", text, steps=16)
    np.testing.assert_allclose(last.state["joint_position"], franka.HOME_RAD, atol=1e-6)


REQUESTS = {
    "banana_on_plate": "banana plate",
    "block_in_basket": "block basket",
    "ball_in_bucket": "ball bucket",
    "bread_and_apple_in_bowl": "apple bread bowl",
    "bread_from_box": "bread plate",
}


@pytest.mark.parametrize("name", REQUESTS)
def test_it_reads_every_shipped_wording(name):
    *targets, destination = (PROPS[word] for word in REQUESTS[name].split())
    requests = {read_request(wording.text) for wording in shipped(name).wordings}
    assert requests == {(tuple(targets), destination)}


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("bread_and_apple_in_bowl", MODES["openpi"]),
        ("bread_and_apple_in_bowl", replace(MODES["groot"], rows=2)),
        ("bread_from_box", MODES["openpi"]),
        ("apple_in_pan", MODES["groot"]),
    ],
)
def test_it_does_two_objects_clutter_and_the_pan(twin, name, mode):
    assert attempt(twin, name, mode=mode, steps=400).judgement.success


@pytest.mark.parametrize("name", ["close_drawer", "fold_cloth"])
def test_it_takes_no_cloth_or_drawer_for_something_to_carry(name):
    assert read_request(f"{shipped(name).wordings[0].text} on the plate") is None


def test_an_answer_owes_nothing_to_earlier_queries(twin):
    twin.reset(scene_of(shipped("block_in_basket"), 3), DROID_JOINT_VELOCITY)
    seen = twin.observe(["scene", "wrist"])
    query, used = Query("block to basket", seen.images, seen.state), Pixel()
    attempt(twin, "ball_in_bucket", policy=used, steps=70)
    np.testing.assert_array_equal(used.act(query), Pixel().act(query))
    assert len(used.act(query)) >= 15 and np.abs(used.act(query)).max() > 0.1


@pytest.mark.parametrize("square_px", [None, 224])
def test_it_finds_lone_props_within_a_centimetre_and_a_half(twin, square_px):
    spots = {"bucket": (0.5, 0.2, 0), "ball": (0.6, -0.2, 0), "apple": (0.6, 0, 0)}
    scene = scene_of(shipped("ball_in_bucket"), 0, block=(0.4, -0.1, 0.5), **spots)
    twin.reset(scene, DROID_JOINT_VELOCITY)
    image = twin.observe(["scene"]).images["scene"]
    image = padded(image, square_px) if square_px else image
    view = View(image, rig.CAMERAS["scene"], kinematics.forward(np.zeros(7))[0])
    for name, (x, y, _) in scene.placements.items():
        found = view.find(PROPS[name]).sighting
        assert np.hypot(found.x_m - x, found.y_m - y) < 0.015
    assert view.find(PROPS["banana"]) is None
