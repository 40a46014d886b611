"""The VLABench host."""

from __future__ import annotations

import importlib
from typing import Any, Sequence

from robotrial_hosts.actions import VLABENCH_EE_POSE, ActionMeaning
from robotrial_hosts.api import NativeTask, Offer, Scene, Start
from robotrial_hosts.errors import InputError
from robotrial_hosts.signals import UNITS
from robotrial_hosts.simulator import SimulatorHost
from robotrial_hosts.vlabench import install, protocol, tracks


class Vlabench(SimulatorHost):
    """VLABench's tracks under its own protocol, with the probe on. Scene `i` is episode `i`."""

    title, meaning, torque_limit_nm = "VLABench", VLABENCH_EE_POSE, ()
    cameras, state = tuple(protocol.CAMERAS), protocol.STATE

    def offer(self) -> Offer:
        versions = install.versions()
        probe = importlib.import_module("robotrial_hosts.probe")
        return self.offering(protocol.signals(probe.signal_units()), versions)

    def native_tasks(self) -> Sequence[NativeTask]:
        return [
            native
            for track in tracks.TRACKS
            for task, episodes in install.episodes(track).items()
            for native in tracks.tasks_of(track, task, episodes)
        ]

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._check_meaning(meaning)
        # Each episode has its own objects, so no environment can be kept for the next.
        self.close()
        task, episode = _episode(scene)
        build = install.load().Simulation
        try:
            self._simulation = build(task, episode, scene.seed, scene.definition.get("rivals", ()))
        except (OSError, ValueError) as error:
            # dm_control reports a missing mesh or texture as a ValueError.
            raise InputError(
                f"VLABench cannot build scene {scene.index} of {scene.task}; its assets may be "
                f"missing: {error}. {install.DOWNLOAD}"
            ) from error
        self._steps = 0
        start: Start = self._simulation.start()
        return start


def offline() -> tuple[Offer, Sequence[NativeTask]]:
    return Vlabench.offering(protocol.signals(UNITS), {}), tracks.offline()


def _episode(scene: Scene) -> tuple[str, dict[str, Any]]:
    track, task = scene.definition.get("track"), scene.definition.get("task", "")
    episodes = install.episodes(track).get(task, []) if track in tracks.TRACKS else []
    if not episodes:
        raise InputError(
            f"VLABench runs its own tasks only, such as {tracks.TRACKS[0]}/select_fruit; "
            f"{scene.task} is not one"
        )
    if "episode" in scene.definition:
        episodes = episodes[scene.definition["episode"] :][:1]
    if not 0 <= scene.index < len(episodes):
        raise InputError(
            f"{scene.task} has no scene {scene.index}: set `scenes` to {len(episodes)} or fewer"
        )
    return task, episodes[scene.index]
