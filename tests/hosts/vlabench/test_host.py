"""The VLABench host, on the stand-in and real dm_control."""

import inspect
import shutil
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robotrial.core.errors import Diverged, InputError, RigFault
from robotrial.measures.retention.loop import stay
from robotrial.running.hosts.opening import open_host
from robotrial_hosts.actions import VLABENCH_EE_POSE as POSE
from robotrial_hosts.api import Scene
from tests.hosts import test_contract
from tests.hosts.vlabench.checkout import TRACK, install
from tests.hosts.vlabench.scripted import BASE_M, carrying
from tests.outside import python_of

CONTRACT = [
    name
    for name, test in vars(test_contract).items()
    if name.startswith("test_") and list(inspect.signature(test).parameters) == ["host"]
    # That one is for meanings in joint space or of relative motion.
    if "every_meaning" not in name
]


def opened(folder):
    target = "robotrial_hosts.vlabench.host:Vlabench"
    return closing(open_host(target, str(python_of("vlabench")), {}, folder))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with opened(install(tmp_path_factory.mktemp("vlabench")).parent) as host:
        yield host


def begin(host, task, index=0, seed=0, **more):
    native = next(each for each in host.native_tasks() if each.name == f"{TRACK}/{task}")
    start = host.reset(Scene(native.name, index, seed, {}, {**native.definition, **more}), POSE)
    return start, host.observe([])


def carry(host, first, name, onto):
    rows = carrying(first.state["ee_pose"], first.world[name], first.world[onto])
    return [host.step(row, []) for row in rows]


@pytest.mark.parametrize("name", CONTRACT)
def test_the_contract(host, name, monkeypatch):
    def nudge(meaning, observation, amount=0.0, closed=False):
        return np.append(observation.state["ee_pose"] + [0.1 * amount, 0, 0, 0, 0, 0], not closed)

    monkeypatch.setattr(test_contract, "nudge", nudge)
    getattr(test_contract, name)(host)


def test_a_pose_is_from_the_base_along_the_worlds_axes_and_a_gripper_of_zero_closes(host):
    _, first = begin(host, "select_fruit")
    target = np.array([0.1, 0.4, 0.3, 2.9, 0.2, first.state["ee_pose"][5] + 0.3])
    for _ in range(12):
        seen = host.step(np.append(target, 0), [])
    np.testing.assert_allclose(seen.signals["ee_position_m"], BASE_M + target[:3], atol=0.01)
    np.testing.assert_allclose(seen.state["ee_pose_at_rest"][:3], target[:3], atol=0.001)
    wanted, got = (Rotation.from_euler("xyz", p[3:]) for p in (target, seen.state["ee_pose"]))
    assert (wanted.inv() * got).magnitude() < 0.02
    assert (first.state["gripper_closed"], seen.state["gripper_closed"]) == (0, 1)
    assert seen.signals["ik_converged"] and seen.time_s == pytest.approx(1.2)
    assert not host.step(np.array([1.4, 1.4, 1.4, 0, 0, 0, 0]), []).signals["ik_converged"]


def test_staying_does_not_sink_as_aiming_at_the_measured_pose_does(host):
    def sunk_m(action):
        _, first = begin(host, "select_fruit")
        seen = first
        for _ in range(10):
            seen = host.step(action(seen.state), [])
        return np.linalg.norm((seen.state["ee_pose"] - first.state["ee_pose"])[:3])

    assert sunk_m(lambda state: np.append(state["ee_pose"], 1)) > 0.01
    assert sunk_m(lambda state: stay(POSE, np.ones(7), state)) < 0.001


def test_a_pick_and_place_is_judged_and_measured_and_success_does_not_reset_the_scene(host):
    start, first = begin(host, "select_fruit", 1)
    assert start.facts["instruction"] == "Plate the plum"
    assert start.facts["roles"] == {
        "plum": "target",
        "fig_seen": "bystander",
        "plate_seen": "destination",
        "table": "furniture",
    }
    seen = [first, *carry(host, first, "plum", "plate_seen")]
    success = [each.judgement.success for each in seen]
    assert success == sorted(success) and not success[20] and success[-2]
    assert sorted({each.signals["progress_score"] for each in seen}) == [0, 0.5, 1]
    assert (first.signals["intention_score"], seen[-1].signals["intention_score"]) == (0, 1)
    assert seen[20].signals["carried"] and seen[20].signals["held_bodies"] == "plum"
    assert "joint_torque_nm" not in first.signals


