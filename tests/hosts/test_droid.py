"""The DROID host, on the stand-in package under Python 3.7."""

import time
from contextlib import ExitStack, closing
from threading import Event

import numpy as np
import psutil
import pytest

from robotrial.core.errors import InputError, RigFault, SafetyStop, UnexplainedStop
from robotrial.running.hosts.opening import open_host
from robotrial_hosts import franka, pacing
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY
from robotrial_hosts.api import Scene
from robotrial_hosts.droid import arm
from robotrial_hosts.droid.host import Droid
from robotrial_hosts.own_thread import Overdue, OwnThread
from tests.outside import python_of
from tests.stand_ins.rig import StandInRig

TARGET = "robotrial_hosts.droid.host:Droid"
SCENE = Scene("any", 0, 0)
TURN = np.array([0.5, 0, 0, 0, 0, 0, 0, 1.0])
MOTIONS = ("launch", "reset", "command", "controller_restart")


@pytest.fixture
def connect(tmp_path, monkeypatch):
    with ExitStack() as stack:

        def connect_(options=(), reset=True, **settings):
            rig = StandInRig(tmp_path / "rig", python_of("py37"), (36, 64), **settings)
            rig.enter(monkeypatch)
            host = open_host(TARGET, rig.host["python"], {**rig.options, **dict(options)}, tmp_path)
            stack.enter_context(closing(host))
            if reset:
                host.reset(SCENE, DROID_JOINT_VELOCITY)
            return rig, host

        yield connect_


def motions(rig):
    return [event["event"] for event in rig.events(*MOTIONS)]


def test_nothing_but_a_reset_or_a_step_moves_the_arm(connect):
    rig, host = connect(reset=False)
    assert host.offer().versions == {"droid": "1.3 (stand-in)", "arm": "panda"}
    host.hold()
    assert rig.events() == []
    seen = host.observe([])
    assert np.abs(seen.state["joint_position"] - franka.HOME_RAD).min() > 0.2
    with pytest.raises(RigFault, match="reset"):
        host.step(TURN, [])
    host.hold()
    host.close()
    assert [event["event"] for event in rig.events()] == ["launch", "cameras_closed"]


def test_each_view_is_its_own_cameras_left_eye_in_rgb(connect):
    _, host = connect({"scene_camera": 11}, serials=("11", "111", "1"))
    for _ in range(6):
        seen = host.observe(["scene", "wrist"])
        corners = {name: image[0, 0].tolist() for name, image in seen.images.items()}
        assert corners == {"scene": [200, 100, 10], "wrist": [200, 100, 11]}
    assert seen.signals["joint_torque_nm"].tolist() == [0, -9, 0, 18, 1, 2, 0]
    np.testing.assert_allclose(seen.signals["ee_position_m"], [0.35, 0, 0.5], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrist_camera": 22}, "wrist_camera is 22, .* Serials present: 111, 222"),
        ({"scene_camera": 222, "wrist_camera": 111}, "swap scene_camera and wrist_camera"),
    ],
)
def test_wrong_serials_are_named_before_the_arm_moves(connect, options, message):
    rig, host = connect(options, reset=False)
    with pytest.raises(InputError, match=message):
        host.reset(SCENE, DROID_JOINT_VELOCITY)
    assert motions(rig) == ["launch"]


@pytest.mark.parametrize("serial", [None, "", True, 1.5, [1], " 222"])
def test_a_serial_that_cannot_be_right_is_refused_at_once(serial):
    with pytest.raises(InputError, match="scene_camera"):
        Droid(serial, 222)


