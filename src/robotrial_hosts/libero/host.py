"""The LIBERO host."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Sequence

from robotrial_hosts.actions import LIBERO_EE_DELTA, ActionMeaning
from robotrial_hosts.api import NativeTask, Offer, Scene, Start
from robotrial_hosts.errors import InputError
from robotrial_hosts.factors import TABLETOP, Factor, levels_of
from robotrial_hosts.libero import install, protocol, suites
from robotrial_hosts.opengl import choose_opengl
from robotrial_hosts.simulator import SimulatorHost

_IMAGE_SIZE = Factor(
    "the side of both images", protocol.IMAGE_PIXELS, 32, 1024, "px", whole=True, visual=True
)


class Libero(SimulatorHost):
    """LIBERO under its native protocol, with the probe on. Scene `i` is initial state `i`."""

    title, meaning = "LIBERO", LIBERO_EE_DELTA
    cameras, state = tuple(protocol.CAMERAS), protocol.STATE
    factors = {**TABLETOP, "image_size": _IMAGE_SIZE}

    def __init__(self, image_size: int = protocol.IMAGE_PIXELS) -> None:
        super().__init__()
        if not _IMAGE_SIZE.takes(image_size):
            raise InputError(f"'image_size' cannot be {image_size!r}; it is {_IMAGE_SIZE}")
        self._factors = {**TABLETOP, "image_size": replace(_IMAGE_SIZE, plain=int(image_size))}
        self._task: str | None = None

    def offer(self) -> Offer:
        versions = install.versions()
        choose_opengl()
        offer = self.offering(install.load("robotrial_hosts.probe").signal_units(), versions)
        return replace(offer, factors=self._factors)

    def native_tasks(self) -> Sequence[NativeTask]:
        return [task.native() for task in suites.tasks().values()]

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._check_meaning(meaning)
        if not 0 <= scene.index < suites.SCENES:
            raise InputError(
                f"{scene.task} has no scene {scene.index}: set `scenes` to {suites.SCENES} or fewer"
            )
        levels, self._steps = levels_of(scene.levels, self._factors), None
        # A fixture borrows a task's scene, and sets goals of its own.
        task = scene.definition.get("scene_of", scene.task)
        goals = tuple(map(tuple, scene.definition.get("rivals", ())))
        if self._simulation is None or task != self._task:
            self.close()
            self._check_task(task, suites.tasks())
            self._simulation, self._task = _build(task), task
        start: Start = self._simulation.reset(scene.index, scene.seed, levels, goals)
        self._steps = 0
        return start


def _build(task: str) -> Any:
    choose_opengl()
    build = install.load("robotrial_hosts.libero.simulation").Simulation
    own = suites.tasks()[task]
    try:
        return build(own.file, own.initial_states())
    except (OSError, ValueError) as error:
        # MuJoCo reports a missing mesh or texture as a ValueError.
        raise InputError(
            f"LIBERO cannot build {task}; its assets may be missing: {error}. {install.REMEDY}"
        ) from error


def offline() -> tuple[Offer, Sequence[NativeTask]]:
    return Libero.offering({}, {}), suites.offline()
