"""A connected robot's motions: a step, the way home, and holding still."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from robotrial_hosts.api import Floats, Signal
from robotrial_hosts.errors import RigFault, SafetyStop
from robotrial_hosts.lerobot_robot.driver import Driver
from robotrial_hosts.lerobot_robot.joints import Joint
from robotrial_hosts.lerobot_robot.servos import SIGNALS, is_gripper
from robotrial_hosts.pacing import Pacer

ARM_LOAD = "arm_load_pct"
# Going home, in shares of each joint's range. A range of 200° makes them 30°/s, 16° and 8°.
_HOME_SPEED, _BLOCKED, _ARRIVED = 0.15, 0.08, 0.04
_HOME_STEPS_A_SECOND = 2.0
"""Nor does a joint go home faster than this many of its largest steps a second."""
_SETTLE_S = 1.5
_COAST_S = 0.25
"""The longest that a velocity stays in force with no new command."""
_ADVICE = "clear its way, or raise its 'max_step' if that is too small to move it"
_CALLED_OFF = "robotrial was interrupted, so the arm was held on its way home"


class Arm:
    def __init__(self, driver: Driver, joints: Sequence[Joint], rate_hz: float) -> None:
        self.pacer = Pacer(rate_hz)
        self.powered = False
        self._driver, self._rate_hz, self._joints = driver, rate_hz, joints
        self._keys = [joint.key for joint in joints]
        self._is_position = np.array([joint.max_step is not None for joint in joints])
        self._is_gripper = np.array([is_gripper(joint.key) for joint in joints])
        self._low, self._high, self._span = (
            np.array([getattr(joint, name) for joint in joints]) for name in ("low", "high", "span")
        )
        self._max_step = np.array([joint.max_step or np.inf for joint in joints])
        self._measured = np.zeros(len(joints))
        self._measured_s = float("-inf")
        self._sent: Floats | None = None
        """The last command, until the arm is held. Holding twice would let it sink twice."""
        self._sent_s = 0.0
        self._goal = self._measured
        """What the joints are known to aim at."""

    def read(self) -> tuple[Mapping[str, Any], dict[str, Signal]]:
        """LeRobot's observation, and the servos' signals."""
        # The servos come first: a collision that tears out a camera's cable is still a collision.
        signals = self._poll()
        seen = self._driver.robot.get_observation()
        measured = [float(seen[j.key]) if j.max_step else 0.0 for j in self._joints]
        if not np.isfinite(measured).all():
            raise RigFault(f"the robot's measured position is not finite: {measured}")
        self._measured, self._measured_s = np.array(measured), time.monotonic()
        return seen, signals

    def move(self, row: Floats) -> None:
        """Within the limits once more, for a caller that has no guard."""
        with self.pacer.measuring():
            # A new goal clears an alarm of load, so none may be raised since the last look.
            self._poll(alarms_only=True)
            # The guard has pulled such a target back towards the joint, as `_near` does not.
            lead = row - self._measured
            pulled = (np.abs(lead) > 0.999 * self._max_step) & ((self._goal - row) * lead > 0)
            self._measure_again()
            target = self._near(np.where(pulled, self._goal, row).clip(self._low, self._high))
        with self.pacer.sending():
            self._send(target)

    def go_home(self, home: Floats, is_called_off: Callable[[], bool]) -> None:
        """Along a straight line in the joints, slowly. It stops at whatever is in its way."""
        if is_called_off():
            raise RigFault(_CALLED_OFF)
        for servos in self._driver.servos:
            servos.power()
        self.powered = True
        self.read()
        # A joint hangs below its goal, and would sink again if it were sent to where it is.
        goals = {k: at for bus in self._driver.servos for k, at in bus.positions(True).items()}
        aims = np.array([goals.get(k, at) for k, at in zip(self._keys, self._measured)])
        sag = _ARRIVED * self._span
        start = self._goal = aims.clip(self._measured - sag, self._measured + sag)
        # A joint that hangs more than a step below home could never be raised by a policy.
        arrived = np.minimum(sag, self._max_step)
        speed = np.minimum(_HOME_SPEED * self._span, _HOME_STEPS_A_SECOND * self._max_step)
        steps = max(int(np.ceil((np.abs(home - start) / speed).max() * self._rate_hz)), 1)
        for step in range(1, steps + round(_SETTLE_S * self._rate_hz)):
            target = start + (home - start) * min(step / steps, 1.0)
            with self.pacer.measuring():
                self.read()
            if is_called_off():
                raise RigFault(_CALLED_OFF)
            off = self._furthest(target, _BLOCKED * self._span)
            if off:
                raise SafetyStop(f"{off} is blocked on the way home; {_ADVICE}")
            if step > steps and not self._furthest(home, arrived):
                return
            with self.pacer.sending():
                self._send(self._near(target))
        raise RigFault(f"{self._furthest(home, arrived)} did not reach home; {_ADVICE}")

    def hold(self) -> None:
        """Where it is measured to be, so that a blocked joint does not push on."""
        sent, self._sent = self._sent, None
        if sent is None:
            return
        self._goal = self._measured
        robot = self._driver.robot
        if self._driver.servos:
            for servos in self._driver.servos:
                servos.hold()
        elif robot.supports_command_hold:
            robot.hold()
        else:
            # With a camera lost, the driver gives no position, and the last one must do.
            with suppress(Exception):
                self.read()
            self._send(np.where(self._is_gripper & self._is_position, sent, self._measured))
            self._sent = None

    def watch(self) -> None:
        """Between commands, as while a policy thinks."""
        if self._sent is not None:
            self._poll()
            self.end_coasting()

    def end_coasting(self) -> None:
        sent, overdue = self._sent, time.monotonic() - self._sent_s > _COAST_S
        if overdue and sent is not None and sent[~self._is_position].any():
            self._send(sent * self._is_position)

    def _measure_again(self) -> None:
        """The arm has moved since the last look, and a whole step if the policy was asked. Without
        a serial bus only a whole look tells how far, and there is no time for two in a period."""
        now = {key: at for servos in self._driver.servos for key, at in servos.positions().items()}
        if all(joint.key in now for joint in self._joints if joint.max_step):
            self._measured = np.array([now[j.key] if j.max_step else 0.0 for j in self._joints])
        elif time.monotonic() - self._measured_s > 1 / self._rate_hz:
            self.read()

    def _send(self, target: Floats) -> None:
        self._sent, self._goal, self._sent_s = target, target, time.monotonic()
        self._driver.robot.send_action(dict(zip(self._keys, target.tolist())))

    def _near(self, target: Floats) -> Floats:
        """Within a step of the joint, or else no further than its goal is already. Goals that
        followed a joint which sags by more than a step would lower it all the way."""
        low, high = self._measured - self._max_step, self._measured + self._max_step
        return target.clip(np.minimum(low, self._goal), np.maximum(high, self._goal))

    def _furthest(self, target: Floats, allowed: Floats) -> str | None:
        """The joint furthest from its target, if beyond what it is allowed. A gripper may well
        have something in it."""
        off = np.abs(target - self._measured) / allowed * (self._is_position & ~self._is_gripper)
        return self._joints[int(off.argmax())].name if off.max() > 1 else None

    def _poll(self, alarms_only: bool = False) -> dict[str, Signal]:
        buses = self._driver.servos
        read, faults = [], []
        for servos in buses:
            try:
                read.append(servos.poll(self.powered, alarms_only))
            except Exception as fault:
                faults.append(fault)
        if faults:
            raise max(faults, key=lambda fault: isinstance(fault, SafetyStop))
        if not (read and all(read)):
            return {}
        values = {name: np.concatenate([each[name] for each in read]) for name in SIGNALS}
        arm = [not is_gripper(name) for servos in buses for name in servos.names]
        return {**values, ARM_LOAD: float(np.abs(values["joint_load_pct"][arm]).max(initial=0))}
