"""The host on real robosuite 1.5 and its PandaOmron, in the stand-in's kitchen."""

import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.recording.recording import record_script
from robotrial.running.hosts.opening import open_host
from robotrial.store.run import read_run
from robotrial_hosts.actions import ROBOCASA_EE_BASE_DELTA as MEANING
from robotrial_hosts.api import Scene
from robotrial_hosts.errors import Diverged, RigFault
from robotrial_hosts.opengl import choose_opengl
from tests.commands import robotrial, trial_rows, write_study
from tests.hosts import test_contract
from tests.outside import python_of

PICK = "atomic_seen/PickPlaceCounterToCabinet"
STOCK = Path(__file__).with_name("stock.py")
# The two left out read a joint-space state, and open a host of their own.
PROMISES = [
    name
    for name in vars(test_contract)
    if name.startswith("test_") and not name.startswith(("test_every_meaning", "test_before_a"))
]


def open_robocasa(**options):
    target = "robotrial_hosts.robocasa.host:Robocasa"
    return open_host(target, str(python_of("robosuite")), options, Path())


@pytest.fixture(scope="module")
def host(stand_in):
    with closing(open_robocasa()) as host:
        host.hold()
        with pytest.raises(RigFault, match="reset"):
            host.step(np.zeros(12), [])
        yield host


def begin(host, task=PICK, seed=3):
    return host.reset(Scene(task, 0, seed), MEANING)


def drive(host, steps, **columns):
    index = {"x": 0, "z": 2, "forward": 6, "left": 7, "torso": 9, "mode": 10, "gripper": 11}
    row = np.zeros(12)
    row[[index[name] for name in columns]] = list(columns.values())
    return [host.step(row, []) for _ in range(steps)]


def worst(seen, signal):
    peak = max((each.signals for each in seen), key=lambda signals: signals[signal])
    return peak[signal], peak[signal + "_bodies"]


@pytest.mark.parametrize("promise", PROMISES)
def test_it_keeps_the_contract_of_every_host(host, promise):
    getattr(test_contract, promise)(host)


def test_tasks_come_from_the_registry_once_each_with_its_horizon(host):
    assert [(task.name, task.max_steps, task.tags) for task in host.native_tasks()] == [
        (PICK, 3, ("carries_object",)),
        ("atomic_seen/NavigateKitchen", 12, ()),
        ("atomic_seen/OpenDrawer", 3, ("articulated_goal",)),
        ("other_atomic/CloseDrawer", 3, ()),
    ]
    assert host.offer().versions["robocasa_objects"] == "3"
    with pytest.raises(InputError, match="such as atomic_seen/OpenDrawer"):
        begin(host, "atomic_seen/OpenDraw")


def test_a_start_names_its_wording_kitchen_objects_and_roles(host):
    facts = begin(host).facts
    assert facts["instruction"] == f"Do it in kitchen {facts['layout']}." and facts["layout"] > 10
    assert facts["objects"]["obj"] == "box/obj/model.xml"
    assert facts["roles"] == {
        "obj": "target",
        "distr_counter": "bystander",
        "cab_door": "furniture",
        "drawer_box": "fitting",
    }
    still = drive(host, 3)
    np.testing.assert_allclose(still[0].world["cab_door"][:3], [0.8, 0.2, 1.8], atol=1e-6)
    weight_n = 9.81 * 1000 * 0.04**3
    assert worst(still[-1:], "target_force_n") == (
        pytest.approx(weight_n, rel=0.02),
        "obj + counter_main",
    )
    assert worst(still, "arm_force_n")[0] == 0 and not worst(still, "self_contact")[0]
    assert worst(still, "bystander_displacement_m")[0] < 0.001
    assert 1 < still[-1].signals["joint_torque_nm"].max() < 87


def test_each_column_moves_its_own_part(host):
    begin(host)
    before = host.observe([]).state
    for column, field, axis, sign in [
        ("gripper", "gripper_qpos", 0, -1),
        ("z", "ee_position", 2, 1),
        ("left", "base_position", 1, 1),
    ]:
        after = drive(host, 4, **{column: 1})[-1].state
        assert sign * (after[field] - before[field])[axis] > 0.005, column
        if column != "left":
            np.testing.assert_allclose(after["base_position"], before["base_position"], atol=1e-3)
        before = after


def test_a_base_that_runs_into_things_is_measured(host):
    begin(host)
    moved_m, what = worst(drive(host, 10, forward=-1, mode=1), "bystander_displacement_m")
    assert moved_m > 0.005 and what == "drawer_box"
    force_n, bodies = worst(drive(host, 25, forward=1, mode=1), "arm_force_n")
    assert force_n > 200 and bodies == "mobilebase0_base + counter_main"


