"""The twin's fixed calibration: gripper, controller gains and cameras. Needs no simulator."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robotrial.twin.kinematics import euler_xyz
from robotrial_hosts.api import Floats

OPENING_M = 0.085
PINCH_M = 0.15
"""From the flange to the point between the pads. The fingers close along the flange's y."""
FINGERTIP_M = 0.014
"""How far the fingers reach past that point."""

IMAGE_WIDTH, IMAGE_HEIGHT = 320, 180
NEAR_M = 0.01
"""Cameras see nothing closer."""

_JOINT_STIFFNESS = np.diag([40.0, 30, 50, 25, 35, 25, 10])
_JOINT_DAMPING = np.diag([4.0, 6, 5, 5, 3, 2, 1])
_CARTESIAN_STIFFNESS = np.diag([400.0, 400, 400, 15, 15, 15])
_CARTESIAN_DAMPING = np.diag([37.0, 37, 37, 2, 2, 2])


def corners_of(cloth: str) -> list[str]:
    """What an observation's `world` calls a cloth's corners, in order round it."""
    return [f"{cloth}/corner{number}" for number in range(1, 5)]


def impedance(flange_jacobian: Floats) -> tuple[Floats, Floats]:
    """Stiffness and damping (7, 7) of DROID's controller: joint gains plus Cartesian ones."""
    return (
        _JOINT_STIFFNESS + flange_jacobian.T @ _CARTESIAN_STIFFNESS @ flange_jacobian,
        _JOINT_DAMPING + flange_jacobian.T @ _CARTESIAN_DAMPING @ flange_jacobian,
    )


@dataclass(frozen=True)
class Camera:
    """A pinhole camera. It looks along its own -z, with x to the right and y up."""

    on_flange: bool
    """Whether its vectors are in the flange's frame. Otherwise they are in the base's."""
    position_m: tuple[float, float, float]
    looks_at_m: tuple[float, float, float]
    up: tuple[float, float, float]
    fovy_deg: float

    @property
    def focal_px(self) -> float:
        return IMAGE_HEIGHT / 2 / math.tan(math.radians(self.fovy_deg) / 2)

    @property
    def pose(self) -> Floats:
        """(4, 4), in the frame that it is fixed to."""
        back = np.subtract(self.position_m, self.looks_at_m)
        right = np.cross(self.up, back)
        axes = np.column_stack([right, np.cross(back, right), back])
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0), self.position_m
        return pose

    @cached_property
    def calibration(self) -> tuple[float, ...]:
        """As in `franka.CALIBRATIONS`."""
        centre_px = (IMAGE_WIDTH - 1) / 2, (IMAGE_HEIGHT - 1) / 2
        angles_rad = euler_xyz(self.pose[:3, :3] * (1, -1, -1))
        return self.focal_px, self.focal_px, *centre_px, *self.position_m, *angles_rad


CAMERAS = {
    "scene": Camera(False, (1.1, -0.3, 0.58), (0.46, 0.0, 0.15), (0, 0, 1), fovy_deg=46),
    "wrist": Camera(True, (0.075, 0.0, 0.035), (0.02, 0.0, 0.22), (1, 0, 0), fovy_deg=62),
}
