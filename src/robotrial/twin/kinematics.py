"""Where the Franka's flange is, and how it moves with the joints. Needs no simulator."""

import math

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.api import Floats

_QUARTER = math.pi / 2
DENAVIT_HARTENBERG = (
    (0.0, 0.333, 0.0),
    (0.0, 0.0, -_QUARTER),
    (0.0, 0.316, _QUARTER),
    (0.0825, 0.0, _QUARTER),
    (-0.0825, 0.384, -_QUARTER),
    (0.0, 0.0, _QUARTER),
    (0.088, 0.0, _QUARTER),
)
"""Each joint's a in m, d in m and alpha in rad, in Craig's convention, as Franka publishes them."""
FLANGE_M = 0.107


def forward(joints_rad: Floats, beyond_m: float = 0.0) -> tuple[Floats, Floats]:
    """The pose (4, 4) and Jacobian (6, 7) of a point on the flange's axis, `beyond_m` past it.

    Both are in the frame of the base. The Jacobian's linear rows come first.
    """
    pose = np.eye(4)
    axes, origins = np.empty((3, 7)), np.empty((3, 7))
    for index, (a, d, alpha) in enumerate(DENAVIT_HARTENBERG):
        c, s = math.cos(joints_rad[index]), math.sin(joints_rad[index])
        ca, sa = math.cos(alpha), math.sin(alpha)
        pose = pose @ np.array(
            [
                [c, -s, 0, a],
                [s * ca, c * ca, -sa, -d * sa],
                [s * sa, c * sa, ca, d * ca],
                [0, 0, 0, 1],
            ]
        )
        axes[:, index], origins[:, index] = pose[:3, 2], pose[:3, 3]
    pose[:3, 3] += (FLANGE_M + beyond_m) * pose[:3, 2]
    (u, v, w), (x, y, z) = axes, pose[:3, 3:] - origins
    return pose, np.array([v * z - w * y, w * x - u * z, u * y - v * x, u, v, w])


def joint_step(
    joints_rad: Floats, jacobian: Floats, twist: Floats, homing: float, damping: float
) -> Floats:
    """The change of joints that gives a small twist, by damped least squares.

    The spare joint goes the share `homing` of its way to the home posture.
    """
    homing_rad = homing * (franka.HOME_RAD - joints_rad)
    damped = jacobian @ jacobian.T + damping * np.eye(6)
    rest = np.linalg.solve(damped, twist - jacobian @ homing_rad)
    return np.asarray(homing_rad + jacobian.T @ rest)


def euler_xyz(rotation: Floats) -> tuple[float, float, float]:
    """Extrinsic x, y and z angles in rad, which is how DROID gives an orientation."""
    return (
        math.atan2(rotation[2, 1], rotation[2, 2]),
        math.atan2(-rotation[2, 0], math.hypot(rotation[0, 0], rotation[1, 0])),
        math.atan2(rotation[1, 0], rotation[0, 0]),
    )
