"""What hosts of simulators share: a base class for benchmarks, seeding, and MuJoCo's model."""

from __future__ import annotations

import math
import random
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, Collection, Iterator, Mapping, Sequence

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Factor, Floats, Host, Observation, Offer
from robotrial_hosts.errors import InputError, RigFault


class SimulatorHost(Host):
    """A benchmark with one action, one scene at a time, and the probe on.

    A subclass's `reset` builds `_simulation`, and sets `_steps` to 0 once it is ready. A simulation
    has `step`, `image`, `world` and `close`, and its latest `state`, `signals` and `judgement`.
    """

    title: str
    meaning: ActionMeaning
    cameras: tuple[str, ...]
    state: Mapping[str, int]
    torque_limit_nm: tuple[float, ...] = franka.TORQUE_LIMIT_NM
    factors: Mapping[str, Factor] = {}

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
            versions=dict(versions),
            torque_limit_nm=cls.torque_limit_nm,
            factors=cls.factors,
        )

    def observe(self, cameras: Sequence[str]) -> Observation:
        simulation, steps = self._running()
        for name in set(cameras).difference(self.cameras):
            known = ", ".join(self.cameras)
            raise InputError(f"{self.title} has no camera {name!r}; it has {known}")
        return Observation(
            time_s=steps / self.meaning.rate_hz,
            images={name: simulation.image(name) for name in cameras},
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

    def _check_task(self, task: str, known: Collection[str]) -> None:
        if task not in known:
            nearest = get_close_matches(task, known, n=1, cutoff=0)[0]
            raise InputError(
                f"{self.title} runs its own tasks only, such as {nearest}; {task} is not one"
            )

    def _running(self) -> tuple[Any, int]:
        if self._simulation is None or self._steps is None:
            raise RigFault(f"{self.title} has no scene yet: reset it first")
        return self._simulation, self._steps


@contextmanager
def globally_seeded(seed: int) -> Iterator[None]:
    """For an environment that draws from the global generators. A policy here may too."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def physics_of(model: Any) -> dict[str, float]:
    options = ("timestep", "integrator", "cone", "impratio", "solver", "iterations")
    return {name: float(getattr(model.opt, name)) for name in options}


def move_camera(model: Any, name: str, levels: Mapping[str, Any]) -> None:
    """Of a compiled MuJoCo model, with the camera fixed to the world. It turns about z."""
    import mujoco

    camera, turn_rad = model.cam(name), math.radians(levels["camera_turn_deg"])
    if levels["camera_shift_m"]:
        shift_m = camera.pos * 0
        mujoco.mju_rotVecQuat(shift_m, [levels["camera_shift_m"], 0, 0], camera.quat)
        camera.pos += shift_m
    if turn_rad:
        turn = [math.cos(turn_rad / 2), 0, 0, math.sin(turn_rad / 2)]
        mujoco.mju_mulQuat(camera.quat, turn, camera.quat.copy())


def scale_light(model: Any, levels: Mapping[str, Any]) -> None:
    """Every lamp of a compiled MuJoCo model, and the light that the cameras carry."""
    for kind in ("ambient", "diffuse", "specular"):
        getattr(model, f"light_{kind}")[:] *= levels["light"]
        getattr(model.vis.headlight, kind)[:] *= levels["light"]