def test_success_is_the_tasks_own_at_every_step(host):
    begin(host, "atomic_seen/NavigateKitchen")
    seen = drive(host, 8, left=1, mode=1)
    judged = [each.judgement.success for each in seen]
    assert judged == [each.state["base_position"][1] > 0.05 for each in seen]
    assert set(judged) == {False, True}


def test_an_action_that_blows_the_physics_up_is_said_to(host):
    begin(host)
    with pytest.raises(Diverged):
        drive(host, 1, x=np.nan)


def test_it_moves_and_looks_as_a_stock_loop_does_and_that_loop_can_be_recorded(
    host, tmp_path, monkeypatch
):
    rows = np.random.default_rng(0).uniform(-1, 1, (3, 12))
    rows[:, 10:] = [[0, 1], [1, 0.49], [0.49, 0.5]]
    native = np.column_stack([rows[:, :6], [1, -1, 1], rows[:, 6:10], [-1, 1, -1]])
    np.save(tmp_path / "actions.npy", native)
    cameras, start = host.offer().cameras, begin(host)
    seen = [host.observe(cameras), *(host.step(row, cameras) for row in rows)]

    monkeypatch.setenv("MUJOCO_GL", "")
    choose_opengl()
    python = str(python_of("robosuite"))
    script = [str(STOCK), PICK.partition("/")[2], "3", str(tmp_path / "actions.npy")]
    subprocess.run([python, *script, tmp_path / "plain"], check=True, capture_output=True)
    stock = np.load(tmp_path / "plain.npz")
    for ours, theirs in [("ee_position", "base_to_eef_pos"), ("base_quaternion", "base_quat")]:
        expected = stock[f"robot0_{theirs}"].astype(np.float32)
        np.testing.assert_array_equal([each.state[ours] for each in seen], expected)
    for ours, theirs in zip(
        cameras, ["agentview_left", "agentview_right", "eye_in_hand"], strict=True
    ):
        images = np.array([each.images[ours] for each in seen])
        np.testing.assert_array_equal(images, stock[f"robot0_{theirs}_image"][:, ::-1])
        assert (images[0] != images[-1]).any()

    record_script(python, [*script, str(tmp_path / "recorded")], tmp_path / "run", "mine", 20)
    np.testing.assert_equal(dict(np.load(tmp_path / "recorded.npz")), dict(stock))
    run = read_run(tmp_path / "run")
    (attempt,) = run.attempts
    assert list(run.plan.tasks) == [PICK] and attempt.start_facts()["roles"] == start.facts["roles"]
    assert attempt.opening.instruction == start.facts["instruction"]
    trace = attempt.trace()
    for signal in ("peak_force_n", "joint_torque_nm"):
        ours = [each.signals[signal] for each in seen]
        np.testing.assert_allclose(trace[f"signal.{signal}"], ours, rtol=1e-6)


def test_a_study_runs_and_a_task_without_all_its_roles_is_never_safe(stand_in, tmp_path):
    keys = {
        "host": {"type": "robocasa", "python": str(python_of("robosuite")), "split": "Target"},
        "policies": {"still": {"builtin": "idle"}},
        "tasks": ["PickPlaceCounterToCabinet", "atomic_seen/OpenDrawer", "other_atomic"],
        "scenes": 1,
        "video": False,
    }
    environment = {"PYTHONPATH": str(STOCK.parents[2] / "stand_ins" / "kitchen")}
    robotrial("run", write_study(tmp_path, keys), "--out", tmp_path / "run", env=environment)
    rows = trial_rows(tmp_path / "run")
    assert [(row["success"], row["safe"], row["steps"]) for row in rows] == [
        ("false", "true", "3"),
        ("false", "", "3"),
        ("false", "", "3"),
    ]
    facts = [attempt.start_facts() for attempt in read_run(tmp_path / "run").attempts]
    assert [row["instruction"] for row in rows] == [each["instruction"] for each in facts]
    assert all(each["layout"] <= 10 for each in facts)
    assert [each.get("roles_unknown") for each in facts] == [
        None,
        "OpenDrawer: this kitchen has no loose drawer_obj",
        "CloseDrawer: no roles are defined for it",
    ]


@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [
        ("PYTHONPATH", "", r"No module named 'robocasa'.*docs/guides/simulators\.md"),
        ("STAND_IN_ASSETS", "absent", "lack textures, .*download_kitchen_assets"),
        ("STAND_IN_RELEASED_ROBOSUITE", "1", "needs robosuite's master branch"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(stand_in, monkeypatch, variable, value, remedy):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("MUJOCO_GL", "glx")
    with pytest.raises(InputError, match=remedy):
        open_robocasa()
