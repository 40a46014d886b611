"""Whole motions as joint positions, one for each control step, checked before the arm moves."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from robotrial.programs.perception import ToolError
from robotrial.programs.tools import poses
from robotrial.twin import kinematics, rig
from robotrial_hosts import franka
from robotrial_hosts.api import Floats
from robotrial_hosts.droid import limits as droid_limits

CLEARANCE_M = 0.001
"""Between the gripper and the table."""
JOINT_STEP_RAD = 0.06

_LIMITS = droid_limits.joint_limits("any")
_LOW_RAD, _HIGH_RAD = np.add(_LIMITS.low_rad, 0.05), np.subtract(_LIMITS.high_rad, 0.05)
_BASE_M = 0.22
"""From the base's axis. Any nearer, and the gripper may meet the arm."""
LOW_M, HIGH_M = (0.1, -0.6, -0.3), (0.85, 0.6, 0.8)
"""The corners of the box that the gripper stays in, in front of the robot."""
_SINKING_M_S, _SLIDING_M_S, _BRAKING_PER_S = 0.012, 0.05, 2.0
"""The speeds at the table, and their growth with height. The arm overshoots as it brakes."""
_SAMPLE_M, _SAMPLE_RAD = 0.005, 0.05
_ACCELERATION_M_S2 = 0.4
_SHORTEST_RAMP, _LONGEST_S, _MOST_SAMPLES = 5, 120, 2000
_HOMING, _DAMPING, _ITERATIONS = 0.03, 1e-5, 8
_SOLVED = 1e-4


def line(waypoints: Sequence[Floats]) -> Floats:
    """(n, 6): poses close together along straight lines, both ends included."""
    legs = [waypoints[0][None]]
    for start, end in pairwise(waypoints):
        way = end - start
        count = max(np.linalg.norm(way[:3]) / _SAMPLE_M, np.linalg.norm(way[3:]) / _SAMPLE_RAD, 1)
        legs.append(np.linspace(start, end, math.ceil(count) + 1)[1:])
    path = np.vstack(legs)
    if len(path) > _MOST_SAMPLES:
        raise ToolError("the path is too long for one call; split it")
    return path


def check_workspace(path: Floats, table_m: float) -> None:
    """A path that starts outside the workspace may come back in, but go no further out."""
    above_m = poses.lowest_m(path) - table_m
    if above_m.min() < min(CLEARANCE_M, above_m[0]) - _SOLVED:
        pose = path[above_m.argmin()]
        least_m = math.ceil(1000 * (pose[2] - above_m.min() + CLEARANCE_M)) / 1000
        raise ToolError(
            f"at {poses.show(pose)} the gripper would be in the table; z must be at least {least_m}"
        )
    beyond_m = np.maximum(LOW_M - path[:, :3], path[:, :3] - HIGH_M).max(axis=1)
    if beyond_m.max() > max(beyond_m[0], 0) + _SOLVED:
        raise ToolError(
            f"{poses.show(path[beyond_m.argmax()])} is outside the workspace, which runs from "
            f"{poses.show(LOW_M)} to {poses.show(HIGH_M)}"
        )
    out_m = np.hypot(path[:, 0], path[:, 1])
    if out_m.min() < min(_BASE_M, out_m[0]) - _SOLVED:
        where = poses.show(path[out_m.argmin()])
        raise ToolError(f"{where} is within {_BASE_M} m of the robot's base; go round it")


def solve(path: Floats, joints_rad: Floats) -> Floats:
    """(n, 7), by inverse kinematics from one pose to the next. `joints_rad` is at the first."""
    solved = [joints_rad]
    for pose, rotation in zip(path[1:], poses.rotations(path)[1:], strict=True):
        following = _reach(pose[:3], rotation, solved[-1])
        if following is None:
            raise ToolError(
                f"{poses.show(pose)} is out of reach{_on_the_way(pose, path)}; stay nearer to "
                "x = 0.5, y = 0, or tilt less"
            )
        solved.append(following)
    check_joints(np.array(solved))
    return np.array(solved)


def check_joints(path_rad: Floats) -> None:
    low, high = np.minimum(_LOW_RAD, path_rad[0]), np.maximum(_HIGH_RAD, path_rad[0])
    outside = np.argwhere((path_rad < low - _SOLVED) | (path_rad > high + _SOLVED))
    if len(outside):
        index, joint = outside[0]
        remedy = "a yaw that differs by pi grips alike" if joint == 6 else "it is out of reach"
        where = poses.show(poses.of_joints(path_rad[index]))
        raise ToolError(f"joint {joint + 1} would leave its range at {where}; {remedy}")


def timed(path_rad: Floats, path: Floats, speed_m_s: float, table_m: float) -> Floats:
    """(steps + 1, 7): the same joint path from rest to rest, within every limit of speed."""
    above_m = poses.lowest_m(path) - table_m
    spare_m_s = _BRAKING_PER_S * np.maximum(np.minimum(above_m[:-1], above_m[1:]), 0)
    ways_m = np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1)
    seconds = np.maximum(
        ways_m / np.minimum(speed_m_s, _SLIDING_M_S + spare_m_s),
        -np.diff(above_m) / (_SINKING_M_S + spare_m_s),
    )
    turns_rad = np.abs(np.diff(path_rad, axis=0)).max(axis=1)
    steps = np.maximum(seconds * franka.RATE_HZ, turns_rad / JOINT_STEP_RAD)
    clock = np.concatenate([[0], np.cumsum(steps)])
    if clock[-1] > _LONGEST_S * franka.RATE_HZ:
        raise ToolError(f"the motion would take over {_LONGEST_S} s")
    ticks = np.linspace(0, clock[-1], math.ceil(clock[-1]) + 1)
    even = np.column_stack([np.interp(ticks, clock, joint) for joint in path_rad.T])
    # A moving mean turns each change of velocity into a ramp, and never leaves the path's hull.
    ramp = max(_SHORTEST_RAMP, math.ceil(speed_m_s / _ACCELERATION_M_S2 * franka.RATE_HZ))
    padded = np.pad(even, ((ramp - 1, ramp - 1), (0, 0)), mode="edge")
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, ramp, axis=0).mean(axis=2))


def _reach(position_m: Floats, rotation: Floats, start_rad: Floats) -> Floats | None:
    joints_rad = start_rad
    for iteration in range(_ITERATIONS):
        frame, jacobian = kinematics.forward(joints_rad, rig.PINCH_M)
        turn_rad = Rotation.from_matrix(rotation @ frame[:3, :3].T).as_rotvec()
        twist = np.concatenate([position_m - frame[:3, 3], turn_rad])
        if np.abs(twist).max() < _SOLVED:
            # A leap between neighbouring poses means that the arm is passing a singularity.
            return joints_rad if np.abs(joints_rad - start_rad).max() < franka.JUMP_RAD else None
        homing = 0.0 if iteration else _HOMING
        joints_rad = joints_rad + kinematics.joint_step(
            joints_rad, jacobian, twist, homing, _DAMPING
        )
    return None


def _on_the_way(pose: Floats, path: Floats) -> str:
    return "" if np.allclose(pose, path[-1]) else f", on the way to {poses.show(path[-1])}"
