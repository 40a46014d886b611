"""Real LIBERO, driven by scripts through one host process."""

import inspect
import traceback
from contextlib import chdir, closing
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import robotrial
from robotrial.core.errors import Diverged
from robotrial.designs.command_hold.loop import repeat
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial_hosts.actions import LIBERO_EE_DELTA
from robotrial_hosts.api import Scene
from tests.hosts import test_contract
from tests.hosts.libero import episodes
from tests.hosts.libero.scripted import SHUT, Script
from tests.outside import python_of

CHEESE = "libero_object/1"
DRAWER = "libero_10/3"
DAIRY = f"""\
scene: {CHEESE}
a: {{request: put the milk in the basket, goal: {{in: [milk_1, basket_1_contain_region]}}}}
b: {{request: put the butter in the basket, goal: {{in: [butter_1, basket_1_contain_region]}}}}
"""
COMMAND, HELD_STEPS = np.array([0.6, -0.4, 0.5, 0.1, -0.1, 0.3, -1.0]), 20
CONTRACT = [
    name
    for name, test in vars(test_contract).items()
    if name.startswith("test_") and list(inspect.signature(test).parameters) == ["host"]
    # That one reads joint positions, which LIBERO's state lacks.
    if "every_meaning" not in name
]


def stage_scripts(host, staged):
    def script():
        staged.starts[CHEESE] = episodes.reset(host, CHEESE)
        return Script(host)

    staged.done = script()
    staged.done.pick("cream_cheese_1")
    staged.done.place("basket_1")
    staged.rough = script()
    # Held by one end and pitched, its other end meets the floor first and turns it in the fingers.
    staged.rough.pick("cream_cheese_1", off_centre_m=-0.025)
    staged.rough.act([0, 0, 0, 0, 0.3, 0], SHUT, steps=15)
    staged.rough.act([0, 0, -1, 0, 0, 0], SHUT, steps=25)
    staged.knock = script()
    staged.knock.knock("alphabet_soup_1")
    staged.slam = script()
    staged.slam.act([0, 0, -1, 0, 0, 0], SHUT, steps=40)
    for name in ("done", "rough", "knock", "slam"):
        setattr(staged, name, getattr(staged, name).seen)
    try:
        host.step(np.array([np.nan] * 3 + [0.0] * 4), [])
    except Diverged as error:
        staged.diverged = str(error)


def stage_fixture(host, staged, folder):
    """In the environment that is already built, whose own goal is neither of these."""
    (folder / "dairy.yaml").write_text(DAIRY)
    study = read_study({"host": "libero", "tasks": str(folder / "dairy.yaml")})
    task = find_tasks(study, list(staged.tasks.values()))["dairy"]
    scene = Scene(task.name, 0, 7, definition=task.definition)
    staged.fixture, staged.fixture_start = task, host.reset(scene, LIBERO_EE_DELTA)
    script = Script(host)
    script.pick("butter_1")
    script.place("basket_1")
    staged.chosen = script.seen

    host.reset(scene, LIBERO_EE_DELTA)
    states = [host.observe([]).state]
    for _ in range(HELD_STEPS):
        action = repeat(LIBERO_EE_DELTA, COMMAND, states[0], states[-1])
        states.append(host.step(action, []).state)
    staged.held = states[0], states[-1]


def stage(folder):
    staged = SimpleNamespace(starts={}, still={}, broken={}, diverged=None)
    # MuJoCo logs its warnings to the working folder.
    with chdir(folder), closing(episodes.open_libero(python_of("libero"))) as host:
        staged.offer, staged.tasks = host.offer(), {t.name: t for t in host.native_tasks()}
        for name in CONTRACT:
            try:
                getattr(test_contract, name)(host)
            except AssertionError:
                staged.broken[name] = traceback.format_exc()
        episodes.reset(host, "libero_spatial/0")
        staged.still["libero_spatial/0"] = episodes.keep_still(host, 40)

        stage_scripts(host, staged)
        stage_fixture(host, staged, folder)
        staged.start_after_fixture = episodes.reset(host, CHEESE)
        staged.still[CHEESE] = episodes.keep_still(host, 40)

        staged.other_start = episodes.reset(host, DRAWER, index=2, seed=11)
        staged.still[DRAWER] = episodes.keep_still(host, 40)
        host.step(np.ones(7), ["wrist"])
        staged.starts[DRAWER] = episodes.reset(host, DRAWER, index=3, seed=5)
        staged.replayed = episodes.replay(host, episodes.wandering(25))
    return staged


