"""How LIBERO is shown to a policy, as in openpi's and OpenVLA's evaluations."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np

from robotrial_hosts.api import Floats

CAMERAS = {"scene": "agentview", "wrist": "robot0_eye_in_hand"}
IMAGE_PIXELS = 256
STATE = {"ee_position": 3, "ee_axis_angle": 3, "gripper_qpos": 2}
STATE_OBSERVABLES = ("robot0_eef_pos", "robot0_eef_quat", "robot0_gripper_qpos")

SETTLING_STEPS = 10
SETTLING_ACTION = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0)


def state(observed: Mapping[str, Floats]) -> dict[str, Floats]:
    """The state fields, from a robosuite observation."""
    position, quaternion, fingers = (np.array(observed[name], float) for name in STATE_OBSERVABLES)
    return dict(zip(STATE, (position, axis_angle(quaternion), fingers)))


def axis_angle(xyzw: Floats) -> Floats:
    """With an angle of up to 2π: policies fail on the shorter, equivalent rotation."""
    w = min(1.0, max(-1.0, float(xyzw[3])))
    sine = math.sqrt(1.0 - w * w)
    return xyzw[:3] * 2.0 * math.acos(w) / sine if sine else np.zeros(3)
