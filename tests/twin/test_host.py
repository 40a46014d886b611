import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from robotrial.core.errors import Diverged, InputError, RigFault
from robotrial.study.tasks.predicates import PREDICATES
from robotrial.study.tasks.props import PROPS
from robotrial.twin.baselines.oracle import Oracle
from robotrial.twin.host import Twin
from robotrial.twin.judge import TESTS
from robotrial.twin.shapes import SHAPES
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY, LIBERO_EE_DELTA
from robotrial_hosts.api import Scene
from tests.twin.episodes import TASKS, play, scene_of, shipped

BARE = Scene("bare", 0, 0)
HOME = np.array(franka.HOME_RAD)
BLOCK = scene_of(shipped("block_in_basket"), 0)


def repeat(twin, action, steps):
    return [twin.step(np.array(action, dtype=float), ()) for _ in range(steps)][-1]


def test_every_word_of_the_vocabulary_has_its_physics():
    assert SHAPES.keys() == PROPS.keys() - {"cloth", "drawer"}
    assert TESTS.keys() == PREDICATES.keys()


def test_it_starts_at_droids_home_with_what_it_offers(twin):
    offer, start = twin.offer(), twin.reset(BLOCK, DROID_JOINT_VELOCITY)
    seen = twin.observe(["wrist"])
    assert {name: len(values) for name, values in seen.state.items()} == offer.state
    np.testing.assert_allclose(seen.state["joint_position"], HOME, atol=1e-6)
    x, y, z, roll, pitch, yaw = seen.state["cartesian_position"]
    # The upper arm leans back by 36 degrees, and the forearm points 18 degrees below level.
    np.testing.assert_allclose([x, y, z], [0.3597, 0, 0.4900], atol=1e-3)
    np.testing.assert_allclose([abs(roll), pitch, yaw], [np.pi, 0, 0], atol=1e-5)
    assert [(name, image.shape) for name, image in seen.images.items()] == [
        ("wrist", (180, 320, 3))
    ]
    assert offer.versions["renderer"] == "ray casting"
    assert json.loads(json.dumps(start.facts))["physics"]["mass_kg"]["block"] == 0.05
    assert start.facts["bodies"]["bystanders"] == ["apple", "banana"]


@pytest.mark.parametrize("name", TASKS)
def test_objects_start_where_they_were_placed_and_stay(twin, name):
    scene = scene_of(shipped(name), 5)
    twin.reset(scene, DROID_JOINT_VELOCITY)
    before, after = twin.observe(()), repeat(twin, [0] * 8, 30)
    assert after.time_s - before.time_s == pytest.approx(2.0)
    np.testing.assert_allclose(after.state["joint_position"], HOME, atol=1e-6)
    for item, (x, y, yaw) in scene.placements.items():
        expected = [x, y, PROPS[item].height_m / 2, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
        np.testing.assert_allclose(after.world[item], expected, atol=5e-4)
        np.testing.assert_allclose(after.world[item], before.world[item], atol=5e-5)


@pytest.mark.parametrize(("velocity", "scale"), [(0.5, 1.0), (2.0, 0.5)])
def test_a_velocity_is_a_share_of_a_fifth_of_a_radian_scaled_as_a_whole(twin, velocity, scale):
    arm = np.array([velocity, 0, 0.3, 0, 0, -0.4, 0])
    twin.reset(BARE, DROID_JOINT_POSITION)
    by_position = repeat(twin, [*(HOME + 0.2 * scale * arm), 0], 1).state["joint_position"]
    twin.reset(BARE, DROID_JOINT_VELOCITY)
    by_velocity = repeat(twin, [*arm, 0], 1).state["joint_position"]
    np.testing.assert_allclose(by_velocity, by_position, atol=1e-7)
    assert by_velocity[0] > 0.005


def test_a_position_is_reached_but_for_the_margin_of_the_range(twin):
    twin.reset(BARE, DROID_JOINT_POSITION)
    target = HOME + np.array([0.2, 0.1, 0, 0.2, 0, 0, 3.5])
    joints = repeat(twin, [*target, 0], 45).state["joint_position"]
    np.testing.assert_allclose(joints, [*target[:6], 2.8973 - 0.1], atol=1e-3)


def test_the_arm_yields_to_a_torque_as_droids_gains_say(twin):
    twin.reset(BARE, DROID_JOINT_POSITION)
    twin.simulation.data.qfrc_applied[:7] = [0.2, 0, 0, 0, 0, 0, 0]
    model, data = twin.simulation.model, twin.simulation.data
    moved = repeat(twin, [*HOME, 0], 45).state["joint_position"] - HOME
    jacobian = np.zeros((6, model.nv))
    mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], model.body("robot/hand").id)
    jacobian = jacobian[:, :7]
    spring = np.diag([40, 30, 50, 25, 35, 25, 10]) @ moved
    spring += jacobian.T @ ([400, 400, 400, 15, 15, 15] * (jacobian @ moved))
    np.testing.assert_allclose(spring, [0.2, 0, 0, 0, 0, 0, 0], atol=2e-3)


