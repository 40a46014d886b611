"""Commanding a DROID arm, and noticing when it has stopped.

DROID reports no stop. After a reflex, Polymetis repeats the last state for at least a second and
then clears the error by itself, and DROID's next command restarts the controller. So the state's
timestamp is watched without a gap, and no command follows a reading that did not advance it.

A step has two remote calls, as in openpi's loop: the command, and one reading, which serves both
the observation and the next command. It is taken as late as can be, and repeated only if it is old
or lags the clock. `limits.command` allows for all that the arm can have done since.
"""

from __future__ import annotations

import time
from collections import deque
from typing import Any, Mapping

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.api import Floats
from robotrial_hosts.droid import limits
from robotrial_hosts.errors import HostError, RigFault, SafetyStop, UnexplainedStop
from robotrial_hosts.pacing import Pacer

WATCH_S = 0.1
FROZEN_S = 0.1
"""The state is renewed every millisecond. One that stands for this long means a stop."""
UNWATCHED_S = 0.8
"""A longer gap between readings could hide a whole reflex."""
FRESH_S = 0.05
HOME_TOLERANCE_RAD = 0.1
IGNORED_STEPS = 15

_REUSED_S = 0.02
"""The oldest that an observation's reading may be when a command follows it. A stop in that time
goes unseen until after the command."""
_LAG_S = 0.003
_STILL_RAD = 0.002
_PULL_RAD = 0.05
_WEAKEST_NM_PER_RAD = 5.0
"""Half the stiffness of the controller's softest joint."""


class Arm:
    """The arm of one `RobotEnv`. Once `stop` is set, nothing more is sent to it."""

    def __init__(self, env: Any, kind: str) -> None:
        self.stop: HostError | None = None
        self._env, self._kind = env, kind
        self._limits = limits.joint_limits(kind)
        self.pacer = Pacer(franka.RATE_HZ)
        self._stamp: tuple[int, int] | None = None
        self._asked_s = self._read_s = float("-inf")
        """When the latest reading was asked for, and when it came."""
        self._offsets_s: deque[float] = deque(maxlen=45)
        """Our clock less the robot's, at most, by each recent reading."""
        self._lags = False
        self._live: Mapping[str, Any] | None = None
        """The latest reading, if it showed the arm to be live and no command has followed it."""
        self._watched = False
        self._gripper: float | None = None
        """The gripper's last command, from a policy's first action until the arm is held."""
        self._ignored: list[Floats] = []
        self._target_rad: Floats | None = None

    def go_home(self) -> None:
        self._watched, self._gripper, self._target_rad, self._ignored = False, None, None, []
        self.measure()
        self._env.reset()
        off_rad = np.abs(np.subtract(self.measure()["joint_positions"], franka.HOME_RAD))
        # DROID swallows the errors of this move, so only the joints can say that it was made.
        if off_rad.max() > HOME_TOLERANCE_RAD:
            raise RigFault(
                f"the arm did not get home: joint {off_rad.argmax() + 1} is {off_rad.max():.2f} "
                "rad away. Clear its path, and check that its joints are unlocked"
            )
        self._watched = True

    def move(self, action: Floats, space: str) -> None:
        """Send one action when it is due."""
        state = self._measure_when_due()
        measured_rad = np.array(state["joint_positions"])
        self._check_following(measured_rad, np.array(state["joint_torques_computed"]))
        age_s = time.monotonic() - self._asked_s
        row, space, self._target_rad = limits.command(action, space, state, age_s, self._limits)
        self._gripper, self._live = row[7], None
        with self.pacer.sending():
            self._env.update_robot(
                row, action_space=space, gripper_action_space="position", blocking=False
            )

    def hold(self) -> None:
        """Bring the target back to the arm, which would otherwise press on towards the last one.

        The gripper keeps its command: its measured width would loosen a grasp.
        """
        if self._gripper is not None and self.stop is None:
            self._live = None
            try:
                self.move(np.append(np.zeros(7), self._gripper), "joint_velocity")
            finally:
                self._gripper = None

    def watch(self) -> None:
        if self._watched and self.stop is None:
            self.measure()

    def measure(self) -> Mapping[str, Any]:
        """A state that is known to be live."""
        # A stamp from long ago would make even a frozen one look new.
        if time.monotonic() - self._read_s > 2 * WATCH_S:
            self._read()
        since_s, repeated = time.monotonic(), False
        while True:
            previous, waited_s = self._stamp, time.monotonic() - since_s
            state = self._read()
            # An arm that stopped since the last reading has a new stamp too, but a late one.
            if self._stamp != previous and (repeated or not self._lags):
                self._live = state
                return state
            repeated = True
            if waited_s > FROZEN_S:
                raise self._stopped("the arm has stopped", state)
            time.sleep(0.002)

    def _measure_when_due(self) -> Mapping[str, Any]:
        for _ in range(5):
            with self.pacer.measuring():
                state = self._reusable() or self.measure()
            if self.stop is not None:
                raise self.stop
            if time.monotonic() - self._asked_s < FRESH_S:
                return state
            self._live = None
        raise RigFault("this computer is too busy to command the arm on fresh readings")

    def _reusable(self) -> Mapping[str, Any] | None:
        return self._live if self.pacer.next_command_s() - self._read_s < _REUSED_S else None

    def _read(self) -> Mapping[str, Any]:
        self._live, self._asked_s = None, time.monotonic()
        reply: tuple[Mapping[str, Any], Mapping[str, int]] = self._env.get_state()
        state, stamps = reply
        gap_s, self._read_s = time.monotonic() - self._read_s, time.monotonic()
        self._stamp = stamps["robot_timestamp_seconds"], stamps["robot_timestamp_nanos"]
        stamp_s = self._stamp[0] + self._stamp[1] / 1e9
        self._offsets_s.append(self._read_s - stamp_s)
        self._lags = self._offsets_s[-1] > min(self._offsets_s) + _LAG_S
        if self._watched and gap_s > UNWATCHED_S and self.stop is None:
            self.stop = RigFault(f"the arm went unread for {gap_s:.1f} s, which could hide a stop")
        if not np.isfinite([state["joint_positions"], state["joint_velocities"]]).all():
            raise RigFault("the arm reports joint positions or speeds that are not numbers")
        return state

    def _check_following(self, measured_rad: Floats, torque_nm: Floats) -> None:
        """Raises if the arm neither moves nor strains towards its targets.

        One that presses on the table strains, and is left to the policy.
        """
        pull = np.zeros(7) if self._target_rad is None else self._target_rad - measured_rad
        strains = pull @ torque_nm >= _WEAKEST_NM_PER_RAD * (pull @ pull)
        slack = np.abs(pull).max() > _PULL_RAD and not strains
        moved = self._ignored and np.abs(measured_rad - self._ignored[0]).max() > _STILL_RAD
        self._ignored = [*self._ignored, measured_rad] if slack and not moved else []
        if len(self._ignored) >= IGNORED_STEPS:
            raise self._stopped(f"the arm has ignored {IGNORED_STEPS} commands in a row", None)

    def _stopped(self, what: str, state: Mapping[str, Any] | None) -> HostError:
        limit = state and limits.broken_limit(self._kind, state)
        error: HostError
        if self._gripper is None:
            error = RigFault(f"{what}. Release its stop button, and look in Franka Desk")
        elif limit:
            error = SafetyStop(f"{what}: {limit}")
        else:
            error = UnexplainedStop(
                f"{what}, and DROID does not say why: it may be a collision, "
                "a stop button or a fault of the control computer"
            )
        self.stop = self.stop or error
        return error
