import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from robotrial import (
    DROID_JOINT_POSITION,
    DROID_JOINT_VELOCITY,
    LIBERO_EE_DELTA,
    Needs,
    PolicyFailure,
    RigFault,
)
from robotrial.running.loop.guard import Guard
from robotrial_hosts.actions import guarded
from tests.fakes import HOME, LIMITS

LOW, HIGH = np.array(LIMITS.low_rad), np.array(LIMITS.high_rad)


def guard(meaning, **needs):
    limits = None if meaning is LIBERO_EE_DELTA else LIMITS
    return Guard(guarded(meaning, limits, {"joint_position": 7}), Needs((meaning,), **needs))


@pytest.mark.parametrize("meaning", [DROID_JOINT_POSITION, DROID_JOINT_VELOCITY])
@given(
    raw=arrays(float, 8, elements=st.floats(allow_nan=False, allow_infinity=False)),
    share=arrays(float, 7, elements=st.floats(0, 1)),
)
def test_no_target_leaves_the_joint_ranges_or_jumps(meaning, raw, share):
    joints = LOW + share * (HIGH - LOW)
    sent, _ = guard(meaning).limit(raw, {"joint_position": joints})
    target = sent[:7] if meaning is DROID_JOINT_POSITION else joints + 0.2 * sent[:7]
    assert (target >= LOW - 1e-12).all() and (target <= HIGH + 1e-12).all()
    assert np.abs(target - joints).max() <= 0.2 + 1e-12
    assert 0 <= sent[7] <= 1


def test_an_action_within_limits_passes_unchanged():
    raw = np.append(HOME + 0.15, 0.3)
    sent, clipped = guard(DROID_JOINT_POSITION).limit(raw, {"joint_position": HOME})
    assert sent.tolist() == raw.tolist() and not clipped


def test_a_jump_is_shortened_along_its_own_direction():
    raw = np.append(HOME + np.array([0.8, 0.4, 0, 0, 0, 0, -0.2]), 0)
    sent, clipped = guard(DROID_JOINT_POSITION).limit(raw, {"joint_position": HOME})
    assert sent[:7] - HOME == pytest.approx([0.2, 0.1, 0, 0, 0, 0, -0.05]) and clipped


def test_velocities_are_clipped_joint_by_joint_as_openpi_does():
    raw = np.array([3, -2, 0.5, 0, 0, 0, 0, 0.0])
    sent, clipped = guard(DROID_JOINT_VELOCITY).limit(raw, {"joint_position": HOME})
    assert sent[:3].tolist() == [1, -1, 0.5] and clipped


@pytest.mark.parametrize(
    ("meaning", "gripper", "raw", "sent"),
    [
        (DROID_JOINT_VELOCITY, "close_above_half", 0.51, 1),
        (DROID_JOINT_VELOCITY, "close_above_half", 0.5, 0),
        (DROID_JOINT_VELOCITY, "close_above_half", -3, 0),
        (LIBERO_EE_DELTA, "open_above_half", 0.9, -1),
        (LIBERO_EE_DELTA, "open_above_half", 0.1, 1),
        (LIBERO_EE_DELTA, "as_is", -0.4, -0.4),
    ],
)
def test_the_gripper_is_snapped_to_the_hosts_polarity(meaning, gripper, raw, sent):
    row = np.append(np.zeros(meaning.size - 1), raw)
    result, clipped = guard(meaning, gripper=gripper).limit(row, {"joint_position": HOME})
    assert result[-1] == sent and not clipped


def with_value(row, column, value):
    chunk = np.zeros((10, 8))
    chunk[row, column] = value
    return chunk


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (with_value(0, 7, np.nan), r"nan at \[0, 7\]"),
        (with_value(9, 2, np.inf), r"inf at \[9, 2\]"),
        (np.zeros((10, 7)), r"shape \(10, 7\)"),
        (np.zeros((0, 8)), r"shape \(0, 8\)"),
        (np.zeros((1, 10, 8)), r"shape \(1, 10, 8\)"),
        ([[0] * 8, [0] * 7], "do not form an array"),
        ([["0"] * 8], "not numbers"),
        (None, "not numbers"),
    ],
)
def test_unusable_replies_are_the_policys_failure(reply, words):
    with pytest.raises(PolicyFailure, match=words):
        guard(DROID_JOINT_VELOCITY, gripper="close_above_half").admit(reply)


def test_only_the_declared_rows_are_admitted():
    assert guard(DROID_JOINT_VELOCITY, rows=3).admit(np.eye(8)).tolist() == np.eye(8)[:3].tolist()
    assert guard(DROID_JOINT_VELOCITY, rows=3).admit([0] * 8).shape == (1, 8)


def test_joints_that_cannot_be_measured_are_the_rigs_fault():
    with pytest.raises(RigFault):
        guard(DROID_JOINT_POSITION).limit(np.append(HOME, 0), {"joint_position": HOME * np.nan})
