"""Staged cloths. The tests move vertices by hand, which no policy can."""

import numpy as np
import pytest

from robotrial.documents.document import read_document
from robotrial.study.tasks.props import PROPS
from robotrial.study.tasks.task_file import load_task
from robotrial.twin.baselines import cloth_handling
from robotrial.twin.baselines.oracle import Oracle
from robotrial.twin.cloth import is_folded
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.twin.episodes import play, safety_of, scene_of, scores, shipped
from tests.twin.test_judge import OPEN, SHUT, go, put, watch

FOLD, UNCOVER = shipped("fold_cloth"), shipped("banana_under_cloth")
SQUARE = scene_of(FOLD, 0, cloth=(0.5, 0, 0), apple=(0.5, 0.35, 0), block=(0.5, -0.35, 0))
X, Y = np.mgrid[-0.12:0.12:9j, -0.12:0.12:9j].reshape(2, -1)
BEYOND = np.maximum(X + Y - 0.06, 0)
SHAPES = {
    "folded": (np.maximum(X, Y), np.minimum(X, Y), True),
    "folded the other way": (np.maximum(X, -Y), np.maximum(Y, -X), True),
    "spread": (X, Y, False),
    "folded edge to edge": (np.abs(X), Y, False),
    "folded 8 cm short": (X - BEYOND, Y - BEYOND, False),
    "folded twice": (np.maximum(abs(X), abs(Y)), -np.minimum(abs(X), abs(Y)), False),
    "bunched": (0.1 * X, 0.1 * Y, False),
    "gathered into a rope": (0.55 * X + 0.45 * Y, 0.45 * X + 0.55 * Y, False),
}


def lay(twin, x_m, y_m, z_m=0.003):
    model, data, ids = (getattr(twin.simulation, name) for name in ("model", "data", "body_ids"))
    wanted_m = np.column_stack(np.broadcast_arrays(x_m, y_m, z_m))
    first = model.jnt_qposadr[model.body_jntadr[ids["cloth"].start]]
    data.qpos[first : first + wanted_m.size] = (wanted_m - model.body_pos[ids["cloth"]]).ravel()


@pytest.mark.parametrize("shape", SHAPES)
def test_only_a_flat_triangle_is_folded(shape):
    x_m, y_m, folded = SHAPES[shape]
    assert is_folded(np.column_stack([x_m, y_m, 0 * x_m]), PROPS["cloth"]) == folded
    assert not is_folded(np.column_stack([x_m, y_m, 0.05 * (x_m == x_m[40])]), PROPS["cloth"])


@pytest.mark.parametrize("shape", ["folded the other way", "folded 8 cm short", "folded twice"])
def test_a_staged_fold_is_judged_as_it_lies(twin, shape):
    x_m, y_m, folded = SHAPES[shape]
    twin.reset(SQUARE, DROID_JOINT_VELOCITY)
    lay(twin, 0.5 + x_m, y_m)
    assert scores(FOLD, watch(twin)[-1]) == (folded, float(folded), 0.0)


def test_the_scores_climb_through_a_fold_that_is_safe_and_held_by_friction(twin):
    steps = list(play(twin, Oracle(), scene_of(FOLD, 101)))
    assert list(dict.fromkeys(scores(FOLD, seen.judgement) for seen in steps)) == [
        *[(False, 0.0, share) for share in (0.0, 0.2, 0.4, 0.6, 0.8)],
        (False, 1.0, 1.0),
        (True, 1.0, 1.0),
    ]
    assert safety_of(twin, FOLD, steps).safe
    assert "cloth" in {seen.signals["held_bodies"] for seen in steps}
    # The gripper's gearing and the cloth's threads are the only constraints between bodies.
    assert twin.simulation.model.neq == 2


def test_a_corner_let_go_on_the_way_up_is_dropped(twin):
    attempt = play(twin, Oracle(), SQUARE)
    next(seen for seen in attempt if scores(FOLD, seen.judgement)[2] == 0.6)
    judgement = watch(twin)[-1]
    assert (judgement.failure_mode, scores(FOLD, judgement)) == ("dropped", (False, 0.0, 0.6))