def test_a_missing_droid_package_is_reported_on_opening(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with pytest.raises(InputError, match=r"No module named 'droid'.*`python:`"):
        open_host(TARGET, str(python_of("py37")), {"scene_camera": 1, "wrist_camera": 2}, tmp_path)


def test_no_action_is_cut_short_even_after_a_slow_inference(connect):
    rig, host = connect()
    for step in range(16):
        time.sleep({5: 0.03, 8: 0.09, 12: 0.25}.get(step, 0))
        host.step(TURN * (-1) ** step, ["scene"])
    host.hold()
    sent_s = [event["time_s"] for event in rig.events("command")]
    assert len(sent_s) == 17 and np.diff(sent_s).min() >= 1 / 15


class Controller:
    """DROID's remote calls on a clock that a busy machine cannot reach. Each takes 2 ms."""

    def __init__(self, monkeypatch):
        self.now_s, self.stopped_s, self.readings, self.commands_s = 100.0, np.inf, 0, []
        for module in (arm, pacing):
            monkeypatch.setattr(module, "time", self)
        self.arm = arm.Arm(self, "panda")

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        self.now_s += duration_s

    def get_state(self):
        self.readings, self.now_s = self.readings + 1, self.now_s + 0.002
        seconds, milliseconds = divmod(int(1000 * min(self.now_s - 0.001, self.stopped_s)), 1000)
        stamps = {"robot_timestamp_seconds": seconds + 1_700_000_000}
        stamps["robot_timestamp_nanos"] = 10**6 * milliseconds
        state = dict.fromkeys(("joint_torques_computed", "joint_velocities"), (0,) * 7)
        return state | {"joint_positions": franka.HOME_RAD}, stamps

    def update_robot(self, *_, **__):
        self.commands_s.append(self.now_s)
        self.now_s += 0.002

    def steps(self, count, action=(0,) * 8, space="joint_velocity"):
        for _ in range(count):
            self.arm.move(np.array(action, float), space)
            with self.arm.pacer.looking():
                self.sleep(0.015)
            with self.arm.pacer.measuring_ahead():
                self.arm.measure()
            self.sleep(0.005)


def test_a_step_reads_the_arm_once_and_again_only_after_a_pause(monkeypatch):
    controller = Controller(monkeypatch)
    controller.steps(10)
    controller.readings = 0
    controller.steps(30)
    assert controller.readings == 30
    controller.sleep(0.06)
    controller.steps(1)
    assert controller.readings == 32


def test_one_slow_reading_is_repeated_and_is_no_fault(monkeypatch):
    controller = Controller(monkeypatch)
    controller.steps(10)
    prompt = controller.get_state

    def slow():
        controller.get_state = prompt
        controller.sleep(0.06)
        return prompt()

    controller.get_state, controller.readings = slow, 0
    controller.steps(2)
    assert (len(controller.commands_s), controller.readings) == (12, 3)


def test_a_fast_arm_takes_two_calls_a_step_and_no_target_is_too_far_from_it(monkeypatch):
    controller, jumps_rad = Controller(monkeypatch), []
    controller.steps(10)
    still, began_s, controller.readings = controller.get_state, controller.now_s, 0

    def joints_rad():
        return np.add(franka.HOME_RAD, np.eye(7)[0] * 2 * (controller.now_s - began_s))

    def moving():
        state, stamps = still()
        speeds = 2 * np.eye(7)[0]
        return state | {"joint_positions": joints_rad(), "joint_velocities": speeds}, stamps

    def update_robot(row, action_space, **_):
        jumps_rad.append(0.2 * row[0] if "velocity" in action_space else row[0] - joints_rad()[0])

    controller.get_state, controller.update_robot = moving, update_robot
    controller.steps(10, np.append(np.subtract(franka.HOME_RAD, np.eye(7)[0]), 0), "joint_position")
    assert jumps_rad == [-0.2] * 10 and controller.readings == 10


def test_a_stop_is_missed_only_in_the_last_moments_before_a_command(monkeypatch):
    for before_s, commands in ((0.016, 10), (0.001, 11)):
        controller = Controller(monkeypatch)
        controller.steps(9)
        controller.stopped_s = controller.commands_s[-1] + 2 * np.diff(controller.commands_s)[-1]
        controller.stopped_s -= before_s
        with pytest.raises(UnexplainedStop):
            controller.steps(3)
        assert len(controller.commands_s) == commands


@pytest.mark.parametrize("before_s", [0.0055, 0.008, 0.02, 0.04, 0.06])
def test_one_reading_shows_a_stop_that_came_since_the_last(monkeypatch, before_s):
    """Its stamp is new, and a command after it would restart the controller."""
    controller = Controller(monkeypatch)
    controller.steps(10)
    next_reading_s = controller.now_s - 0.005 + 1 / 15
    controller.stopped_s = next_reading_s - before_s
    with pytest.raises(UnexplainedStop):
        controller.steps(2)
    assert len(controller.commands_s) == 11


def test_both_action_spaces_reach_the_arm_with_a_position_for_the_gripper(connect):
    rig, host = connect()
    host.step(np.array([0.5, 0, 0, 0, 0, 0, 0, 0.6]), [])
    host.reset(SCENE, DROID_JOINT_POSITION)
    host.step(np.append(np.add(franka.HOME_RAD, [0.1, 9, 0, 0, 0, 0, 0]), 0.6), [])
    velocity, position = rig.events("command")
    for event, offset in ((velocity, [0.1, 0]), (position, [0.1, 0.2])):
        moved = np.subtract(event["target_rad"], franka.HOME_RAD)
        np.testing.assert_allclose(moved, [*offset, 0, 0, 0, 0, 0], atol=1e-9)
        assert event["gripper"] == 0.6


def test_holding_stops_the_arm_where_it_is_and_keeps_its_grip(connect):
    rig, host = connect()
    host.step(TURN, [])
    host.hold()
    host.hold()
    _, hold = rig.events("command")
    np.testing.assert_allclose(hold["target_rad"], hold["measured_rad"], atol=1e-9)
    assert hold["gripper"] == 1


def test_a_bad_action_never_reaches_the_arm(connect):
    rig, host = connect()
    for action in (TURN * np.nan, np.append(TURN[:7], np.inf), TURN[:7], TURN[None]):
        host.reset(SCENE, DROID_JOINT_POSITION)
        with pytest.raises(RigFault, match="not 8 finite numbers"):
            host.step(action, [])
    assert not rig.events("command")


@pytest.mark.parametrize(
    ("fault", "error", "message", "commands"),
    [
        ("reflex", UnexplainedStop, "does not say why", 2),
        ("stop_button", UnexplainedStop, "does not say why", 2),
        ("speed_limit", SafetyStop, "joint 3 reached 2.20 rad/s", 2),
        ("deaf", UnexplainedStop, "ignored 15 commands", None),
        ("unreachable", RigFault, "LostRemote", 2),
        ("lost_camera", RigFault, "gave no frame", 2),
        ("stale_frames", RigFault, r"wrist camera \(222\) gives only stale", 2),
    ],
)
def test_after_a_fault_nothing_moves_until_a_reset(connect, fault, error, message, commands):
    rig, host = connect()
    rig.inject(fault, at_step=2)
    with pytest.raises(error, match=message):
        for _ in range(45):
            host.step(TURN, ["scene"])
    assert commands in (None, len(rig.events("command")))
    host.hold()
    before = motions(rig)
    with pytest.raises(RigFault, match="after a fault until it is reset"):
        host.step(TURN, [])
    host.hold()
    assert motions(rig) == before and "controller_restart" not in before
    # An arm that still works is brought to rest. One that has stopped is told nothing.
    holds = [event for event in rig.events("command") if event["action"][0] == 0]
    assert len(holds) == (fault in ("lost_camera", "stale_frames"))
    host.reset(SCENE, DROID_JOINT_VELOCITY)
    host.step(TURN, ["scene", "wrist"])
    assert motions(rig)[len(before) :] == ["launch", "reset", "command"]


@pytest.mark.parametrize("at_step", [2, None], ids=["in a step", "in an inference"])
def test_a_hung_control_computer_is_given_up_and_a_reset_starts_afresh(connect, at_step):
    rig, host = connect()
    host.step(TURN, [])
    rig.inject("hung", at_step)
    time.sleep(0.3)
    with pytest.raises(RigFault, match="the control computer did not answer within 2 s"):
        host.step(TURN, [])
    before = motions(rig)
    host.hold()
    with pytest.raises(RigFault, match="after a fault until it is reset"):
        host.step(TURN, [])
    host.reset(SCENE, DROID_JOINT_VELOCITY)
    host.step(TURN, ["scene"])
    assert motions(rig)[len(before) :] == ["launch", "reset", "command"]


def test_a_thread_that_wakes_after_its_deadline_does_nothing_more():
    thread, wake, over, done = OwnThread(lambda: None, 1), Event(), Event(), []

    def read_then_command():
        try:
            with thread.within(0, "no answer"):
                wake.wait()
            done.append("command")
        finally:
            over.set()

    with pytest.raises(Overdue, match="no answer"):
        thread.run(read_then_command)
    wake.set()
    assert over.wait(60) and not done


def test_a_reflex_that_clears_itself_during_an_inference_is_still_noticed(connect):
    rig, host = connect()
    host.step(TURN, [])
    rig.inject("reflex")
    time.sleep(1.3)
    with pytest.raises(UnexplainedStop):
        host.step(TURN, [])
    host.hold()
    assert motions(rig) == ["launch", "reset", "command"]


def test_a_reflex_cannot_hide_in_a_time_when_the_host_itself_was_frozen(connect):
    others = psutil.Process().children()
    rig, host = connect()
    (child,) = set(psutil.Process().children()) - set(others)
    host.step(TURN, [])
    child.suspend()
    rig.inject("reflex")
    time.sleep(1.1)
    child.resume()
    with pytest.raises(RigFault, match="could hide a stop"):
        host.step(TURN, [])
    host.hold()
    assert motions(rig) == ["launch", "reset", "command"]


def test_a_stop_before_the_first_action_is_not_the_policys(connect):
    rig, host = connect()
    rig.inject("speed_limit")
    time.sleep(0.3)
    with pytest.raises(RigFault, match="has stopped"):
        host.step(TURN, [])
    assert not rig.events("command")


def test_pressing_on_something_is_no_fault_but_failing_to_get_home_is(connect):
    rig, host = connect()
    rig.inject("blocked", at_step=6)
    for _ in range(24):
        host.step(TURN, [])
    with pytest.raises(RigFault, match="did not get home: joint 1"):
        host.reset(SCENE, DROID_JOINT_VELOCITY)


def test_a_stop_after_the_last_step_is_raised_by_the_hold(connect):
    rig, host = connect()
    host.step(TURN, [])
    rig.inject("reflex")
    time.sleep(1.3)
    with pytest.raises(UnexplainedStop):
        host.hold()
    host.hold()
    assert motions(rig) == ["launch", "reset", "command"]


def test_a_stop_between_rollouts_is_raised_before_a_reset_may_move(connect):
    rig, host = connect()
    host.step(TURN, [])
    host.hold()
    rig.inject("reflex")
    time.sleep(1.3)
    before = motions(rig)
    with pytest.raises(RigFault):
        host.reset(SCENE, DROID_JOINT_VELOCITY)
    assert motions(rig) == before
    host.reset(SCENE, DROID_JOINT_VELOCITY)
    assert motions(rig) == [*before, "launch", "reset"]


def test_a_second_robotrial_leaves_a_rig_in_use_alone(connect, tmp_path):
    rig, _ = connect()
    with (
        closing(open_host(TARGET, rig.host["python"], rig.options, tmp_path)) as second,
        pytest.raises(InputError, match="another robotrial is using this rig"),
    ):
        second.observe([])
    assert motions(rig) == ["launch", "reset"]
