"""What a DROID arm may be told, and the limits at which its controller stops it.

The figures are those of `config/panda` and `config/fr3` in droid-dataset/droid.
"""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.actions import JointLimits
from robotrial_hosts.api import Floats
from robotrial_hosts.errors import RigFault

_STOPS_RAD = {
    "panda": (
        (-2.80, -1.66, -2.80, -2.97, -2.80, 0.08, -2.80),
        (2.80, 1.66, 2.80, -0.17, 2.80, 3.65, 2.80),
    ),
    # The controller's lower limit for joint 6, 0.45, lies outside the range of the FR3 itself.
    "fr3": (
        (-2.65, -1.68, -2.80, -2.95, -2.70, 0.5445, -2.90),
        (2.65, 1.68, 2.80, -0.16, 2.70, 4.40, 2.90),
    ),
}
_STOPS_RAD_S = (2.075, 2.075, 2.075, 2.075, 2.51, 2.51, 2.51)
_DELIVERY_S = 0.01
"""How much longer than a reading a command may take to reach the control computer."""
_MARGIN_RAD = 0.1


def joint_limits(arm: str) -> JointLimits:
    """The limits of this kind of arm. For an unknown kind, those that are safe on every kind."""
    lows, highs = zip(*_candidates(arm))
    low, high = tuple(map(max, zip(*lows))), tuple(map(min, zip(*highs)))
    return JointLimits(low, high, franka.JUMP_RAD, own_range=True)


def command(
    action: Floats, space: str, state: Mapping[str, Any], age_s: float, limits: JointLimits
) -> tuple[Floats, str, Floats]:
    """The row to send, its action space, and the joint target that it stands for.

    The arm has moved since `state` was asked for, `age_s` ago. DROID adds a velocity to a reading
    of its own, so that cannot jump, but may leave the range. A position cannot leave the range,
    but may jump. Each is sent only where it is safe even if the arm has moved at its top speed.
    """
    low, high, jump = np.array(limits.low_rad), np.array(limits.high_rad), limits.jump_rad
    measured, top_rad_s = np.array(state["joint_positions"]), np.array(_STOPS_RAD_S)
    too_far = np.abs(measured.clip(low, high) - measured) > jump + 1e-9
    if too_far.any():
        raise RigFault(f"joint {too_far.argmax() + 1} is far outside its range; guide it back")
    expected = measured + age_s * np.clip(state["joint_velocities"], -top_rad_s, top_rad_s)
    drift = top_rad_s * (age_s + _DELIVERY_S)
    wanted = action[:7] if space == "joint_velocity" else (action[:7] - expected) / jump
    velocity, gripper = np.clip(wanted, -1.0, 1.0), np.clip(action[7], 0.0, 1.0)
    target = np.clip(expected + jump * velocity, low, high)
    room = np.maximum(jump - drift, 0.0)
    aimed, margin = measured + jump * velocity, np.maximum(drift, _MARGIN_RAD)
    in_range = ((low + margin < aimed) & (aimed < high - margin)).all()
    if in_range and (space == "joint_velocity" or (np.abs(target - measured) > room).any()):
        return np.append(velocity, gripper), "joint_velocity", target
    # The whole move is shortened, since clipping each joint would change its direction.
    far = np.abs(target - measured) > room
    if far.any():
        target = measured + (target - measured) * (room[far] / np.abs(target - measured)[far]).min()
    return np.append(target, gripper), "joint_position", target


def broken_limit(arm: str, state: Mapping[str, Any]) -> str | None:
    """The limit that a stopped arm's last state shows it to have passed, if there is one."""
    lows, highs = zip(*_candidates(arm))
    for joint, limit_rad_s in enumerate(_STOPS_RAD_S):
        angle, speed = state["joint_positions"][joint], abs(state["joint_velocities"][joint])
        if not min(low[joint] for low in lows) <= angle <= max(high[joint] for high in highs):
            return f"joint {joint + 1} left its range, at {angle:.2f} rad"
        if speed > limit_rad_s:
            return f"joint {joint + 1} reached {speed:.2f} rad/s, and its limit is {limit_rad_s:g}"
    return None


def _candidates(arm: str) -> list[tuple[tuple[float, ...], tuple[float, ...]]]:
    return [_STOPS_RAD[arm]] if arm in _STOPS_RAD else list(_STOPS_RAD.values())