def test_the_gripper_takes_a_position_at_a_finite_speed(twin):
    twin.reset(BARE, DROID_JOINT_VELOCITY)
    closing = [repeat(twin, [0] * 7 + [1], 1).state["gripper_position"][0] for _ in range(12)]
    assert closing[3] - closing[2] == pytest.approx(150 / 15 / 85, rel=0.05)
    assert closing[-1] > 0.99
    assert repeat(twin, [0] * 7 + [0.4], 12).state["gripper_position"] == pytest.approx(
        0.4, abs=0.01
    )


def test_an_object_is_held_by_friction_alone(twin):
    attempt = play(twin, Oracle(), BLOCK)
    next(seen for seen in attempt if seen.world["block"][2] > 0.12)
    assert repeat(twin, [0] * 7 + [1], 10).world["block"][2] > 0.1
    twin.simulation.model.geom_friction[:] = 1e-4
    seen = repeat(twin, [0] * 7 + [1], 10)
    assert seen.world["block"][2] < 0.05
    assert seen.judgement.failure_mode == "dropped"


def test_an_attempt_is_bit_identical_whatever_ran_or_watched_before(twin):
    def evidence(twin):
        start = twin.reset(BLOCK, DROID_JOINT_VELOCITY)
        steps = list(play(twin, Oracle(), BLOCK, steps=60))
        images = twin.observe(["scene", "wrist"]).images
        parts = [start.arrays, images, *(s.state for s in steps), *(s.world for s in steps)]
        return [array.tobytes() for part in parts for array in part.values()]

    fresh = evidence(Twin())
    for _ in play(twin, Oracle(), scene_of(shipped("ball_in_bucket"), 1), steps=50):
        twin.observe(["wrist", "scene"])
    assert evidence(twin) == fresh


def test_different_scenes_start_differently(twin):
    starts = [twin.reset(scene_of(shipped(TASKS[0]), s), DROID_JOINT_VELOCITY) for s in range(3)]
    assert len({start.arrays["qpos"].tobytes() for start in starts}) == 3


def test_a_probe_sees_every_substep_and_the_demand_before_saturation(twin):
    twin.reset(BARE, DROID_JOINT_POSITION)
    data, samples = twin.simulation.data, []
    twin.simulation.after_substep = lambda: samples.append((data.ctrl[6], data.actuator_force[6]))
    repeat(twin, [*HOME[:6], 2.0, 0], 1)
    assert len(samples) == 32
    assert samples[0] == pytest.approx(((10 + 15) * 2.0, 12.0), abs=0.05)


@pytest.mark.parametrize("substep", [0, 31])
def test_a_blow_up_is_raised_and_leaves_no_litter(twin, tmp_path, monkeypatch, capfd, substep):
    monkeypatch.chdir(tmp_path)
    twin.reset(BLOCK, DROID_JOINT_VELOCITY)
    data, count = twin.simulation.data, iter(range(99))
    twin.simulation.after_substep = lambda: next(count) == substep and data.qvel.fill(1e30)
    with pytest.raises(Diverged):
        repeat(twin, [0] * 8, 1)
    with pytest.raises(RigFault, match="reset it first"):
        repeat(twin, [0] * 8, 1)
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    twin.reset(BLOCK, DROID_JOINT_VELOCITY)
    assert repeat(twin, [0] * 8, 1).time_s > 0


def test_a_task_without_predicates_gets_no_judgement(twin):
    unjudged = replace(BLOCK, definition=BLOCK.definition | {"goals": [], "stages": []})
    twin.reset(unjudged, DROID_JOINT_VELOCITY)
    seen = repeat(twin, [0] * 8, 1)
    assert seen.judgement is None and "block" in seen.world


def test_what_it_cannot_do_is_refused(twin):
    with pytest.raises(InputError, match="not ee_delta"):
        twin.reset(BLOCK, LIBERO_EE_DELTA)
    with pytest.raises(InputError, match="does not place basket"):
        twin.reset(replace(BLOCK, placements={}), DROID_JOINT_VELOCITY)
    twin.reset(BLOCK, DROID_JOINT_VELOCITY)
    for action in ([0] * 7, [np.nan] * 8):
        with pytest.raises(InputError, match="8 finite numbers"):
            repeat(twin, action, 1)
    with pytest.raises(InputError, match="unknown camera"):
        twin.observe(["left"])
