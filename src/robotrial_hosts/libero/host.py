"""The LIBERO host."""

from __future__ import annotations

from typing import Any, Sequence

from robotrial_hosts.actions import LIBERO_EE_DELTA, ActionMeaning
from robotrial_hosts.api import NativeTask, Offer, Scene, Start
from robotrial_hosts.errors import InputError
from robotrial_hosts.libero import install, protocol, suites
from robotrial_hosts.opengl import choose_opengl
from robotrial_hosts.simulator import SimulatorHost


class Libero(SimulatorHost):
    """LIBERO under its native protocol, with the probe on. Scene `i` is initial state `i`."""

    title, meaning = "LIBERO", LIBERO_EE_DELTA
    cameras, state = tuple(protocol.CAMERAS), protocol.STATE

    def __init__(self) -> None:
        super().__init__()
        self._task: str | None = None

    def offer(self) -> Offer:
        versions = install.versions()
        choose_opengl()
        return self.offering(install.load("robotrial_hosts.probe").signal_units(), versions)

    def native_tasks(self) -> Sequence[NativeTask]:
        return [task.native() for task in suites.tasks().values()]

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._check_meaning(meaning)
        if not 0 <= scene.index < suites.SCENES:
            raise InputError(
                f"{scene.task} has no scene {scene.index}: set `scenes` to {suites.SCENES} or fewer"
            )
        self._steps = None
        # A fixture borrows a task's scene, and sets goals of its own.
        task = scene.definition.get("scene_of", scene.task)
        goals = tuple(map(tuple, scene.definition.get("rivals", ())))
        if self._simulation is None or task != self._task:
            self.close()
            self._check_task(task, suites.tasks())
            self._simulation, self._task = _build(task), task
        start: Start = self._simulation.reset(scene.index, scene.seed, goals)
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
