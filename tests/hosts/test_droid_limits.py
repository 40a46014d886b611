import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from robotrial_hosts import franka
from robotrial_hosts.droid import limits as droid_limits
from robotrial_hosts.errors import RigFault

# The arms' own ranges, from the models that DROID uses for inverse kinematics.
RANGES_RAD = {
    "panda": (franka.JOINT_LOW_RAD, franka.JOINT_HIGH_RAD),
    "fr3": (
        (-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159),
        (2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159),
    ),
}
TOP_RAD_S = np.array([2.075] * 4 + [2.51] * 3)


@given(
    arm=st.sampled_from(["panda", "fr3"]),
    known=st.booleans(),
    space=st.sampled_from(["joint_velocity", "joint_position"]),
    shares=arrays(float, 7, elements=st.floats(0, 1)),
    action=arrays(float, 8, elements=st.floats(-1e6, 1e6) | st.floats(-3, 3)),
    age_s=st.floats(0, 0.05),
    speeds=arrays(float, (2, 7), elements=st.sampled_from([-1, 0, 0.3, 1])),
)
def test_no_command_leaves_the_arms_range_or_jumps(
    arm, known, space, shares, action, age_s, speeds
):
    """Whatever the arm does between the reading and the command, which comes 10 ms late."""
    limits = droid_limits.joint_limits(arm if known else "unknown")
    measured = limits.low_rad + shares * np.subtract(limits.high_rad, limits.low_rad)
    read_rad_s, since_rad_s = speeds * TOP_RAD_S
    state = {"joint_positions": measured, "joint_velocities": read_rad_s}
    row, sent_space, _ = droid_limits.command(action, space, state, age_s, limits)
    now = measured + since_rad_s * (age_s + 0.01)
    target = now + 0.2 * row[:7] if sent_space == "joint_velocity" else row[:7]
    low, high = RANGES_RAD[arm]
    assert (low <= target + 1e-9).all() and (target <= high).all()
    assert np.abs(target - now).max() <= 0.2 + 1e-9 and 0 <= row[7] <= 1


@pytest.mark.parametrize("lead_rad", [0.05, 0.17, 0.23])
def test_a_position_within_reach_of_a_fast_arm_is_the_target_that_it_gets(lead_rad):
    state = {"joint_positions": franka.HOME_RAD, "joint_velocities": 2 * np.eye(7)[0]}
    asked = franka.HOME_RAD + lead_rad * np.eye(7)[0]
    limits = droid_limits.joint_limits("panda")
    row, space, _ = droid_limits.command(np.append(asked, 0), "joint_position", state, 0.02, limits)
    now = franka.HOME_RAD + 0.04 * np.eye(7)[0]
    np.testing.assert_allclose(now + 0.2 * row[:7] if "velocity" in space else row[:7], asked)


@pytest.mark.parametrize("space", ["joint_velocity", "joint_position"])
def test_a_move_that_is_shortened_near_a_ranges_end_keeps_its_direction(space):
    measured, move = np.array([0, 0, 0, -2.9, 0, 2, 0]), np.array([0.2, -0.1, 0, 0, 0, 0, 0])
    state = {"joint_positions": measured, "joint_velocities": [0] * 7}
    action = np.append(move / 0.2 if "velocity" in space else measured + move, 0)
    row, *_ = droid_limits.command(action, space, state, 0.01, droid_limits.joint_limits("panda"))
    np.testing.assert_allclose(row[:7] - measured, move * (0.2 - 0.02 * 2.075) / 0.2)


def test_an_arm_far_outside_its_range_is_not_pulled_back_in_one_jump():
    state = {"joint_positions": [0, 0, 0, -2, 0, 0.1, 0], "joint_velocities": [0] * 7}
    with pytest.raises(RigFault, match="joint 6"):
        droid_limits.command(
            np.zeros(8), "joint_velocity", state, 0, droid_limits.joint_limits("fr3")
        )


@pytest.mark.parametrize(("arm", "named"), [("panda", True), ("fr3", False), ("unknown", False)])
def test_a_limit_is_blamed_only_if_this_arm_certainly_has_it(arm, named):
    state = {"joint_positions": [0, 0, 0, -2, 0, 3.7, 0], "joint_velocities": [0] * 7}
    expected = "joint 6 left its range, at 3.70 rad" if named else None
    assert droid_limits.broken_limit(arm, state) == expected
