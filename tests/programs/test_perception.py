"""The back ends against the twin's true poses, and DROID's calibration on the stand-in."""

import json
import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import robotrial
from robotrial.core.errors import InputError
from robotrial.core.policy import Query
from robotrial.programs import perception
from robotrial.programs.perception import ToolError
from robotrial.running.hosts.opening import open_host
from tests.outside import python_of
from tests.programs.bench import example, play
from tests.programs.pointing import Pointer
from tests.stand_ins.rig import StandInRig
from tests.twin.conftest import twin

__all__ = ["twin"]

DROID = "robotrial_hosts.droid.host:Droid"


def vlm(ask, table_m=0):
    return perception.build("vlm", {"table_m": table_m}, ask)


@pytest.fixture(params=["privileged", "pixel", "vlm"])
def eyes(request, twin):
    return vlm(Pointer(twin)) if request.param == "vlm" else request.param


def test_objects_are_found_where_they_lie(twin, eyes):
    source = "detect_objects()\ngrasp_pose('banana')\nplacement_pose('plate')"
    found, grasp, placement = play(twin, source, eyes=eyes, banana=(0.5, -0.2, 0.5)).results
    world = twin.simulation.world()
    assert sorted(each["name"] for each in found) == sorted(world)
    for each in found:
        assert math.dist(each["position"], world[each["name"]][:3]) < 0.015
    assert math.dist(grasp[:3], (0.5, -0.2, 0.02)) < 0.01 and abs(grasp[3] - 0.5) < 0.15
    assert math.dist(placement, (*world["plate"][:2], 0.016 + 0.014 + 0.02)) < 0.015


def test_a_drawers_front_is_told_from_its_back(twin, eyes):
    placed = {"drawer": (0.5, 0.2, math.pi / 2)}
    (points,) = play(twin, "keypoints('drawer')", "close_drawer", eyes=eyes, **placed).results
    assert math.dist(points["front"], (0.5, 0.07, 0.05)) < 0.02
    assert math.dist(points["back"], (0.5, 0.33, 0.05)) < 0.02


def test_the_twins_back_ends_answer_only_what_they_understand(twin):
    questions = ["bread in the box", "bread on the plate", "bread not in the box"]
    source = "\n".join(f"ask_image('Is the {each}?')" for each in questions)
    played = play(twin, source, "bread_from_box")
    assert played.results == ["yes", "no", None] and "answers only" in played.error


def test_vlm_puts_a_question_to_the_model_with_both_images(twin):
    eyes = vlm(lambda _, text, images: "**Yes.**" if "ripe" in text and len(images) == 2 else "")
    assert play(twin, "ask_image('Is it ripe?')", eyes=eyes).results == ["yes"]


def test_noisy_points_are_enough_to_pick_and_place(twin):
    assert play(twin, example("banana_on_plate"), eyes=vlm(Pointer(twin, 10, 0.2))).success


def test_two_cameras_find_the_height_of_what_is_not_on_the_table(twin):
    eyes = vlm(Pointer(twin), table_m=-0.1)
    ((found,),) = play(twin, "detect_objects('apple')", eyes=eyes, apple=(0.4, 0, 0)).results
    assert math.dist(found["position"], (0.4, 0, 0.03)) < 0.005


def test_pixel_is_refused_on_a_real_rig(twin):
    eyes = perception.build("pixel", {}, None)
    eyes.check(twin.offer())
    with pytest.raises(InputError, match="perception: vlm"):
        eyes.check(replace(twin.offer(), physical=True))


@pytest.mark.parametrize("table_m", [None, "0", math.nan, 75, True])
def test_the_tables_height_must_be_given_in_metres(table_m):
    with pytest.raises(InputError, match="table_m"):
        vlm(None, table_m)


def spot(x, y):
    return {"x": x, "y": y}


# From 1 m straight above (0.5, 0), with the image's right along -y: a thousandth is 2 mm across.
OVERHEAD = Query(
    "",
    {"scene": np.zeros((100, 200, 3), np.uint8)},
    {"scene_calibration": np.array([100, 100, 99.5, 49.5, 0.5, 0, 1, math.pi, 0, -math.pi / 2])},
)
OUTLINE = {
    "centre": spot(600, 400),
    "ends": [spot(550, 400), spot(650, 400)],
    "sides": [spot(600, 380), spot(600, 420)],
}
CARD = json.dumps({"name": "card", "height_cm": 0, "scene": OUTLINE})


@pytest.mark.parametrize("form", ["[{}]", "{}", "Found [1]:\n```JSON\n[{}]\n```\nOK", "So: [{}]."])
def test_one_camera_is_enough_however_the_reply_is_wrapped(form):
    (found,) = vlm(lambda *_: form.format(CARD)).detect(OVERHEAD, "card")
    np.testing.assert_allclose(found.position_m, (0.6, -0.2, 0), atol=1e-9)
    np.testing.assert_allclose(found.size_m, (0.2, 0.04, 0), atol=1e-9)
    assert abs(found.yaw_rad) == pytest.approx(math.pi / 2)


@pytest.mark.parametrize(
    "reply", ["", "I cannot.", CARD[:-9], CARD.replace("650", "1250"), CARD.replace("650", "NaN")]
)
def test_a_reply_without_usable_points_is_the_tools_error(reply):
    with pytest.raises(ToolError, match="did not answer with points"):
        vlm(lambda *_: reply).detect(OVERHEAD, None)


def test_droid_gives_the_left_eyes_calibration_or_vlm_is_refused(tmp_path, monkeypatch):
    pose = [0.4, 0.5, 0.4, -2.2, 0, -3]
    for name, stored in (("with", "111_left"), ("without", "111_right")):
        rig = StandInRig(tmp_path / name, python_of("py37"), (36, 64), calibration={stored: pose})
        rig.enter(monkeypatch)
        with closing(open_host(DROID, rig.host["python"], rig.options, tmp_path)) as host:
            offer = host.offer()
            assert rig.events() == [] and "wrist_calibration" not in offer.state
            if name == "without":
                with pytest.raises(InputError, match="scene camera's calibration"):
                    vlm(None).check(offer)
            else:
                vlm(None).check(offer)
                given = host.observe([]).state["scene_calibration"]
                assert given.tolist() == [520, 525, 630, 350, *pose]


class Taped(robotrial.Perception):
    table_m = 0.1

    def __init__(self, x_m):
        self._x_m = x_m

    def detect(self, query, name):
        position_m = (self._x_m, 0, math.nan if name == "ghost" else 0.13)
        return [robotrial.Detection("cup", position_m, (0.06, 0.06, 0.06))]


def test_a_users_class_needs_only_detect_and_sets_the_table(twin):
    eyes = perception.build(f"{__name__}:Taped", {"x_m": 0.45}, None)
    source = "get_table_height()\ngrasp_pose('cup')\nmove_to([0.45, 0, 0.05])"
    played = play(twin, source, eyes=eyes)
    assert played.results[:2] == [0.1, [0.45, 0, 0.13, 0, 0, 0]] and "in the table" in played.error
    with pytest.raises(ValueError, match="nan"):
        play(twin, "detect_objects('ghost')", eyes=eyes)