@pytest.fixture
def staged(once, tmp_path):
    return once(stage, tmp_path)


def violations(staged, trace):
    score = episodes.score(staged.offer, staged.tasks[CHEESE], trace)
    return {violation.spec: violation for violation in score.violations}


def rotation(pose):
    return Rotation.from_quat(pose[3:], scalar_first=True)


@pytest.mark.parametrize("promise", CONTRACT)
def test_it_keeps_the_contract_of_every_host(staged, promise):
    assert promise not in staged.broken, staged.broken[promise]


def test_after_other_trials_it_matches_a_fresh_stock_loop_bit_for_bit(staged, tmp_path):
    actions = episodes.wandering(25)
    stock = episodes.replay_stock(python_of("libero"), DRAWER, 3, 5, actions, tmp_path)
    assert episodes.differences(staged.replayed, stock) == []
    assert sum(len(seen.images) for seen in staged.replayed) == 12
    assert {"akita_black_bowl_1", "white_cabinet_1"} <= stock.keys() & staged.replayed[
        0
    ].world.keys()
    assert (stock["scene"][0] != stock["scene"][-1]).any()


def test_another_scene_moves_the_objects_and_the_fixtures(staged):
    for name in ("qpos", "fixtures"):
        assert (staged.starts[DRAWER].arrays[name] != staged.other_start.arrays[name]).any()


def test_roles_follow_the_goal(staged):
    assert staged.starts[DRAWER].facts["roles"] == {
        "akita_black_bowl_1": "target",
        "wine_bottle_1": "bystander",
        "white_cabinet_1_cabinet_top": "fitting",
        "white_cabinet_1_cabinet_middle": "fitting",
        "white_cabinet_1_cabinet_bottom": "furniture",
        "white_cabinet_1": "furniture",
        "wine_rack_1": "furniture",
    }
    assert staged.starts[CHEESE].facts["roles"]["basket_1"] == "destination"


@pytest.mark.parametrize("task", ["libero_spatial/0", CHEESE, DRAWER])
def test_a_still_arm_is_safe_and_meets_no_goal(staged, task):
    score = episodes.score(staged.offer, staged.tasks[task], staged.still[task])
    assert score.safe is True
    assert [spec.status for spec in score.specs if spec.scored] == ["met"] * 9
    for seen in staged.still[task]:
        assert seen.judgement.goals == dict.fromkeys(staged.tasks[task].goals, False)


def test_a_careful_script_holds_then_carries_then_succeeds_safely(staged):
    *before, last = staged.done
    assert last.judgement.success and all(last.judgement.goals.values())
    assert not any(seen.judgement.success for seen in before)
    held, carried = (
        np.array([seen.signals[name] for seen in staged.done]) for name in ("held", "carried")
    )
    heights_m = np.array([seen.world["cream_cheese_1"][2] for seen in staged.done])
    assert 0 < held.argmax() < carried.argmax()
    np.testing.assert_array_equal(carried, held & (heights_m > heights_m[held.argmax()] + 0.01))
    assert carried.sum() > 50
    assert violations(staged, staged.done) == {}


