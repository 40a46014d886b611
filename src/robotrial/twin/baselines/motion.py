"""Chunks of DROID actions that take the gripper along a line to a waypoint."""

import math
from dataclasses import dataclass

import numpy as np

from robotrial.twin import kinematics, rig
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY, ActionMeaning
from robotrial_hosts.api import Floats

MEANINGS = (DROID_JOINT_VELOCITY, DROID_JOINT_POSITION)
ROWS = 16
"""Any number of them may be executed: the arm slows as it nears the waypoint, and stays there."""

_SHARE = 0.4
"""Of the way that is left, what one step covers."""
_STEP_M, _TURN_RAD, _JOINT_STEP_RAD = 0.015, 0.1, 0.08
_HOMING = 0.05
"""How strongly the spare joint is drawn to the home posture."""


@dataclass(frozen=True)
class Waypoint:
    position_m: tuple[float, float, float]
    """Of the point between the pads."""
    yaw_rad: float
    closed: bool
    step_m: float = _STEP_M
    """The furthest that one step goes."""
    lean_rad: float = 0.0
    """How far the fingers point from straight down, towards the direction of the yaw."""


def chunk_to(waypoint: Waypoint, joints_rad: Floats, meaning: ActionMeaning) -> Floats:
    """(ROWS, 8), planned from the measured joints alone."""
    rows = np.full((ROWS, 8), float(waypoint.closed))
    for row in rows:
        step_rad = _joint_step(waypoint, joints_rad)
        lead_rad = lead(joints_rad, step_rad)
        velocity = meaning == DROID_JOINT_VELOCITY
        row[:7] = lead_rad / franka.JUMP_RAD if velocity else joints_rad + lead_rad
        joints_rad = joints_rad + step_rad
    rows[:, :7] = np.clip(rows[:, :7], meaning.low, meaning.high)
    return rows


def chunk_still(joints_rad: Floats, meaning: ActionMeaning) -> Floats:
    """Holds the arm, with the gripper open."""
    arm = np.zeros(7) if meaning == DROID_JOINT_VELOCITY else joints_rad
    return np.tile([*arm, meaning.gripper_open], (ROWS, 1))


def _joint_step(waypoint: Waypoint, joints_rad: Floats) -> Floats:
    """One step of damped least-squares inverse kinematics."""
    pose, jacobian = kinematics.forward(joints_rad, rig.PINCH_M)
    cos, sin = math.cos(waypoint.yaw_rad), math.sin(waypoint.yaw_rad)
    c, s = math.cos(waypoint.lean_rad), math.sin(waypoint.lean_rad)
    wanted = np.array([[c * cos, sin, s * cos], [c * sin, -cos, s * sin], [s, 0, -c]])
    turn = wanted @ pose[:3, :3].T
    sine_axis = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2
    angle_rad = math.atan2(np.linalg.norm(sine_axis), (np.trace(turn) - 1) / 2)
    rotation_rad = sine_axis / max(np.sinc(angle_rad / math.pi), 1e-6)
    twist = np.concatenate(
        [
            _at_most(_SHARE * (waypoint.position_m - pose[:3, 3]), waypoint.step_m),
            _at_most(_SHARE * rotation_rad, _TURN_RAD),
        ]
    )
    step_rad = kinematics.joint_step(joints_rad, jacobian, twist, _HOMING, 1e-5)
    return np.asarray(step_rad / max(1.0, np.abs(step_rad).max() / _JOINT_STEP_RAD))


def lead(joints_rad: Floats, step_rad: Floats) -> Floats:
    """How far ahead of the arm its target must be, for the compliant arm to move by `step_rad`.

    Over a step, the spring's mean pull balances the damping: K (lead - step / 2) = D step * rate.
    """
    stiffness, damping = rig.impedance(kinematics.forward(joints_rad)[1])
    return np.linalg.solve(stiffness, damping @ step_rad) * franka.RATE_HZ + step_rad / 2


def _at_most(vector: Floats, length: float) -> Floats:
    return vector / max(1.0, float(np.linalg.norm(vector)) / length)
