"""Each tool on the twin, judged by the simulator's own state."""

import re

import numpy as np
import pytest

from robotrial.programs import tools
from robotrial.twin import rig
from robotrial_hosts import franka
from tests.manual import text_of
from tests.programs.bench import SOLVED, example, play
from tests.twin.conftest import twin
from tests.twin.episodes import safety_of, shipped

__all__ = ["twin"]

ASIDE = {
    "plate": (0.8, 0.45, 0),
    "banana": (0.8, -0.45, 0),
    "apple": (0.88, 0.2, 0),
    "block": (0.88, -0.2, 0),
}


def hand(twin):
    """The point between the fingers, and the flange's axes as columns."""
    flange = twin.simulation.data.body(twin.simulation.bodies.hand)
    axes = flange.xmat.reshape(3, 3)
    return flange.xpos + rig.PINCH_M * axes[:, 2], axes


def sticky(simulation):
    """The twin's joints have no friction, and a real arm's have."""
    simulation.model.dof_frictionloss[:7] = (1, 1, 1, 1, 0.4, 0.4, 0.4)


@pytest.mark.parametrize("task", SOLVED)
def test_the_examples_solve_their_tasks_safely_from_pixels(twin, task):
    """On some scenes rounding decides how the cloth falls, so processors disagree about them."""
    scenes, least = (6, 5) if task == "fold_cloth" else (1, 1)
    successes = 0
    for seed in range(scenes):
        played = play(twin, example(task), task, seed, eyes="pixel")
        assert played.error is None and not played.clipped
        assert safety_of(twin, shipped(task), played.seen).safe
        successes += played.success
    assert successes >= least


def test_the_example_leaves_no_roll_at_the_crease(twin):
    """On this scene, a corner that is laid further leaves one."""
    assert play(twin, example("fold_cloth"), "fold_cloth", seed=3).success


def test_a_pose_means_what_the_reference_says(twin):
    played = play(twin, "move_to([0.5, 0.1, 0.3, 1.5708, 0.5])\nmove_by([0, -0.2, 0])", **ASIDE)
    point_m, axes = hand(twin)
    np.testing.assert_allclose(point_m, (0.5, -0.1, 0.3), atol=0.002)
    np.testing.assert_allclose(axes[:, 2], (0, np.sin(0.5), -np.cos(0.5)), atol=0.01)
    np.testing.assert_allclose(played.results[-1], (0.5, -0.1, 0.3, 1.5708, 0.5, 0), atol=0.01)


def test_the_wrist_the_gripper_and_the_way_home(twin):
    source = (
        "turn_wrist(0.7)\nset_gripper(0.03)\nget_gripper_width()\ncheck_grasp()\n"
        "follow([[0.5, 0.1, 0.2], [0.5, -0.1, 0.1]], 0.3)\ngo_home()\nget_joints()"
    )
    played = play(twin, source, **ASIDE)
    turned, _, width_m, grasped, followed, _, joints_rad = played.results
    assert turned[3] == pytest.approx(0.7, abs=0.01)
    assert width_m == pytest.approx(0.03, abs=0.002) and grasped is False
    np.testing.assert_allclose(followed[:3], (0.5, -0.1, 0.1), atol=0.002)
    np.testing.assert_allclose(joints_rad, twin.simulation.joints_rad, atol=1e-4)
    np.testing.assert_allclose(joints_rad, franka.HOME_RAD, atol=0.01)
    assert twin.simulation.gripper == pytest.approx(1 - 0.03 / 0.085, abs=0.03)


@pytest.mark.parametrize(("prepare", "most_n"), [(None, 30), (sticky, 60)])
def test_the_fastest_dive_and_slide_do_not_strike_the_table(twin, prepare, most_n):
    """Friction takes the arm some millimetres off its plan, so the fingers brush the table."""
    source = "move_to([0.6, 0.1, 0.016], 0.3)\nmove_by([-0.1, -0.1, 0], 0.3)"
    played = play(twin, source, prepare=prepare, **ASIDE)
    steps_m = np.linalg.norm(np.diff(played.signal("ee_position_m"), axis=0), axis=1)
    assert played.error is None and played.signal("arm_force_n").max() < most_n
    assert 0.25 < steps_m.max() * franka.RATE_HZ < 0.35


@pytest.mark.parametrize("prepare", [None, sticky])
def test_contact_is_felt_on_an_object_and_not_in_the_air(twin, prepare):
    source = (
        "set_gripper(0)\nmove_to([0.5, 0, 0.12], 0.3)\nmove_until_contact([0, 0, -0.04])\n"
        "move_until_contact([0, 0, -0.5])"
    )
    played = play(twin, source, prepare=prepare, **ASIDE | {"block": (0.5, 0, 0)})
    assert played.results[-2:] == [False, True]
    assert hand(twin)[0][2] == pytest.approx(0.042 + rig.FINGERTIP_M, abs=0.004)
    assert played.signal("arm_force_n")[-1] < 30


def test_a_blocked_arm_stops_pressing_and_fails(twin):
    source = "set_gripper(0)\nmove_to([0.5, 0.1, 0.05], 0.3)\nmove_by([0, 0.3, 0])"
    played = play(twin, source, "close_drawer", drawer=(0.5, 0.3, 0))
    assert "something blocked the arm" in played.error
    assert hand(twin)[0][1] < 0.21


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("move_to([0.5, 0, 0])", "in the table; z must be at least 0.01"),
        ("move_to([0.5, 0, 0.03, 0, 1.5])", "in the table"),
        ("move_to([0.85, 0.55, 0.3])", "out of reach"),
        ("move_to([-0.4, 0.3, 0.3])", "outside the workspace"),
        ("move_to([0.12, 0, 0.3])", "of the robot's base"),
        ("move_to([50, 0, 30])", "positions are in metres"),
        ("move_to([0.5, 0, 0.3, 90])", "angles are in radians"),
        ("move_to([0.5, 0, 0.3, 0, 0, 3.14])", "points down when both are 0"),
        ("move_to([0.5, 0, float('nan')])", "finite"),
        ("move_to([0.5, 0, 0.3], speed=2)", "less than or equal to 0.3"),
        ("move_to(0.5, 0, 0.3)", "call it as move_to(pose, speed=0.15)"),
        ("follow([[0.5, 0, 0.3], [0.5, 0, -0.1]])", "in the table"),
        ("follow([[0.5, 0.3, 0.3], [0.5, -0.3, 0.3]] * 50)", "too long"),
        ("turn_wrist(3)", "joint 7 would leave its range"),
        ("set_gripper(True)", "valid number"),
        ("set_gripper(40)", "less than or equal to 0.1"),
    ],
)
def test_a_bad_motion_is_refused_before_the_first_step(twin, call, message):
    played = play(twin, call, **ASIDE)
    assert message in played.error and message in played.calls[0].error
    assert len(played.seen) == 1


def test_the_model_and_the_manual_are_told_of_every_tool():
    manual = text_of("reference/programs.md")
    assert set(re.findall(r"^- \*\*`(\w+)\(", manual, re.M)) >= set(tools.TOOLS)
    assert re.findall(r"^(\w+)\(.*\)\n    \S", tools.reference(), re.M) == list(tools.TOOLS)
