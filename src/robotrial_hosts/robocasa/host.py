"""The RoboCasa-365 host."""

from __future__ import annotations

from typing import Sequence

from robotrial_hosts.actions import ROBOCASA_EE_BASE_DELTA, ActionMeaning
from robotrial_hosts.api import NativeTask, Offer, Scene, Start
from robotrial_hosts.errors import InputError, RigFault
from robotrial_hosts.opengl import choose_opengl
from robotrial_hosts.packages import quiet
from robotrial_hosts.robocasa import install, protocol, tasks
from robotrial_hosts.simulator import SimulatorHost


class Robocasa(SimulatorHost):
    """RoboCasa-365 under its native protocol, with the probe on."""

    title, meaning = "RoboCasa", ROBOCASA_EE_BASE_DELTA
    cameras, state = tuple(protocol.CAMERAS), protocol.STATE

    def __init__(self, split: str = "pretrain") -> None:
        super().__init__()
        self._split = str(split).strip().lower()
        if self._split not in protocol.SPLITS:
            raise InputError(
                f"RoboCasa has no split {str(split)[:80]!r}; "
                f"choose from: {', '.join(protocol.SPLITS)}"
            )

    def offer(self) -> Offer:
        # RoboCasa imports MuJoCo.
        choose_opengl()
        versions = install.check()
        return self.offering(install.load("robotrial_hosts.probe").signal_units(), versions)

    def native_tasks(self) -> Sequence[NativeTask]:
        choose_opengl()
        suites = tasks.suites_of(install.registry())
        horizon = install.load("robocasa.utils.dataset_registry_utils").get_task_horizon
        return [tasks.native(suite, name, horizon(name)) for name, suite in suites.items()]

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._check_meaning(meaning)
        self._check_task(scene.task, [task.name for task in self.native_tasks()])
        self._steps = None
        self.close()
        build = install.load("robotrial_hosts.robocasa.kitchen").Kitchen
        try:
            with quiet():
                self._simulation = build(scene.task.partition("/")[2], self._split, scene.seed)
        except (OSError, ValueError) as error:
            # MuJoCo reports a missing mesh or texture as a ValueError.
            raise InputError(
                f"RoboCasa cannot build {scene.task}; its assets may be incomplete: {error}. "
                f"{install.DOWNLOAD}"
            ) from error
        except RuntimeError as error:
            raise RigFault(f"RoboCasa could not lay out scene {scene.index}: {error}") from error
        self._steps = 0
        start: Start = self._simulation.start
        return start


def offline() -> tuple[Offer, Sequence[NativeTask]]:
    return Robocasa.offering({}, {}), tasks.offline()