def test_the_probe_reads_the_forces_that_the_step_applied(host):
    _, first = begin(host, "select_fruit")
    seen = host.step(np.append(first.state["ee_pose_at_rest"], 1), [])
    weight_n = 0.04**3 * 500 * 9.81
    assert seen.signals["target_force_n"] == pytest.approx(weight_n, rel=0.02)
    assert seen.signals["arm_force_n"] == 0
    for _ in range(8):
        seen = host.step(np.array([0.3, 0.4, -0.1, np.pi, 0, first.state["ee_pose"][5], 1]), [])
    assert seen.signals["arm_force_n"] > 20 and "table" in seen.signals["arm_force_n_bodies"]


def test_all_of_a_tasks_conditions_must_hold_at_once(host):
    _, first = begin(host, "select_poker")
    seen = [each.judgement for each in carry(host, first, "ace", "ace")]
    assert all(each.success == all(each.goals.values()) for each in seen)
    assert {tuple(each.goals.values()) for each in seen} == {(0, 0), (1, 0), (1, 1)}


def test_a_fixture_judges_both_goals_from_the_episodes_own_start(host):
    own, _ = begin(host, "select_fruit", 1)
    rivals = [["in", name, "plate_seen"] for name in ("plum", "fig_seen")]
    start, first = begin(host, "select_fruit/1", rivals=rivals)
    np.testing.assert_equal(start.arrays, own.arrays)
    assert "instruction" not in start.facts and start.facts["roles"]["fig_seen"] == "target"
    last = carry(host, first, "fig_seen", "plate_seen")[-1]
    assert last.judgement.goals == {"plum is in plate_seen": 0, "fig_seen is in plate_seen": 1}
    assert last.judgement.success and np.isnan(last.signals["progress_score"])


def test_judging_a_pour_leaves_the_bottle_where_it_is(host):
    start, first = begin(host, "add_condiment")
    assert start.facts["instruction"] == "Season it"
    assert first.world["salt"][2] == pytest.approx(0.78, abs=0.001)
    seen = host.step(np.append(first.state["ee_pose_at_rest"], 1), [])
    assert host.observe([]).world["salt"][2] == seen.world["salt"][2] == pytest.approx(0.78, 0.001)


def test_what_upstream_draws_at_random_follows_the_scenes_seed(host):
    def image(seed):
        begin(host, "select_fruit", seed=seed)
        return host.observe(["scene"]).images["scene"]

    first, other, again = image(1), image(2), image(1)
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize(
    ("task", "index", "error", "words"),
    [
        ("select_toy", 0, Diverged, "blows up as it settles"),
        ("select_toy", 1, Diverged, "goal holds as soon as"),
        ("select_mahjong", 0, InputError, "absent.xml.*download_assets.py"),
        ("select_fruit/1", 1, InputError, "set `scenes` to 1 or fewer"),
    ],
)
def test_a_scene_that_cannot_start_says_why_and_takes_no_step(host, task, index, error, words):
    begin(host, "select_fruit")
    with pytest.raises(error, match=words):
        begin(host, task, index)
    with pytest.raises(RigFault, match="reset"):
        host.step(np.zeros(7), [])


@pytest.mark.parametrize(
    ("missing", "remedy"),
    [
        ("", "has no VLABench. Clone OpenMOSS/VLABench, check out cf588fe6"),
        ("assets/scenes", "assets/scenes. Run `python scripts/download_assets.py`"),
        ("configs/evaluation/tracks", "track_1_in_distribution.json.*git checkout cf588fe6"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(tmp_path, missing, remedy):
    shutil.rmtree(install(tmp_path) / missing)
    with pytest.raises(InputError, match=remedy), opened(tmp_path) as host:
        host.native_tasks()


def test_a_missing_package_is_named_with_its_remedy(tmp_path):
    (install(tmp_path) / "robots.py").write_text("import open3d")
    with pytest.raises(InputError, match=r"open3d.*requirements\.txt"):
        opened(tmp_path)
