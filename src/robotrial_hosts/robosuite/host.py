"""What is the same in every host that steps one robosuite environment at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Host, Observation, Offer
from robotrial_hosts.errors import InputError, RigFault

if TYPE_CHECKING:
    from robotrial_hosts.api import Floats


class RobosuiteHost(Host):
    """A subclass's `reset` builds `_simulation`, and sets `_steps` to 0 once it is ready."""

    title: str
    meaning: ActionMeaning
    cameras: tuple[str, ...]
    state: Mapping[str, int]

    def __init__(self) -> None:
        self._simulation: Any = None
        self._steps: int | None = None

    @classmethod
    def offering(cls, signals: Mapping[str, str], versions: Mapping[str, str]) -> Offer:
        return Offer(
            cameras=cls.cameras,
            state=dict(cls.state),
            actions=(cls.meaning,),
            physical=False,
            judges=True,
            world=True,
            signals=signals,
            versions=versions,
            torque_limit_nm=franka.TORQUE_LIMIT_NM,
        )

    def observe(self, cameras: Sequence[str]) -> Observation:
        simulation, steps = self._running()
        for name in set(cameras).difference(self.cameras):
            known = ", ".join(self.cameras)
            raise InputError(f"{self.title} has no camera {name!r}; it has {known}")
        return Observation(
            time_s=steps / self.meaning.rate_hz,
            images={name: simulation.cameras.image(name) for name in cameras},
            state=simulation.state,
            world=simulation.world(),
            signals=simulation.signals,
            judgement=simulation.judgement,
        )

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        simulation, steps = self._running()
        simulation.step(np.array(action, dtype=float))
        self._steps = steps + 1
        return self.observe(cameras)

    def close(self) -> None:
        simulation, self._simulation = self._simulation, None
        if simulation is not None:
            simulation.close()

    def _check_meaning(self, meaning: ActionMeaning) -> None:
        if meaning != self.meaning:
            raise InputError(f"{self.title} takes {self.meaning}, not {meaning}")

    def _running(self) -> tuple[Any, int]:
        if self._simulation is None or self._steps is None:
            raise RigFault(f"{self.title} has no scene yet: reset it first")
        return self._simulation, self._steps
