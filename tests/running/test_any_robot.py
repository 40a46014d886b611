"""Actions of any shape, through the guard, holding, presets, `serve` and the audit."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import yaml

import robotrial
from robotrial import DROID_JOINT_VELOCITY, ActionGroup, ActionMeaning, InputError, JointLimits
from robotrial.api import evidence
from robotrial.designs.command_hold.loop import check_repeatable
from robotrial.measures.retention.loop import check_retainable
from robotrial.protocols.preset import load_preset
from robotrial.store.attempts.attempt import meaning_of
from robotrial.store.records import HostFacts
from robotrial_hosts.actions import MEANINGS, guarded
from tests.commands import serving
from tests.fakes import dial_study
from tests.invocations import invoke
from tests.robots import SLIDER, TWO_ARMS, Constant, one_arm, study

DESCRIBED = {
    "rate_hz": 30,
    "groups": [
        {"kind": "joint_position", "size": 2, "units": "deg"},
        {"kind": "gripper", "open": 100, "closed": 0},
    ]
    * 2,
}


def sent(run):
    return run.attempts[0].trace()["sent_action"][1:]


def preset(folder, **keys):
    keys = {"protocol": "openpi", "rows": 1, "text": "prompt", "state": {"q": "joints"}} | keys
    (path := folder / "mine.yaml").write_text(yaml.safe_dump(keys))
    return str(path)


@pytest.mark.parametrize("space", ["joint_position", "arm_joints", "qpos", "Joint Targets"])
def test_joint_limits_hold_whatever_the_space_is_called(space, tmp_path):
    run = invoke(study([3, 0, 0], host={"kind": space}), tmp_path)
    assert sent(run)[:4, 0] == pytest.approx([0.1, 0.2, 0.25, 0.25])
    assert run.attempts[0].result.clipped_steps == 8


@pytest.mark.parametrize(
    ("space", "units", "commands"),
    [
        ("joint_delta", "rad", [0.1, 0.1, 0.05, 0]),
        ("arm_velocity", "rad/s", [1, 1, 0.5, 0]),
        ("arm_velocity", "radians / sec", [1, 1, 0.5, 0]),
        ("arm_velocity", "1 = the largest jump", [1, 1, 0.5, 0]),
    ],
)
def test_joint_limits_hold_for_changes_too(space, units, commands, tmp_path):
    run = invoke(study([3, 0, 0], host={"kind": space, "units": units}), tmp_path)
    assert sent(run)[:4, 0] == pytest.approx(commands)


@pytest.mark.parametrize(
    "host",
    [
        {"kind": "ee_delta", "frame": "base", "units": "m"},
        {"kind": "ee_pose", "frame": "base", "units": "m"},
        {"kind": "servos", "units": "deg"},
        {"kind": "joint_delta", "units": "ticks"},
        {"kind": "delta_joints"},
        {"kind": "joint_position_relative"},
        {"kind": "JointIncrement"},
        {"kind": "joint_position", "units": "deg"},
        {"kind": "joint_position", "units": "-100 to 100"},
        {"kind": "joint_velocity", "units": "deg/s"},
    ],
)
def test_limits_that_cannot_be_enforced_refuse_the_study(host, tmp_path):
    with pytest.raises(InputError, match="joint_limits are for 2 joints, and cannot be enforced"):
        invoke(study([3, 0, 0], host=host), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_speed_in_radians_is_read_however_it_is_spelt():
    limits = JointLimits((-1, -1), (1, 1), 0.01)
    for units in ("rad/s", "rad/sec", "Radians per second", "rad s^-1"):
        meaning = guarded(one_arm("joint_velocity", units=units), limits, {"joint_position": 2})
        assert meaning.groups[0].scale == (0.1, 0.1)


@pytest.mark.parametrize(("space", "units"), [("delta_joints", "rad"), ("wheels", "m/s")])
def test_what_nothing_measures_is_not_sent_again_as_a_target(space, units):
    meaning = one_arm(space, units=units)
    check_retainable(meaning, {space: 2})
    check_repeatable(meaning, {space: 2})
    with pytest.raises(InputError, match="'retention' needs"):
        check_retainable(meaning, {"joint_position": 2})
    with pytest.raises(InputError, match="'command_hold' cannot"):
        check_repeatable(meaning, {"joint_position": 2})


def test_joints_are_not_measured_by_a_share_of_a_field_that_holds_more():
    arms = [replace(group, state=(), units="rad") for group in TWO_ARMS.groups]
    meaning, limits = ActionMeaning.of(arms, 30), JointLimits((-1,) * 4, (1,) * 4, 0.1)
    right = guarded(meaning, limits, {"joint_position": 4}).groups[2]
    assert right.state == ("joint_position[2:4]",)
    with pytest.raises(InputError, match="'left' cannot be enforced"):
        guarded(meaning, limits, {"joint_position": 6})


def test_a_jump_without_limit_cannot_be_the_size_of_a_velocity():
    limits = JointLimits((-1, -1), (1, 1), math.inf)
    with pytest.raises(InputError, match="finite 'scale'"):
        guarded(one_arm("joint_velocity", units=""), limits, {"joint_position": 2})


def test_a_largest_step_needs_the_state_that_measures_it():
    with pytest.raises(InputError, match=r"'right' cannot be enforced.*joints\[3:5\]"):
        guarded(TWO_ARMS, None, {"joints": 4})


def test_two_arms_are_limited_and_snapped_each_on_its_own(tmp_path):
    run = invoke(study(gripper="close_above_half", retention=True), tmp_path)
    assert sent(run)[:2].tolist() == [[5, 0, 0, 0, -10, 100], [10, 0, 0, 0, -20, 100]]
    assert sent(run)[5:].tolist() == [[25, 0, 0, 0, -45, 100]] * 10
    assert run.attempts[0].marks.retained and not evidence.audit(tmp_path).failures


def test_a_robot_with_no_gripper_holds_commands_and_is_retained(tmp_path):
    keys = study([1, -0.5], host={"kind": "slider", "goal": 9}, command_hold=2, retention=True)
    run = invoke(keys, tmp_path)
    assert sent(run).tolist() == [[1, -0.5], [0, 0]] * 2 + [[1, -0.5]] + [[0, 0]] * 10
    assert not evidence.audit(tmp_path).failures


def test_snapping_needs_a_gripper(tmp_path):
    with pytest.raises(InputError, match="needs a gripper for 'gripper: open_above_half'"):
        invoke(study([1, 1], "open_above_half", {"kind": "slider"}), tmp_path)


def test_idle_holds_two_arms_with_both_grippers_open(tmp_path):
    run = invoke(study() | {"policies": {"idle": {"builtin": "idle"}}}, tmp_path)
    assert np.unique(sent(run), axis=0).tolist() == [[0, 0, 100, 0, 0, 100]]


@pytest.mark.parametrize("action", ["host", DESCRIBED])
def test_a_preset_takes_the_hosts_action_or_describes_it(action, tmp_path):
    path = preset(tmp_path, action=action)
    with serving("tests.robots:Mirror", "--protocol", "openpi", "--preset", path) as url:
        run = invoke(study(policies={"served": {"preset": path, "url": url}}), tmp_path / "run")
    assert sent(run)[:, 0].tolist() == [4, 8, 12, 16, 20, 24]
    assert not evidence.audit(tmp_path / "run").failures


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rate_hz": 50}, "at 50 Hz, but the host offers .* at 30 Hz"),
        ({"groups": DESCRIBED["groups"][:2]}, "but the host offers"),
        (
            {
                "groups": [
                    {"kind": "joint_position", "size": 2, "units": "rad"},
                    *DESCRIBED["groups"][1:],
                ]
            },
            "rad.*but the host offers .*deg",
        ),
    ],
)
def test_a_description_that_is_not_the_hosts_is_refused(change, words, tmp_path):
    path = preset(tmp_path, action=DESCRIBED | change)
    with pytest.raises(InputError, match=words):
        invoke(study(policies={"served": {"preset": path, "url": "127.0.0.1:1"}}), tmp_path / "run")


def test_a_server_must_say_which_of_several_actions_it_gives(tmp_path):
    entry = {"preset": preset(tmp_path, action="host", state={}), "url": "127.0.0.1:1"}
    with pytest.raises(InputError, match="must say which of the host's actions"):
        invoke(dial_study(policies={"served": entry}), tmp_path / "run")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"action": {"rate_hz": 5, "groups": [{"kind": "griper"}]}}, "did you mean 'gripper'"),
        ({"action": {"rate_hz": 5, "groups": [{"kind": "gripper"}]}}, "needs 'open' and 'closed'"),
        ({"action": {"groups": [{"kind": "other"}]}}, "rate_hz"),
        ({"action": DESCRIBED, "gripper_column": 0}, "one gripper, at its end"),
    ],
)
def test_a_wrong_description_names_its_cause(keys, words, tmp_path):
    with pytest.raises(InputError, match=words):
        load_preset(preset(tmp_path, **keys), tmp_path)


def test_a_policy_is_briefed_with_the_hosts_own_description(tmp_path):
    briefed = []
    policy = Constant(two_arms=True)
    policy.reset = briefed.append
    invoke(study(policies={}), tmp_path, mine=policy)
    assert briefed[0].meaning.groups[2].max_step == (5, 10)


@pytest.mark.parametrize("meaning", [TWO_ARMS, SLIDER, one_arm("qpos"), *MEANINGS.values()])
def test_an_action_comes_back_whole_from_json(meaning):
    again = ActionMeaning.from_data(json.loads(json.dumps(meaning.to_data(), allow_nan=False)))
    assert repr(again.groups) == repr(meaning.groups) and again == meaning


def test_unbounded_columns_are_stored():
    free = ActionMeaning.of([ActionGroup("free", "other", (-math.inf,), math.inf)], 5)
    assert ActionMeaning.from_data(json.loads(json.dumps(free.to_data(), allow_nan=False))) == free


@pytest.mark.parametrize("meaning", MEANINGS.values())
def test_the_short_form_of_a_shipped_action_is_that_action(meaning):
    names = ["space", "frame", "units", "low", "high", "gripper_open", "gripper_closed", "rate_hz"]
    short = ActionMeaning(*(getattr(meaning, name) for name in names))
    assert short == meaning and repr(short.groups) == repr(meaning.groups)


def test_replacing_a_field_changes_the_groups_and_never_drops_a_limit():
    narrow = replace(DROID_JOINT_VELOCITY, low=(-0.5,) * 7, rate_hz=30)
    assert narrow.groups[0].low == (-0.5,) * 7 and narrow.relative
    assert narrow.groups[0].scale == (0.2,) * 7
    assert replace(TWO_ARMS, rate_hz=50).groups[0].max_step == (5, 10)
    with pytest.raises(InputError, match="change its groups"):
        replace(TWO_ARMS, low=(0,) * 4)


def test_the_words_of_format_1_give_a_users_own_action():
    meaning = meaning_of(str(one_arm("tool_delta", "tool", "m; rad")), HostFacts(physical=False))
    assert (meaning.relative, meaning.size, meaning.units) == (True, 3, "m; rad")


@pytest.mark.parametrize(
    ("rated", "profile", "safe"),
    [
        ((), "default", None),
        ((3, 3), "default", True),
        ((2, 2), "default", False),
        ((3, 3), "rig", False),
    ],
)
def test_torque_is_held_against_the_robots_own_ratings(rated, profile, safe, tmp_path):
    analysis = {} if profile == "default" else {"safety": profile}
    robotrial.run(study(host={"rated": list(rated)}, analysis=analysis), tmp_path)
    found = robotrial.load_run(tmp_path).trials.safe
    assert found.isna().all() if safe is None else found.tolist() == [safe]
