"""A host under a person's control: it moves only when cleared, and a fault revokes that."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from robotrial.core.errors import (
    Diverged,
    HostError,
    RigFault,
    RobotrialError,
    SafetyStop,
    UnexplainedStop,
)
from robotrial.running.operator import Clearance, Operator
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Host, Observation, Offer, Scene, Start

_MOST_REWARD = 1e30
_CONNECT = (
    "Connect to the robot",
    "Its controllers may restart, and its gripper may open and close. Keep clear, with the "
    "emergency stop in reach.",
)
_GO_HOME = (
    "Send the arm home",
    "The arm moves to its home pose, and the gripper may open. Check that its way is clear.",
)
_GO_ON = ("Go on", "Nothing starts until you press Start. Check that the robot is at rest.")


class Rig:
    """Whatever goes wrong in the host comes out of here as a `HostError`."""

    def __init__(
        self, host: Host, operator: Operator, rehearsal: bool = False, offer: Offer | None = None
    ) -> None:
        self.fault: str | None = None
        """What a person must acknowledge before anything moves again."""
        self.host = host
        self._offer = offer or host.offer()
        self.operator = operator
        self._rehearsal_period_s = 1 / self._offer.rate_hz if rehearsal else 0.0
        self._due_s = 0.0
        self._connected = False
        self._cleared = False

    def offer(self) -> Offer:
        return self._offer

    def first_look(self, scene: Scene, meaning: ActionMeaning) -> Observation:
        """An observation to warm policies up with. At the first try a real arm stays put."""
        if self._offer.physical and self._connected:
            # Only a reset brings a real rig back from the fault that spoilt the last look.
            self.reset(scene, meaning)
        elif self._offer.physical:
            self._clear(*_CONNECT)
            self._connected = True
        with self._faults():
            return look_without_moving(self.host, scene, meaning)

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._clear(*_GO_HOME)
        with self._faults():
            start = self.host.reset(scene, meaning)
        self._cleared = True
        return start

    def observe(self, cameras: Sequence[str]) -> Observation:
        with self._faults():
            return self.host.observe(cameras)

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        if not self._cleared:
            raise RigFault(self.fault or "the arm has not been sent home")
        if self._rehearsal_period_s:
            # A simulator is slowed to real time, so that an operator can follow and stop it.
            time.sleep(max(self._due_s - time.monotonic(), 0))
            self._due_s = time.monotonic() + self._rehearsal_period_s
        with self._faults():
            observation = self.host.step(action, cameras)
            # Left out, such a step could only flatter a sum of costs.
            if observation.reward is not None and not abs(observation.reward) < _MOST_REWARD:
                raise Diverged(f"the host gave a reward of {observation.reward}")
            return observation

    def hold(self) -> HostError | None:
        """Never raises, as it runs while other errors are handled. Returns a stop that it found."""
        self._cleared = False
        try:
            self.host.hold()
        except (SafetyStop, UnexplainedStop) as stop:
            self.fault = str(stop)
            return stop
        except Exception as error:
            self.fault = self.fault or f"the arm could not be held: {error}"
        return None

    def _clear(self, action: str, detail: str) -> None:
        if self._offer.drives:
            self.operator.clear(Clearance(action, detail, self.fault))
        elif self.fault:
            self.operator.clear(Clearance(*_GO_ON, self.fault))
        self.fault = None

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._cleared = False
            if isinstance(error, RobotrialError):
                self.fault = str(error) if isinstance(error, HostError) else self.fault
                raise
            self.fault = f"the host raised {type(error).__name__}: {error}"
            raise RigFault(self.fault) from error


def look_without_moving(host: Host, scene: Scene, meaning: ActionMeaning) -> Observation:
    """A simulator has nothing to show until it has built a scene. A real rig is not reset."""
    offer = host.offer()
    if not offer.physical:
        host.reset(scene, meaning)
    return host.observe(offer.cameras)