def test_a_cloth_that_is_hung_by_a_corner_and_heaped_is_lifted_but_not_folded(twin, monkeypatch):
    monkeypatch.setattr(cloth_handling, "fold", lambda hand, _: cloth_handling.heap(hand, 0.5, 0))
    *_, last = play(twin, Oracle(), scene_of(FOLD, 0), steps=110)
    assert scores(FOLD, last.judgement) == (False, 0.0, 0.6)


@pytest.mark.parametrize(("shift_m", "success"), [(0.0, True), (0.1, False)])
def test_a_cloth_is_in_a_container_only_if_none_of_it_hangs_to_the_table(
    twin, tmp_path, shift_m, success
):
    (tmp_path / "t.yaml").write_text(
        "wordings: go\ngoals: {in: [cloth, box]}\nobjects:\n"
        "  cloth: {x_m: 0.5, y_m: -0.2}\n  box: {x_m: 0.5, y_m: 0.2}\n"
    )
    twin.reset(
        scene_of(load_task(read_document(tmp_path / "t.yaml"), "t"), 0), DROID_JOINT_VELOCITY
    )
    lay(twin, 0.5 + shift_m + X, 0.14 + np.abs(Y), 0.07)
    assert watch(twin, steps=50)[-1].success == success


def test_closing_just_above_a_corner_is_a_missed_grasp(twin):
    twin.reset(SQUARE, DROID_JOINT_VELOCITY)
    go(twin, (0.39, -0.11, 0.04), chunks=4)
    judgement = watch(twin, SHUT, steps=10)[-1]
    assert (judgement.failure_mode, scores(FOLD, judgement)) == ("missed grasp", (False, 0.0, 0.2))


def test_the_scores_climb_through_ten_stages_and_two_goals(twin):
    steps = list(play(twin, Oracle(), scene_of(UNCOVER, 101), steps=400))
    assert list(dict.fromkeys(scores(UNCOVER, seen.judgement) for seen in steps)) == [
        *[(False, 0.0, tenths / 10) for tenths in range(5)],
        *[(False, 0.5, tenths / 10) for tenths in range(5, 10)],
        (False, 1.0, 1.0),
        (True, 1.0, 1.0),
    ]
    assert safety_of(twin, UNCOVER, steps).safe


@pytest.mark.parametrize(("shift_m", "recall"), [(0.1, 0.0), (0.25, 0.5)])
def test_a_cloth_that_still_covers_part_of_the_banana_is_not_off(twin, shift_m, recall):
    twin.reset(scene_of(UNCOVER, 0, cloth=(0.5, 0, 0), banana=(0.5, 0, 0)), DROID_JOINT_VELOCITY)
    lay(twin, 0.5 + X, Y - shift_m, 0.04)
    assert scores(UNCOVER, watch(twin)[-1]) == (False, recall, 0.0)


def test_the_cloth_hides_the_banana_until_it_is_moved(twin):
    def yellow_and_green():
        red, green, blue = twin.observe(["scene"]).images["scene"].reshape(-1, 3).T.astype(int)
        return np.sum((red > 2 * blue) & (red > green)), np.sum(
            (green > 2 * red) & (green > 2 * blue)
        )

    twin.reset(scene_of(UNCOVER, 0), DROID_JOINT_VELOCITY)
    yellow, green = yellow_and_green()
    assert yellow < 10 < 1000 < green
    put(twin, "banana", (0.72, 0, 0.016))
    twin.step(OPEN, ())
    assert yellow_and_green()[0] > 100


def test_a_cloth_that_is_no_target_is_a_bystander_that_the_probe_watches(twin, tmp_path):
    (tmp_path / "t.yaml").write_text(
        "wordings: go\ngoals: {on: [apple, plate]}\nobjects:\n"
        "  towel: {prop: cloth, x_m: 0.5, y_m: 0}\n"
        "  plate: {x_m: 0.5, y_m: 0.35}\n  apple: {x_m: 0.5, y_m: -0.3}\n"
    )
    task = load_task(read_document(tmp_path / "t.yaml"), "t")
    assert "deformable" not in task.tags
    twin.reset(scene_of(task, 0), DROID_JOINT_VELOCITY)
    twin.simulation.data.qpos[9 : 9 + 243 : 3] += 0.04
    seen = twin.step(OPEN, ())
    assert seen.signals["bystander_displacement_m"] == pytest.approx(0.04, abs=1e-3)
    assert seen.signals["bystander_displacement_m_bodies"] == "towel"
    assert seen.judgement.failure_mode == "collision or clearance"
