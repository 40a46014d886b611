"""A real Franka with two ZED cameras, through `droid.robot_env.RobotEnv`."""

from __future__ import annotations

import importlib
import sys
import time
from contextlib import nullcontext, suppress
from typing import IO, Any, Callable, Sequence, TypeVar

import numpy as np

from robotrial_hosts import franka, signals
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY, ActionMeaning
from robotrial_hosts.api import Floats, Host, Observation, Offer, Scene, Start
from robotrial_hosts.droid import limits
from robotrial_hosts.droid.arm import WATCH_S, Arm
from robotrial_hosts.droid.calibration import Calibration
from robotrial_hosts.droid.cameras import Cameras
from robotrial_hosts.droid.deadlines import TimedEnv
from robotrial_hosts.errors import HostError, InputError, RigFault, RobotrialError
from robotrial_hosts.lock import lock_rig
from robotrial_hosts.own_thread import Overdue, OwnThread

T = TypeVar("T")

_ACTIONS = (DROID_JOINT_VELOCITY, DROID_JOINT_POSITION)
_GRABS = 3


class Droid(Host):
    """A DROID rig. The settings are the serials of its cameras.

    The first `observe` or `reset` builds `RobotEnv`, which restarts the arm's controller and
    cycles the gripper. After a fault it is built anew, but only ever by `reset`.
    """

    def __init__(self, scene_camera: str | int, wrist_camera: str | int) -> None:
        self._cameras = Cameras(scene_camera, wrist_camera)
        self._serials = (str(scene_camera), str(wrist_camera))
        self._calibration: Calibration | None = None
        self._lock: IO[bytes] | None = None
        self._env: Any = None
        self._arm: Arm | None = None
        self._space: str | None = None
        """The action space, while steps are allowed."""
        self._faulted = self._closed = False
        # DROID's client belongs to the thread that made it, and the arm is watched between calls.
        self._thread: OwnThread | None = None

    def offer(self) -> Offer:
        calibrated = {k: n for k, n in franka.CALIBRATIONS.items() if k in self._calibrated()}
        arm = _parameter("robot_type")
        return Offer(
            cameras=("scene", "wrist"),
            state={**franka.STATE, **calibrated},
            actions=_ACTIONS,
            physical=True,
            joint_limits=limits.joint_limits(arm),
            signals={name: signals.UNITS[name] for name in ("joint_torque_nm", "ee_position_m")},
            versions={"droid": _parameter("droid_version"), "arm": arm},
            torque_limit_nm=franka.TORQUE_LIMIT_NM,
        )

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        if meaning not in _ACTIONS:
            raise InputError(f"DROID takes joint velocities or joint positions, not {meaning}")
        self._run(lambda: self._reset(meaning.space))
        return Start()

    def observe(self, cameras: Sequence[str]) -> Observation:
        return self._run(lambda: self._look(self._arm or self._build(), cameras))

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        return self._run(lambda: self._step(action, cameras))

    def hold(self) -> None:
        if self._thread is not None:
            self._run(self._hold)

    def close(self) -> None:
        if self._thread is not None:
            with suppress(RigFault):
                self._run(self._release)
            self._thread.end()
        self._thread, self._closed = None, True
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def _reset(self, space: str) -> None:
        self._space = None
        if self._arm and self._arm.stop and not self._faulted:
            # Nobody has been told of this one yet, so nobody can have cleared it.
            raise self._arm.stop
        if self._faulted:
            self._release()
            self._faulted = False
        arm = self._arm or self._build()
        self._look(arm, ())
        arm.go_home()
        self._space = space

    def _hold(self) -> None:
        if self._arm and self._faulted:
            # An arm that cannot be reached, or has stopped, is held by being left alone.
            with suppress(Exception):
                self._arm.hold()
        elif self._arm:
            self._arm.hold()
            if self._arm.stop:
                raise self._arm.stop

    def _step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        if self._arm is None or self._space is None:
            when = "after a fault" if self._faulted else "at first"
            raise _Refused(f"the arm takes no step {when} until it is reset")
        row = np.asarray(action, dtype=float)
        if row.shape != (8,) or not np.isfinite(row).all():
            raise RigFault(f"refused an action that is not 8 finite numbers: {row!s:.200}")
        self._arm.move(row, self._space)
        return self._look(self._arm, cameras, paced=True)

    def _look(self, arm: Arm, cameras: Sequence[str], paced: bool = False) -> Observation:
        # The arm is read whatever the cameras do: a collision can tear out a cable.
        try:
            with arm.pacer.looking() if paced else nullcontext():
                reading = self._grab()
                images = {name: self._cameras.rgb(reading, name) for name in cameras}
        finally:
            with arm.pacer.measuring_ahead() if paced else nullcontext():
                state, time_s = arm.measure(), time.monotonic()
        pose = np.array(state["cartesian_position"], dtype=float)
        return Observation(
            time_s=time_s,
            images=images,
            state={
                "joint_position": np.array(state["joint_positions"], dtype=float),
                "gripper_position": np.array([state["gripper_position"]], dtype=float),
                "cartesian_position": pose,
                **self._calibrated().state(reading),
            },
            signals={
                "joint_torque_nm": np.array(state["motor_torques_measured"], dtype=float),
                "ee_position_m": pose[:3].copy(),
            },
        )

    def _calibrated(self) -> Calibration:
        if self._calibration is None:
            _robot_env()
            self._calibration = Calibration(*self._serials)
        return self._calibration

    def _grab(self) -> Any:
        for _ in range(_GRABS):
            try:
                reading = self._env.look()
            except TypeError as error:
                # A failed grab returns None, which DROID then unpacks.
                raise RigFault("a camera gave no frame; check every camera's cable") from error
            self._cameras.check(reading)
            stale = self._cameras.stale(reading)
            if stale is None:
                return reading
        raise RigFault(f"{stale} gives only stale frames; check its cable")

    def _build(self) -> Arm:
        if self._faulted:
            raise _Refused("the rig could not be reached; a reset tries again")
        self._lock = self._lock or lock_rig(self._serials)
        env = _robot_env()(
            action_space="joint_position", gripper_action_space="position", do_reset=False
        )
        assert self._thread
        self._env = TimedEnv(env, self._thread)
        self._arm = Arm(self._env, _parameter("robot_type"))
        return self._arm

    def _release(self) -> None:
        env, self._env, self._arm, self._space = self._env, None, None, None
        # RobotEnv has no way to close, and a camera can be open only once. A lost one may raise.
        with suppress(Exception):
            env.camera_reader.disable_cameras()

    def _watch(self) -> None:
        arm = self._arm
        if arm is not None:
            try:
                arm.watch()
            except Exception as error:
                arm.stop = arm.stop or _as_fault(error)

    def _run(self, call: Callable[[], T]) -> T:
        def noting_faults() -> T:
            try:
                return call()
            except (_Refused, Overdue):
                raise
            except Exception as error:
                self._space, self._faulted = None, True
                if isinstance(error, RobotrialError):
                    raise
                raise _as_fault(error) from error

        if self._closed:
            raise RigFault("the host is closed")
        if self._thread is None:
            self._thread = OwnThread(self._watch, WATCH_S)
        try:
            return self._thread.run(noting_faults)
        except Overdue as overdue:
            # The client stays with the hung thread, and the next reset builds another.
            self._arm, self._space, self._faulted = None, None, True
            self._thread = OwnThread(self._watch, WATCH_S)
            raise RigFault(str(overdue)) from None


class _Refused(RigFault):
    """A call out of turn, which says nothing new about the rig."""


def _as_fault(error: Exception) -> HostError:
    if isinstance(error, HostError):
        return error
    return RigFault(
        f"DROID failed with {type(error).__name__}: {error}. "
        "Check the cameras, and that DROID's server runs on the control computer"
    )


def _robot_env() -> Any:
    try:
        return importlib.import_module("droid.robot_env").RobotEnv
    except Exception as error:
        raise InputError(
            f"cannot import droid.robot_env under {sys.executable}: {type(error).__name__}: "
            f"{error}. Set the host's `python:` to the interpreter that runs DROID on this rig"
        ) from error


def _parameter(name: str) -> str:
    """One of the rig's settings in droid/misc/parameters.py, which `RobotEnv` has imported."""
    value = getattr(sys.modules.get("droid.misc.parameters"), name, None)
    return str(value or "unknown").strip().lower()
