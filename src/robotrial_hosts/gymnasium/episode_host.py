"""What is the same in every host that plays the episodes of a Gymnasium environment."""

from __future__ import annotations

import gc
import sys
from abc import abstractmethod
from importlib.util import find_spec
from typing import Any, Mapping, Sequence

import numpy as np

from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Host, NativeTask, Observation, Offer, Scene, Start
from robotrial_hosts.errors import InputError, RigFault, RobotrialError
from robotrial_hosts.gymnasium.environment import Environment
from robotrial_hosts.gymnasium.episode import Episode
from robotrial_hosts.gymnasium.versions import versions
from robotrial_hosts.opengl import choose_opengl
from robotrial_hosts.simulator import globally_seeded

RENDER = "render"
"""The camera that shows what the environment's `render` gives."""
_TRIED_SEEDS = 6
_TRIED_STEPS = 1000
"""For a success signal, in an environment with no step limit."""


class EpisodeHost(Host):
    """Has one task's environment open at a time, since their OpenGL contexts spoil each other."""

    def __init__(self, title: str, render: bool | None) -> None:
        self._title, self._render = title, render
        self._offer: Offer | None = None
        self._natives: Sequence[NativeTask] = ()
        self._task: str | None = None
        self._episode: Episode | None = None

    @abstractmethod
    def _tasks(self) -> Sequence[NativeTask]:
        """Called once, before `_build`."""

    @abstractmethod
    def _build(self, task: str) -> Environment: ...

    def offer(self) -> Offer:
        if self._offer is None:
            if find_spec("mujoco"):
                choose_opengl()
            try:
                with globally_seeded(0):
                    self._natives = self._tasks()
                self._offer = self._survey(self._episode_of(self._natives[0].name))
            except InputError:
                raise
            except Exception as error:
                raise InputError(
                    f"{self._title} cannot run under {sys.executable}: {_words(error)}. Check the "
                    "host's settings, and that its `python:` has the environment's packages"
                ) from error
        return self._offer

    def native_tasks(self) -> Sequence[NativeTask]:
        self.offer()
        return self._natives

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        if meaning not in self.offer().actions:
            raise InputError(f"{self._title} takes {self.offer().actions[0]}, not {meaning}")
        planned = next((task for task in self._natives if task.name == scene.task), None)
        if planned is None:
            raise InputError(f"{self._title} has no task {scene.task!r}")
        try:
            episode = self._episode_of(scene.task)
            arrays = episode.begin(scene.seed, scene.index)
        except Exception as error:
            raise self._fault(error, "reset") from error
        words = episode.environment.instruction
        return Start(arrays, {} if words == planned.instruction else {"instruction": words})

    def observe(self, cameras: Sequence[str]) -> Observation:
        for name in set(cameras).difference(self.offer().cameras):
            raise InputError(f"{self._title} has no camera {name!r}")
        return self._running().observation(cameras)

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        episode = self._running()
        if episode.last.ended:
            raise RigFault(f"the episode of {self._title} has ended: reset it first")
        try:
            episode.step(action)
        except Exception as error:
            raise self._fault(error, "step") from error
        return self.observe(cameras)

    def close(self) -> None:
        episode, self._episode = self._episode, None
        if episode is not None:
            episode.environment.close()
            del episode
            # A renderer frees its context when it is collected, which must not be later.
            gc.collect()

    def _episode_of(self, task: str) -> Episode:
        if self._episode is None or task != self._task:
            self.close()
            # Some draw their layouts as they are built, and every process must get the same ones.
            with globally_seeded(0):
                self._episode, self._task = Episode(self._build(task)), task
        return self._episode

    def _running(self) -> Episode:
        if self._episode is None or not self._episode.running:
            raise RigFault(f"{self._title} has no scene yet: reset it first")
        return self._episode

    def _fault(self, error: Exception, call: str) -> RobotrialError:
        if isinstance(error, RobotrialError):
            return type(error)(str(error))
        return RigFault(f"{self._title} failed in {call}: {_words(error)}")

    def _survey(self, episode: Episode) -> Offer:
        """Plays a little, since spaces say nothing of success, seeding or physics."""
        environment = episode.environment
        start = episode.begin(0, 0)
        render = (
            not episode.cameras and episode.can_render if self._render is None else self._render
        )
        if render and (RENDER in episode.cameras or not episode.can_render):
            raise InputError(f"{self._title} cannot add the camera 'render'; remove `render: true`")
        first = episode.observation((*episode.cameras, *[RENDER] * render))
        state = {name: len(values) for name, values in first.state.items()}
        meaning = ActionMeaning.of(environment.groups(state), environment.rate_hz)
        _find_success(episode, meaning)

        cautions = [*environment.cautions, *episode.cautions]
        if all(_alike(start, episode.begin(seed, seed)) for seed in range(1, _TRIED_SEEDS)):
            cautions.append(
                f"{self._title} gave one and the same start for {_TRIED_SEEDS} different seeds. "
                "Scenes that start alike count as repeats of one, so more of them add nothing."
            )
        if not _alike(start, episode.begin(0, 0)):
            raise InputError(
                f"{self._title} gave two different starts for one seed, so policies could not "
                "meet the same scenes. Make its reset draw from `self.np_random` alone, and keep "
                "nothing from the episode before"
            )
        episode.running = False
        classes = [*environment.sources]
        classes += [] if environment.inner is None else [type(environment.inner.unwrapped)]
        return Offer(
            cameras=tuple(first.images),
            state=state,
            actions=(meaning,),
            physical=False,
            judges=True,
            rewards=True,
            signals=episode.physics.units() if episode.physics else {},
            versions=versions(classes),
            image_sizes={name: (i.shape[0], i.shape[1]) for name, i in first.images.items()},
            cautions=tuple(cautions),
        )


def _find_success(episode: Episode, meaning: ActionMeaning) -> None:
    """Some environments speak of success only in an episode's last step."""
    state = episode.observation(()).state
    action = np.zeros(meaning.size)
    for group, span in meaning.spans:
        still = group.open if group.kind == "gripper" else group.still(state)
        action[span] = np.clip(0.0 if still is None else still, group.low, group.high)
    for _ in range(episode.environment.max_steps or _TRIED_STEPS):
        episode.step(action)
        if episode.last.success is not None:
            return
        if episode.last.ended:
            break
    raise InputError(episode.environment.no_success())


def _alike(one: Mapping[str, Floats], other: Mapping[str, Floats]) -> bool:
    return all(one[name].tobytes() == other[name].tobytes() for name in one)


def _words(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}"


def check_setting(name: str, value: Any, kind: Any, example: str) -> None:
    """None stands for a setting that was left out."""
    if value is not None and (
        not isinstance(value, kind) or (type(value) is bool) != (kind is bool)
    ):
        raise InputError(
            f"the host's {name!r} cannot be {value!r}; write it as `{name}: {example}`"
        )
