"""One action that throws the arm at a pose, with no thought of braking."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.twin import kinematics, rig
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_VELOCITY, ActionMeaning
from robotrial_hosts.api import Floats

_HOMING = 0.1
"""How strongly the spare joint is drawn to the home posture."""


@dataclass(frozen=True)
class Aim:
    position_m: tuple[float, float, float]
    """Of the point between the pads."""
    yaw_rad: float
    closed: bool
    lean_rad: float = 0.0
    """From pointing straight down, about the base's x. Positive points the fingers towards +y."""


def lunge(aim: Aim, joints_rad: Floats, meaning: ActionMeaning) -> Floats:
    """(1, 8). The arm's target goes all the way there, or as far as the host lets it jump."""
    pose, jacobian = kinematics.forward(joints_rad, rig.PINCH_M)
    wanted = Rotation.from_euler("xzx", [np.pi, aim.yaw_rad, aim.lean_rad])
    turn_rad = (wanted * Rotation.from_matrix(pose[:3, :3]).inv()).as_rotvec()
    twist = np.concatenate([aim.position_m - pose[:3, 3], turn_rad])
    jump_rad = kinematics.joint_step(joints_rad, jacobian, twist, _HOMING, 1e-4)
    jump_rad /= max(1.0, np.abs(jump_rad).max() / franka.JUMP_RAD)
    arm = jump_rad / franka.JUMP_RAD if meaning == DROID_JOINT_VELOCITY else joints_rad + jump_rad
    return np.array([[*np.clip(arm, meaning.low, meaning.high), float(aim.closed)]])
