"""What the host does with LeRobot's own drivers. It runs in LeRobot's Python, which has no pytest
and takes seconds to start, so one process runs every case and prints how each went."""

import _thread
import gc
import json
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import servos
from servos import COUNTS_A_DEGREE, HOME, JOINTS

from robotrial_hosts import caller, wire
from robotrial_hosts.api import Scene
from robotrial_hosts.errors import InputError, RigFault, SafetyStop
from robotrial_hosts.lerobot_robot.host import LerobotRobot

STATE = "observation.state"
BOTH_HOMES = {f"{side}_{joint}": at for side in ("left", "right") for joint, at in HOME.items()}
DUMMY = {"type": "dummy", "discover_packages_path": "dummy_robot"}
DUMMY_LIMITS = {
    "units": "m",
    "limits": {"slide": [-1, 1], "gripper": [0, 1], "wheel.vel": [-0.2, 0.2]},
    "max_step": 0.1,
    "home": {"slide": 0.05, "gripper": 0},
}


class Rig(ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = self.enter_context(tempfile.TemporaryDirectory())
        self.arm = self.bus("mine")

    def bus(self, name):
        bus = servos.Bus(self.folder, name)
        self.callback(bus.unplug)
        return bus

    def camera(self, level=200):
        import cv2

        jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), level, np.uint8))[1].tobytes()
        camera = servos.Camera(lambda: jpeg)
        self.callback(camera.close)
        return camera

    def host(self, robot=None, **settings):
        robot = robot if "type" in (robot or {}) else servos.one_arm(self.arm, **robot or {})
        host = LerobotRobot(robot, **{"home": HOME, **settings})
        self.callback(host.close)
        return host

    def at_home(self, robot=None, **settings):
        return go_home(self.host(robot, **settings))


def go_home(host):
    host.reset(Scene("task", 0, 0), host.offer().actions[0])
    return host


def row(**changes):
    return np.array(list({**HOME, **changes}.values()))


