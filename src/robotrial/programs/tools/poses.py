"""The gripper's pose as programs give it: x, y and z in m, then yaw, tilt and roll in rad."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.programs.perception import ToolError
from robotrial.twin import kinematics, rig
from robotrial_hosts.api import Floats

_DOWN = np.diag([1.0, -1.0, -1.0])
_FURTHEST_M = 1.5
_LEVEL_RAD, _MOST_TILT_RAD = 1.58, 1.53
"""A tilt stops just short of level, where yaw and roll would be the same turn."""


def of_joints(joints_rad: Floats) -> Floats:
    frame, _ = kinematics.forward(joints_rad, rig.PINCH_M)
    roll, pitch, yaw = kinematics.euler_xyz(frame[:3, :3] @ _DOWN)
    x_m, y_m, z_m = frame[:3, 3]
    return np.array([x_m, y_m, z_m, _unwound(yaw, x_m, y_m), -pitch, roll])


def completed(given: Sequence[float], previous: Floats) -> Floats:
    """With the angles that were left off taken from `previous`."""
    if max(map(abs, given[:3])) > _FURTHEST_M:
        raise ToolError(f"{show(given)} is out of reach; positions are in metres")
    if any(abs(angle) > math.tau + 1e-3 for angle in given[3:]):
        raise ToolError(f"{show(given)} has an angle of over a full turn; angles are in radians")
    pose = np.array([*given, *previous[len(given) :]])
    tilt_rad, roll_rad = (math.remainder(angle, math.tau) for angle in pose[4:])
    if any(abs(math.remainder(angle, math.tau)) > _LEVEL_RAD for angle in given[4:]):
        raise ToolError(
            f"{show(given)} has a tilt or roll of over pi / 2; the gripper points down when both "
            "are 0"
        )
    tilt_rad = min(max(tilt_rad, -_MOST_TILT_RAD), _MOST_TILT_RAD)
    pose[3:] = _unwound(pose[3], *pose[:2]), tilt_rad, roll_rad
    return pose


def rotations(poses: Floats) -> Floats:
    """(n, 3, 3): the flange's axes, for poses (n, 6)."""
    turns = Rotation.from_euler("xyz", poses[:, [5, 4, 3]] * (1, -1, 1))
    return np.asarray(turns.as_matrix() @ _DOWN)


def lowest_m(poses: Floats) -> Floats:
    """(n,): the height of the gripper's lowest corner, were it open. It may be opened anywhere."""
    corners_m = [
        (x_m, side * y_m, z_m)
        for xs_m, y_m, z_m in (
            ((-0.011, 0.011), rig.OPENING_M / 2 + 0.008, rig.FINGERTIP_M),
            ((-0.02, 0.02), 0.056, 0.087 - rig.PINCH_M),  # The palm.
            ((-0.045, 0.09), 0.05, 0.025 - rig.PINCH_M),  # The wrist and its camera.
        )
        for x_m, side in product(xs_m, (-1, 1))
    ]
    return np.asarray(poses[:, 2] + (rotations(poses)[:, 2] @ np.transpose(corners_m)).min(axis=1))


def show(pose: Sequence[float] | Floats) -> str:
    return "[" + ", ".join(f"{round(value, 3) + 0.0:g}" for value in pose) + "]"


def _unwound(yaw_rad: float, x_m: float, y_m: float) -> float:
    """The wrist cannot turn through the yaw that faces back at the base."""
    outwards_rad = math.atan2(y_m, x_m)
    return outwards_rad + math.remainder(yaw_rad - outwards_rad, math.tau)
