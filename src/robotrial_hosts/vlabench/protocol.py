"""How VLABench is shown to a policy, as in its evaluator."""

from __future__ import annotations

from typing import Mapping

CAMERAS = {"scene": 2, "wrist": 3, "right": 0, "left": 1}
"""Upstream goes by these indices too."""
STATE = {"ee_pose": 6, "gripper_closed": 1, "joint_position": 7, "ee_pose_at_rest": 6}
FINGER_OPEN_M = 0.04
INTENTION_M = 0.1

_NATIVE_SIGNALS = {"ik_converged": "boolean", "progress_score": "1", "intention_score": "1"}
_UNMEASURED = ("joint_torque_nm",)
"""The joints are stiff servos, which saturate on any ordinary step of their target."""


def signals(probed: Mapping[str, str]) -> dict[str, str]:
    measured = {name: unit for name, unit in probed.items() if name not in _UNMEASURED}
    return {**measured, **_NATIVE_SIGNALS}