@contextmanager
def raises(kind, words):
    try:
        yield
    except kind as error:
        assert re.search(words, str(error), re.DOTALL), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def eventually(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def at_rest(servo):
    return abs(servo.goal - servo.position) < 2


def case_ranges_and_names_come_from_the_calibration(rig):
    offer = rig.host().offer()
    arm, gripper = offer.guarded(offer.actions[0]).groups
    assert np.allclose(arm.high, [114.286, 101.099, 96.703, 101.099, 180], atol=1e-3)
    assert arm.low == tuple(-each for each in arm.high) and arm.max_step == (15,) * 5
    assert (arm.units, gripper.open, gripper.closed, offer.rate_hz) == ("deg", 100, 0, 30)
    assert offer.names["action"] == offer.names[STATE] == tuple(f"{j}.pos" for j in JOINTS)
    scaled = rig.host({"use_degrees": False}).offer().actions[0].groups[0]
    assert scaled.high == (100,) * 5 and np.isclose(scaled.max_step[4], 15 * 200 / 360)
    assert not any(servo.writes for servo in rig.arm.servos)


def case_looking_never_powers_the_arm(rig):
    host = rig.host()
    rig.arm["elbow_flex"].position += 30 * COUNTS_A_DEGREE
    assert np.allclose(host.observe(()).state[STATE], [0, 0, 30, 0, 0, 50], atol=0.1)
    host.hold()
    host.close()
    assert not any(servo.jumps or servo.goals for servo in rig.arm.servos)


def case_nothing_jumps_when_the_torque_comes_on(rig):
    rig.at_home()
    assert all(len(servo.jumps) == 1 and servo.jumps[0] <= 1 for servo in rig.arm.servos)
    assert rig.arm["elbow_flex"].memory[21] == 16, "LeRobot's own settings are written"


def case_lerobot_alone_would_jump_and_drop_the_arm(rig):
    """Shows that the emulator can tell."""
    from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

    folder = Path(rig.folder)
    robot = SO101Follower(SO101FollowerConfig(rig.arm.port, id="mine", calibration_dir=folder))
    robot.connect(calibrate=False)
    assert rig.arm["elbow_flex"].jumps[0] > 1000
    robot.disconnect()
    assert not rig.arm["elbow_flex"].powered


def case_a_raised_arm_keeps_its_torque_through_a_new_connection(rig):
    rig.at_home().close()
    lift = rig.arm["shoulder_lift"]
    lift.floor, before = lift.low, len(lift.writes)
    rig.at_home().close()
    assert {address for _, address, _ in lift.writes[before:]} == {42}
    with raises(RigFault, "another P_Coefficient.*robotrial release"):
        rig.host({"position_p_coefficient": 20}).observe(())
    assert rig.arm["shoulder_lift"].powered and abs(lift.degrees + 10) < 1


def case_a_miscalibrated_arm_gets_no_power(rig):
    rig.arm["wrist_flex"].put(31, 400)
    host = rig.host()
    for move in (lambda: host.observe(()), lambda: go_home(host)):
        with raises(RigFault, "not calibrated as the file says"):
            move()
    assert not any(servo.writes for servo in rig.arm.servos)
    with raises(InputError, "no calibration.*lerobot-calibrate"):
        rig.host({"id": "another"})


def case_a_joint_outside_its_range_gets_no_power(rig):
    rig.arm["elbow_flex"].position = 3150 + 20 * COUNTS_A_DEGREE
    with raises(RigFault, "elbow_flex is outside its calibrated range"):
        rig.at_home()
    assert not any(servo.jumps for servo in rig.arm.servos)


def case_closing_and_garbage_leave_the_torque_on(rig):
    host = rig.at_home({"disable_torque_on_disconnect": True})
    host._driver.robot.__del__()
    assert all(servo.powered for servo in rig.arm.servos)
    host.close()
    gc.collect()
    assert all(servo.powered for servo in rig.arm.servos)


def case_release_takes_the_torque_off_even_from_a_troubled_arm(rig):
    rig.at_home().close()
    rig.arm["shoulder_pan"].alarm = servos.OVERLOAD
    rig.arm["wrist_flex"].put(31, 400)
    rig.arm["elbow_flex"].silent = True
    with raises(RigFault, "may still be powered.*elbow_flex"):
        rig.host().release()
    assert [servo.powered for servo in rig.arm.servos] == [
        joint == "elbow_flex" for joint in JOINTS
    ]


def case_home_is_reached_slowly(rig):
    rig.arm["shoulder_pan"].position += 25 * COUNTS_A_DEGREE
    rig.at_home()
    times, goals = np.transpose(rig.arm["shoulder_pan"].goals[1:])
    assert np.abs(np.diff(goals)).max() / COUNTS_A_DEGREE * 30 < 37
    assert times[-1] - times[0] > 0.6
    eventually(lambda: np.allclose([rig.arm[j].degrees for j in JOINTS[:5]], row()[:5], atol=0.3))


def case_an_arm_that_is_blocked_on_its_way_home_stops_pushing(rig):
    pan = rig.arm["shoulder_pan"]
    pan.position += 40 * COUNTS_A_DEGREE
    pan.stops = (pan.position - 5 * COUNTS_A_DEGREE, 4095)
    with raises(SafetyStop, "shoulder_pan is blocked on the way home"):
        rig.at_home()
    assert at_rest(rig.arm["shoulder_pan"])


def case_the_way_home_ends_when_robotrial_is_interrupted_or_gone(rig):
    def once_it_moves(leave):
        eventually(lambda: rig.arm["shoulder_pan"].degrees < start - 2)
        leave()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    host, pan = rig.host(), rig.arm["shoulder_pan"]
    pan.position += 110 * COUNTS_A_DEGREE
    for leave, kind in ((_thread.interrupt_main, KeyboardInterrupt), (caller.leave, RigFault)):
        start = rig.arm["shoulder_pan"].degrees
        with raises(kind, ""):
            threading.Thread(target=once_it_moves, args=(leave,)).start()
            go_home(host)
        host.hold()
        caller.called(wire.now_s())
        assert rig.arm["shoulder_pan"].degrees > 20 and at_rest(pan) and pan.powered
    go_home(host).step(row(), ())


def case_an_arm_whose_stops_were_never_measured_needs_limits(rig):
    whole = {"drive_mode": 0, "homing_offset": 0, "range_min": 0, "range_max": 4095}
    factory = {joint: {"id": 11 + n, **whole} for n, joint in enumerate(JOINTS)}
    Path(rig.folder, "omx.json").write_text(json.dumps(factory))
    omx = servos.one_arm(rig.arm, type="omx_follower", id="omx")
    omx["joint_limits"] = {"shoulder_lift": [-64, 43]}
    with raises(InputError, "whole turn.*'limits' for shoulder_pan, elbow_flex"):
        rig.host(omx)
    host = rig.host(omx, limits={joint: [-50, 50] for joint in JOINTS})
    arm = host.offer().actions[0].groups[0]
    assert (arm.low[:2], arm.high[:2]) == ((-50, -50), (50, 43))
    assert host._driver.robot.config.joint_limits is None
    rig.host(omx, home={})


def case_wild_targets_are_limited_and_nan_is_refused(rig):
    host = rig.at_home(limits={"Shoulder Pan": [-20, 25]})
    before = host.observe(()).state[STATE]
    host.step(row(shoulder_pan=500, gripper=150), ())
    pan, gripper = rig.arm["shoulder_pan"], rig.arm["gripper"]
    assert abs((pan.goal - 2050) / COUNTS_A_DEGREE - before[0] - 15) < 0.2
    for _ in range(30):
        host.step(row(shoulder_pan=500, gripper=150), ())
    assert abs((pan.goal - 2050) / COUNTS_A_DEGREE - 25) < 0.2 and gripper.goal == 3500
    with raises(RigFault, "not 6 finite numbers"):
        host.step(row(elbow_flex=np.nan), ())
    with raises(RigFault, "no step until it is sent home"):
        host.step(row(), ())


def case_a_step_is_limited_from_where_the_arm_is_and_not_where_it_was_last_seen(rig):
    """As after an inference, during which the arm reached its last target."""
    host = rig.at_home()
    host.observe(())
    pan = rig.arm["shoulder_pan"]
    pan.put(servos.GOAL, pan.position + 15 * COUNTS_A_DEGREE)
    eventually(lambda: at_rest(rig.arm["shoulder_pan"]))
    before = pan.position
    host.step(row(shoulder_pan=-60), ())
    assert abs((before - pan.goal) / COUNTS_A_DEGREE - 15) < 0.2


def case_the_largest_step_holds_on_the_way_home(rig):
    pan = rig.arm["shoulder_pan"]
    pan.position += 40 * COUNTS_A_DEGREE
    pan.stops = (pan.position, 4095)
    with raises(SafetyStop, "blocked on the way home"):
        rig.at_home(max_step=10)
    assert abs((pan.position - min(goal for _, goal in pan.goals)) / COUNTS_A_DEGREE - 10) < 0.2


def case_a_sagging_arm_sinks_no_further_on_its_way_home(rig):
    host, lift = rig.at_home(), rig.arm["shoulder_lift"]
    lift.sag, before = 3 * COUNTS_A_DEGREE, len(lift.goals)
    eventually(lambda: rig.arm["shoulder_lift"].degrees < -12.9)
    go_home(host)
    assert min(goal for _, goal in lift.goals[before:]) >= lift.goals[before - 1][1] - 1


def case_a_largest_step_that_cannot_carry_the_arm_never_lowers_it(rig):
    host = rig.at_home(max_step=2, home={**dict.fromkeys(JOINTS, 0), "gripper": 50})
    lift = rig.arm["shoulder_lift"]
    goal, lift.sag = lift.goal, 3 * COUNTS_A_DEGREE
    seen = host.observe(())
    for _ in range(15):
        # What the guard passes on of a policy that keeps asking for 0.
        seen = host.step(row(shoulder_lift=min(seen.state[STATE][1] + 2, 0)), ())
    assert abs(lift.goal - goal) <= 3
    host.step(row(shoulder_lift=-4), ())
    assert abs((goal - lift.goal) / COUNTS_A_DEGREE - 4) < 0.3, "it still comes down if asked"
    host.hold()
    held = lift.goal
    with raises(RigFault, "shoulder_lift did not reach home.*raise its 'max_step'"):
        go_home(host)
    assert lift.goals[-2][1] >= held - 2


def case_lerobots_own_largest_step_becomes_the_guards(rig):
    host = rig.host({"max_relative_target": 5}, max_step={"gripper": 40})
    assert [group.max_step for group in host.offer().actions[0].groups] == [(5,) * 5, (40,)]


def case_a_held_arm_stops_pushing_and_keeps_a_light_grip(rig):
    host = rig.at_home()
    eventually(lambda: at_rest(rig.arm["gripper"]))
    elbow, gripper = rig.arm["elbow_flex"], rig.arm["gripper"]
    elbow.stops, gripper.stops = (0, elbow.position), (gripper.position, 4095)
    for _ in range(3):
        seen = host.step(row(elbow_flex=60, gripper=0), ())
    assert seen.signals["arm_load_pct"] == seen.signals["joint_load_pct"][2] == 100
    assert seen.signals["joint_load_pct"][5] == -100
    assert seen.signals["joint_current_a"][2] == 250 * 0.0065
    assert list(seen.signals["joint_temperature_c"]) == [31] * 6
    host.hold()
    assert at_rest(elbow) and abs((gripper.position - gripper.goal) / COUNTS_A_DEGREE - 5) < 0.2
    written = len(elbow.writes)
    host.hold()
    assert len(elbow.writes) == written


def case_alarms_are_stops_or_faults_and_the_arm_is_held(rig):
    host, elbow = rig.host(), rig.arm["elbow_flex"]
    for alarm, kind, words in (
        (servos.OVERLOAD, SafetyStop, "elbow_flex reports too much load"),
        (servos.OVERCURRENT | servos.VOLTAGE, SafetyStop, "too much current"),
        (servos.OVERHEAT, RigFault, "temperature; let it cool"),
        (servos.VOLTAGE, RigFault, "voltage"),
    ):
        go_home(host)
        elbow.alarm, elbow.stops = alarm, (0, rig.arm["elbow_flex"].position)
        with raises(kind, words):
            host.step(row(elbow_flex=60), ())
            host.step(row(elbow_flex=60), ())
        assert at_rest(elbow) and elbow.powered
        elbow.alarm, elbow.stops = 0, (0, 4095)


def case_an_overload_is_seen_before_the_next_goal_clears_it(rig):
    host, elbow = rig.at_home(), rig.arm["elbow_flex"]
    elbow.forgets = True
    host.step(row(), ())
    elbow.alarm = servos.OVERLOAD
    with raises(SafetyStop, "too much load"):
        host.step(row(), ())
    host.hold()
    go_home(host).step(row(), ())


def case_a_firm_grasp_is_no_safety_stop(rig):
    host = rig.at_home()
    rig.arm["gripper"].alarm = servos.OVERLOAD
    host.step(row(gripper=0), ())
    rig.arm["gripper"].alarm = servos.OVERCURRENT
    with raises(SafetyStop, "gripper reports too much current"):
        host.step(row(gripper=0), ())


def case_an_overload_while_the_policy_thinks_is_held_at_once_and_told_later(rig):
    host, elbow = rig.at_home(), rig.arm["elbow_flex"]
    elbow.stops = (0, elbow.position)
    host.step(row(elbow_flex=60), ())
    elbow.alarm = servos.OVERLOAD
    eventually(lambda: at_rest(elbow))
    elbow.alarm = 0
    with raises(SafetyStop, "too much load"):
        host.hold()


def case_a_silent_servo_is_a_rig_fault_and_the_others_are_held(rig):
    host, pan = rig.at_home(), rig.arm["shoulder_pan"]
    pan.stops = (0, pan.position)
    host.step(row(shoulder_pan=60), ())
    rig.arm["wrist_flex"].silent = True
    with raises(RigFault, "ConnectionError"):
        host.step(row(shoulder_pan=60), ())
    assert at_rest(pan)
    with raises(RigFault, "Missing motor IDs"):
        go_home(host)
    rig.arm["wrist_flex"].silent = False
    go_home(host).step(row(), ())


def case_a_servo_that_lost_its_torque_is_a_rig_fault_and_restarts_where_it_fell(rig):
    host, lift = rig.at_home(), rig.arm["shoulder_lift"]
    lift.floor = lift.position - 200
    lift.lose_power()
    with raises(RigFault, "shoulder_lift has lost its torque"):
        for _ in range(30):
            host.step(row(), ())
    eventually(lambda: rig.arm["shoulder_lift"].position == lift.floor)
    go_home(host)
    assert len(lift.jumps) == 2 and max(lift.jumps) <= 1


def case_a_pulled_cable_is_a_rig_fault_until_it_is_back(rig):
    host = rig.at_home()
    rig.arm.unplug()
    with raises(RigFault, "LeRobot failed"):
        host.step(row(), ())
    host.hold()
    rig.arm.plug()
    go_home(host).step(row(), ())


def case_mixed_firmware_is_refused(rig):
    rig.arm["gripper"].memory[1] = 9
    with raises(RigFault, "different firmware"):
        rig.at_home()
    assert not any(servo.writes for servo in rig.arm.servos)


def case_a_camera_that_does_not_open_or_stalls_is_a_rig_fault_until_it_is_back(rig):
    camera = rig.camera()
    camera.stalled, host = True, rig.host({"cameras": {"front": camera.config}})
    with raises(RigFault, "ZMQCamera"):
        go_home(host)
    assert not any(servo.powered for servo in rig.arm.servos)
    camera.stalled = False
    assert go_home(host).step(row(), ["front"]).images["front"].shape == (48, 64, 3)
    camera.stalled = True
    with raises(RigFault, "too old"):
        for _ in range(90):
            host.step(row(), ())
    camera.stalled = False
    go_home(host).step(row(), ["front"])
    assert all(len(servo.jumps) == 1 for servo in rig.arm.servos)


def case_two_arms_have_their_own_groups_and_cameras_and_stop_together(rig):
    left, right = rig.bus("pair_left"), rig.bus("pair_right")
    robot = servos.two_arms(left, right)
    for side, level in (("left", 60), ("right", 180)):
        robot[f"{side}_arm_config"]["cameras"] = {"wrist": rig.camera(level).config}
    host = rig.at_home(robot, home=BOTH_HOMES)
    offer = host.offer()
    names = [group.name for group in offer.actions[0].groups]
    assert names == ["left_arm", "left_gripper", "right_arm", "right_gripper"]
    left["shoulder_pan"].stops = (0, left["shoulder_pan"].position)
    both = np.concatenate([row(shoulder_pan=60), row()])
    seen = host.step(both, offer.cameras)
    assert {name: int(image.mean()) for name, image in seen.images.items()} == {
        "left_wrist": 60,
        "right_wrist": 180,
    }
    assert len(seen.signals["joint_load_pct"]) == 12 and not at_rest(left["shoulder_pan"])
    right.unplug()
    with raises(RigFault, "LeRobot failed"):
        host.step(both, ())
    host.close()
    assert at_rest(left["shoulder_pan"]) and all(servo.powered for servo in left.servos)
    assert not any(camera.is_connected for camera in host._driver._cameras)


def case_a_second_robotrial_leaves_the_arm_alone(rig):
    rig.at_home()
    with raises(InputError, "another robotrial"):
        rig.host().release()
    assert all(servo.powered for servo in rig.arm.servos)


def case_a_robot_of_unknown_units_moves_only_once_they_are_given(rig):
    from dummy_robot import LOG

    LOG.clear()
    with raises(InputError, r"units: slide, gripper, wheel.vel\n  limits: .*max_step: slide, grip"):
        rig.host(DUMMY)
    with raises(InputError, r"joints:\n  max_step: gripper\n"):
        rig.host(DUMMY, **{**DUMMY_LIMITS, "max_step": {"slide": 0.1}})
    with raises(RigFault, "not calibrated"):
        rig.at_home({**DUMMY, "id": "other", "calibrated": False}, **DUMMY_LIMITS)
    assert not LOG
    host = rig.at_home(DUMMY, **DUMMY_LIMITS)
    assert host.offer().state == {STATE: 3} and not host.offer().signals
    host.observe(())
    host.step(np.array([9.0, 0.0, 9.0]), ())
    assert {"slide.pos": 0.05 + 0.1, "gripper.pos": 0.0, "wheel.vel": 0.2} in LOG
    eventually(lambda: LOG[-1]["wheel.vel"] == 0)
    host.close()
    host._driver.robot.__del__()
    assert "let go" not in LOG
    rig.host(DUMMY, **DUMMY_LIMITS).release()
    assert LOG[-1] == "let go"


def case_a_wheel_stops_while_the_loop_keeps_looking(rig):
    from dummy_robot import LOG

    host = rig.at_home(DUMMY, **DUMMY_LIMITS)
    host._thread._idle = lambda: None
    host.step(np.array([0.05, 0.0, 0.2]), ())
    eventually(lambda: host.observe(()) and LOG[-1]["wheel.vel"] == 0)


def case_a_robot_without_a_serial_bus_is_not_connected_anew_after_a_fault(rig):
    from dummy_robot import LOG

    LOG.clear()
    host = rig.at_home({**DUMMY, "type": "limp"}, **DUMMY_LIMITS)
    with raises(RigFault, "finite"):
        host.step(np.full(3, np.nan), ())
    go_home(host).close()
    assert [each for each in LOG if isinstance(each, str)] == ["sag", "disconnect"]


def case_mistyped_settings_are_named(rig):
    assert re.search("needs a 'home'.*robotrial pose", rig.host(home=None).offer().lacks)
    with raises(InputError, "needs a 'home'"):
        rig.at_home(home=None)
    for settings, words in (
        ({"home": [0] * 6}, "takes joints by name"),
        ({"home": {"gripper": 3}}, "'home' lacks shoulder_pan"),
        ({"home": {**HOME, "elbow_flex": 170}}, "elbow_flex at 170, outside its range"),
        ({"home": {**HOME, "gripper": "3,5"}}, "must be a number"),
        ({"limits": {"elbow": [0, 1]}}, "did you mean 'elbow_flex'"),
        ({"limits": {"elbow_flex": [120, 150]}}, "outside its calibrated range"),
        ({"limits": {"elbow_flex": [5, -5]}}, "lowest and highest"),
        ({"max_step": 0}, "above 0"),
        ({"max_step": float("nan")}, "must be a number"),
        ({"units": "rad"}, "leave out 'units'"),
        ({"fps": 0}, "'fps' must be"),
        ({"robot": {"type": "so101_folower"}}, "did you mean 'so101_follower'"),
        ({"robot": {"prot": "x"}}, "did you mean 'port'"),
        ({"robot": {"cameras": {"a": {"type": "opencv", "index_or_path": 0}}}}, "LeRobot refuses"),
    ):
        with raises(InputError, words):
            rig.host(**settings)


CASES = {name[5:]: case for name, case in globals().items() if name.startswith("case_")}

if __name__ == "__main__":
    went = {}
    for name in sys.argv[2:] or CASES:
        try:
            with Rig() as rig:
                CASES[name](rig)
            went[name] = ""
        except Exception:
            went[name] = traceback.format_exc()
    with open(sys.argv[1], "w") as file:
        json.dump(went, file)
