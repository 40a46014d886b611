"""MuJoCo inside an environment that we did not write: its start, and the robot's contacts.

Environments keep their model under any name, or none. So it is found by watching which one
MuJoCo is asked to step, and only while the environment's own `reset` or `step` runs.
"""

from __future__ import annotations

import math
from contextlib import contextmanager
from typing import Any, Callable, Iterator

import mujoco
import numpy as np

from robotrial_hosts.api import Floats, Signal
from robotrial_hosts.errors import Diverged
from robotrial_hosts.probe.contacts import ContactLog
from robotrial_hosts.probe.parts import ARM, SELF
from robotrial_hosts.probe.robot import RobotParts
from robotrial_hosts.signals import BODIES, UNITS

_OF_THE_DATA = ("qpos", "qvel", "act", "mocap_pos", "mocap_quat")
_OF_THE_MODEL = ("body_pos", "body_quat", "body_mass", "geom_size", "site_pos")
"""What resets draw that no state holds, such as a drawer's place or the mark of a goal."""
_UNSTABLE = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{x}")) for x in ("QPOS", "QVEL", "QACC")]


class Physics:
    def __init__(self) -> None:
        self._model: Any = None
        self._data: Any = None
        self._parts: RobotParts | None = None
        self._substeps = 0

    @property
    def found(self) -> bool:
        return self._model is not None

    @contextmanager
    def resetting(self) -> Iterator[None]:
        """Finds the model, which a reset may build anew."""
        seen: dict[str, tuple[Any, Any]] = {}

        def noting(name: str, real: Callable[..., None]) -> Callable[..., None]:
            def call(m: Any, d: Any, *rest: Any, **named: Any) -> None:
                seen[name] = m, d
                real(m, d, *rest, **named)

            return call

        with _replaced(noting, "mj_step", "mj_step2", "mj_forward"):
            yield
        # A model that is only ever posed may be a copy, as for inverse kinematics.
        model, self._data = (
            seen.get("mj_step") or seen.get("mj_step2") or seen.get("mj_forward") or (None, None)
        )
        if model is not self._model:
            self._model, self._parts = model, model and RobotParts.of(model)
        if self._parts:
            self._contacts = ContactLog(model, self._parts)
        if self.found:
            self._warnings = self._data.warning.number[_UNSTABLE]

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Takes the substeps one at a time, as MuJoCo does, and reads the contacts of each."""
        self._substeps = 0

        def sampling(name: str, real: Callable[..., None]) -> Callable[..., None]:
            def call(m: Any, d: Any, nstep: int = 1) -> None:
                for _ in range(nstep):
                    real(m, d)
                    if d is self._data and self._parts:
                        self._substeps += 1
                        if self._parts.any_counts(d.contact):
                            self._contacts.sample(d)

            return call

        try:
            with _replaced(sampling, "mj_step", "mj_step2"):
                yield
        except mujoco.FatalError as error:
            raise Diverged(f"the physics blew up: {error}") from error
        except Exception as error:
            self._check(error)  # dm_control raises where MuJoCo only warns.
            raise
        self._check(None)

    def start(self) -> dict[str, Floats]:
        owners = ((self._data, _OF_THE_DATA), (self._model, _OF_THE_MODEL)) if self.found else ()
        return {n: np.array(getattr(of, n), float).ravel() for of, names in owners for n in names}

    def units(self) -> dict[str, str]:
        """Of the signals that need no word on which object is the target."""
        if not self._parts:
            return {}
        names = ["arm_force_n"] + ["self_contact"] * self._parts.can_touch_itself
        return {**{name: UNITS[name] for name in names}, **{n + BODIES: "text" for n in names}}

    def signals(self, stepped: bool) -> dict[str, Signal]:
        """Over the step just taken. One whose physics went unseen has none to give."""
        if not self._parts or (stepped and not self._substeps):
            return {name: "" if name.endswith(BODIES) else math.nan for name in self.units()}
        touches, parts = self._contacts.drain(), self._parts
        force_n, pair = touches.peak(parts.counts, ARM)
        signals: dict[str, Signal] = {
            "arm_force_n": force_n,
            "arm_force_n" + BODIES: parts.named(pair),
        }
        if parts.can_touch_itself:
            links = parts.named(touches.peak(parts.counts, SELF)[1])
            signals.update({"self_contact": bool(links), "self_contact" + BODIES: links})
        return signals

    def _check(self, cause: Exception | None) -> None:
        # MuJoCo answers a bad state by starting again, which leaves finite, innocent numbers.
        if self.found and (self._data.warning.number[_UNSTABLE] != self._warnings).any():
            raise Diverged("the physics blew up: MuJoCo found the state unstable") from cause


@contextmanager
def _replaced(wrap: Callable[[str, Any], Any], *names: str) -> Iterator[None]:
    real = {name: getattr(mujoco, name) for name in names}
    vars(mujoco).update({name: wrap(name, function) for name, function in real.items()})
    try:
        yield
    finally:
        vars(mujoco).update(real)