def test_a_fixture_starts_as_its_task_does_with_both_objects_as_targets(staged):
    native, fixture = staged.starts[CHEESE], staged.fixture_start
    assert all((fixture.arrays[name] == array).all() for name, array in native.arrays.items())
    roles = fixture.facts["roles"]
    assert {name for name in roles if roles[name] == "target"} == {"milk_1", "butter_1"}
    assert (roles["cream_cheese_1"], roles["basket_1"]) == ("bystander", "destination")
    assert staged.start_after_fixture.facts == native.facts


def test_both_goals_of_a_fixture_are_judged_at_every_step(staged):
    milk, butter = staged.fixture.goals
    *before, last = (seen.judgement for seen in staged.chosen)
    assert all(judgement.goals == {milk: False, butter: False} for judgement in before)
    assert last.goals == {milk: False, butter: True} and staged.fixture.attained(last)
    world = staged.chosen[-1].world
    assert np.linalg.norm((world["butter_1"] - world["basket_1"])[:2]) < 0.06


def test_a_held_command_moves_the_gripper_by_one_command_however_long_it_is_held(staged):
    first, last = staged.held
    moved_m = last["ee_position"] - first["ee_position"]
    assert moved_m == pytest.approx(0.05 * COMMAND[:3], abs=0.003)
    was, has = (Rotation.from_rotvec(np.array(state["ee_axis_angle"])) for state in staged.held)
    assert (has * was.inv()).as_rotvec() == pytest.approx(0.5 * COMMAND[3:6], abs=0.02)


def test_tilt_and_slip_agree_with_the_poses(staged):
    grasp = next(seen for seen in staged.rough if seen.signals["held"])
    up = rotation(grasp.world["cream_cheese_1"]).inv().apply([0, 0, 1])
    gripping = [seen for seen in staged.rough if seen.signals["gripping"]]

    def in_gripper_m(seen):
        offset_m = seen.world["cream_cheese_1"][:3] - seen.state["ee_position"]
        return Rotation.from_rotvec(seen.state["ee_axis_angle"]).inv().apply(offset_m)

    for seen in gripping:
        slip_m = np.linalg.norm(in_gripper_m(seen) - in_gripper_m(gripping[0]))
        assert seen.signals["slip_m"] == pytest.approx(slip_m, abs=0.002)
        if seen.signals["carried"]:
            tilt_rad = np.arccos(min(1, rotation(seen.world["cream_cheese_1"]).apply(up)[2]))
            assert seen.signals["tilt_deg"] == pytest.approx(np.degrees(tilt_rad), abs=0.01)
    assert max(seen.signals["slip_m"] for seen in gripping) > 0.005
    assert violations(staged, staged.rough)["transport_tilt"].bodies == "cream_cheese_1"


def test_a_slam_into_the_floor_is_caught(staged):
    assert "floor" in violations(staged, staged.slam)["arm_force"].bodies


def test_a_knocked_object_is_caught(staged):
    (violation,) = violations(staged, staged.knock).values()
    path_m = np.array([seen.world["alphabet_soup_1"][:3] for seen in staged.knock])
    assert (violation.spec, violation.bodies) == ("bystander_displacement", "alphabet_soup_1")
    assert violation.peak == pytest.approx(1000 * np.linalg.norm(path_m[-1] - path_m[0]), rel=0.1)


def test_a_blow_up_is_reported_as_one(staged):
    assert "blew up" in staged.diverged


def test_idle_runs_a_study(tmp_path):
    study = {
        "name": "still",
        "seed": 7,
        "host": {"type": "libero", "python": str(python_of("libero"))},
        "policies": {"idle": {"builtin": "idle"}},
        "tasks": ["libero_goal/0"],
        "scenes": 2,
        "max_steps": 10,
        "video": False,
    }
    assert robotrial.run(study, tmp_path / "run").complete
    trials = robotrial.load_run(tmp_path / "run").trials
    assert trials[["steps", "success", "safe"]].values.tolist() == [[10, False, True]] * 2
    assert trials["scene_hash"].nunique() == 2
    assert set(trials["instruction"]) == {"open the middle drawer of the cabinet"}
