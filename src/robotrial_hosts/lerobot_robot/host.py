"""A real robot, from the settings that LeRobot's `--robot.` takes."""

from __future__ import annotations

import hashlib
import os
import threading
import time
from contextlib import suppress
from typing import IO, Any, Callable, Mapping, Sequence, TypeVar

import numpy as np

from robotrial_hosts import caller, signals
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Host, Observation, Offer, Scene, Start
from robotrial_hosts.errors import HostError, InputError, RigFault, RobotrialError
from robotrial_hosts.lerobot_robot.arm import ARM_LOAD, Arm
from robotrial_hosts.lerobot_robot.driver import Driver
from robotrial_hosts.lerobot_robot.joints import STATE, groups_of, joints_of, pose_of
from robotrial_hosts.lerobot_robot.servos import SIGNALS
from robotrial_hosts.lock import lock_rig
from robotrial_hosts.own_thread import OwnThread
from robotrial_hosts.packages import version

T = TypeVar("T")

_WATCH_S = 0.1
_NO_HOME = (
    "the host needs a 'home': the pose from which each attempt starts. Put the arm there by hand, "
    "and `robotrial pose STUDY` prints the line to add"
)


class LerobotRobot(Host):
    """Looking connects, and leaves the torque as it is. Only `reset` switches it on, and only
    `release` off. All but `reset` can do without a `home`."""

    def __init__(
        self,
        robot: Mapping[str, Any],
        home: Mapping[str, float] | None = None,
        fps: float = 30,
        max_step: float | Mapping[str, float] | None = None,
        limits: Mapping[str, Sequence[float]] | None = None,
        units: str | None = None,
    ) -> None:
        if not (isinstance(robot, Mapping) and isinstance(robot.get("type"), str)):
            raise InputError("'robot' needs LeRobot's 'type', as in {type: so101_follower, ...}")
        if isinstance(fps, bool) or not isinstance(fps, (int, float)) or not 1 <= fps <= 200:
            raise InputError("'fps' must be a number from 1 to 200: that of the training data")
        self._driver = Driver(robot)
        features = self._driver.robot.observation_features
        # As in LeRobot's own rollouts, a policy is given positions and velocities only.
        measured = [key for key, kind in features.items() if kind is float]
        acted = self._driver.robot.action_features
        self._state = [key for key in measured if key.endswith((".pos", ".vel")) or key in acted]
        self._sizes = {
            k: s[:2] for k, s in features.items() if isinstance(s, tuple) and s[2:] == (3,)
        }
        self._joints = joints_of(self._driver, self._state, units, limits, max_step, bool(home))
        self._home = np.array(pose_of(home, self._joints)) if home else None
        self._meaning = ActionMeaning.of(groups_of(self._joints, self._state), fps)
        self._arm = Arm(self._driver, self._joints, fps)
        self._locks: list[IO[bytes]] = []
        self._stepping = self._faulted = False
        self._unreported: HostError | None = None
        """A fault that was found between two calls."""
        self._thread = OwnThread(self._watch, _WATCH_S)
        self._closed = False

    def offer(self) -> Offer:
        servos = self._driver.servos
        given = [*SIGNALS, ARM_LOAD] if servos and all(each.reports for each in servos) else []
        calibration = repr([sorted(part.calibration.items()) for _, part in self._driver.parts])
        return Offer(
            cameras=tuple(self._sizes),
            state={STATE: len(self._state)},
            actions=(self._meaning,),
            physical=True,
            signals={name: signals.SERVO_UNITS[name] for name in given},
            versions={
                "lerobot": version("lerobot"),
                "calibration": hashlib.sha256(calibration.encode()).hexdigest()[:16],
            },
            image_sizes=self._sizes,
            names={STATE: tuple(self._state), "action": tuple(j.key for j in self._joints)},
            cautions=tuple(self._cautions()),
            calibrated={
                key: (each.low, each.high, each.units)
                for bus in servos
                for key, each in bus.ranges().items()
            },
            lacks=_NO_HOME if self._home is None else "",
        )

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        if self._home is None:
            raise InputError(_NO_HOME)
        if meaning != self._meaning:
            raise InputError(f"this robot takes {self._meaning}, not {meaning}")
        left = threading.Event()
        try:
            self._run(lambda: self._reset(lambda: left.is_set() or caller.has_left()))
        finally:
            left.set()  # Ctrl-C ends only the wait, and the arm would go on.
        return Start()

    def observe(self, cameras: Sequence[str]) -> Observation:
        return self._run(lambda: self._observe(cameras))

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        return self._run(lambda: self._step(np.asarray(action, dtype=float), cameras))

    def hold(self) -> None:
        if not self._closed:
            self._run(self._hold)

    def release(self) -> None:
        self._run(self._release)

    def close(self) -> None:
        if self._closed:
            return
        with suppress(HostError):
            self.hold()
        with suppress(HostError):
            self._run(lambda: self._disconnect(for_good=True))
        self._closed = True
        self._thread.end()
        for each in self._locks:
            each.close()

    def _reset(self, is_called_off: Callable[[], bool]) -> None:
        self._stepping = False
        if self._faulted:
            self._disconnect()
        self._connect()
        self._faulted = False
        assert self._home is not None
        self._arm.go_home(self._home, is_called_off)
        self._stepping = True

    def _step(self, row: Floats, cameras: Sequence[str]) -> Observation:
        if not self._stepping:
            raise RigFault("the arm takes no step until it is sent home")
        if row.shape != (len(self._joints),) or not np.isfinite(row).all():
            count = len(self._joints)
            raise RigFault(f"refused an action that is not {count} finite numbers: {row!s:.200}")
        self._arm.move(row)
        with self._arm.pacer.looking():
            return self._look(cameras)

    def _observe(self, cameras: Sequence[str]) -> Observation:
        """A loop that waits for a reply looks so often that `_watch` never has its turn."""
        seen = self._look(cameras)
        self._arm.end_coasting()
        return seen

    def _look(self, cameras: Sequence[str]) -> Observation:
        self._connect()
        seen, signalled = self._arm.read()
        state = np.array([seen[key] for key in self._state], dtype=float)
        images = {name: np.array(seen[name], dtype=np.uint8) for name in cameras}
        return Observation(time.monotonic(), images, {STATE: state}, signals=signalled)

    def _hold(self) -> None:
        """The last command may have overloaded a servo, and a new one clears its alarm."""
        try:
            self._arm.watch()
        finally:
            self._arm.hold()

    def _release(self) -> None:
        self._lock()
        self._arm.hold()
        self._stepping = self._arm.powered = False
        self._driver.release()

    def _lock(self) -> None:
        buses = [os.path.realpath(each.bus.port) for each in self._driver.servos]
        for name in (buses or [str(self._driver.robot)])[len(self._locks) :]:
            self._locks.append(lock_rig([name]))

    def _connect(self) -> None:
        if not self._driver.connected:
            self._lock()
            self._driver.connect()

    def _disconnect(self, for_good: bool = False) -> None:
        self._arm.powered = False
        self._driver.disconnect(for_good)

    def _watch(self) -> None:
        try:
            self._arm.watch()
        except Exception as error:
            self._unreported = self._stop(error)

    def _stop(self, error: Exception) -> HostError:
        self._stepping, self._faulted = False, True
        with suppress(Exception):
            self._arm.hold()
        if isinstance(error, HostError):
            return error
        said = " ".join(str(error).split())[:600]
        return RigFault(
            f"LeRobot failed with {type(error).__name__}: {said} Check the robot's power, and the "
            "cables of its servos and cameras"
        )

    def _run(self, call: Callable[[], T]) -> T:
        def stopping_on_faults() -> T:
            unreported, self._unreported = self._unreported, None
            if unreported:
                raise unreported
            try:
                return call()
            except Exception as error:
                fault = self._stop(error)
                if isinstance(error, RobotrialError):
                    raise
                raise fault from error

        if self._closed:
            raise RigFault("the host is closed")
        return self._thread.run(stopping_on_faults)

    def _cautions(self) -> list[str]:
        said = [
            "The arm stays powered when robotrial ends, so that it cannot fall. "
            "`robotrial release STUDY` rests it."
        ]
        if not self._driver.servos:
            said.append(
                "This robot's driver may let a raised arm fall as it connects, so start with the "
                "arm at rest. robotrial cannot see an overload. Keep the emergency stop in reach."
            )
        if not self._driver.keeps_torque:
            said[0] = (
                "robotrial never tells this robot to let go, but its driver may do so when the "
                "process ends. Give it a 'home' in which it can rest, and end there."
            )
        if any(joint.max_step is None for joint in self._joints):
            said.append("If the host's own process is killed, the last velocity stays in force.")
        return said
