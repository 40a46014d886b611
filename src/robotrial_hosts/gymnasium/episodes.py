"""What is the same in every host that plays the episodes of a Gymnasium environment."""

from __future__ import annotations

import gc
import hashlib
import random
import sys
from abc import abstractmethod
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Iterator, Mapping, Sequence

import numpy as np

from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Host, Judgement, NativeTask, Observation, Offer, Scene, Start
from robotrial_hosts.errors import Diverged, InputError, RigFault, RobotrialError
from robotrial_hosts.gymnasium.environment import Environment, Step, is_picture
from robotrial_hosts.gymnasium.simulators import Shutter
from robotrial_hosts.gymnasium.versions import versions
from robotrial_hosts.opengl import choose_opengl

if TYPE_CHECKING:
    from robotrial_hosts.api import Floats, Image
    from robotrial_hosts.gymnasium.physics import Physics

RENDER = "render"
"""The camera that shows what the environment's `render` gives."""
MAX_STATE_VALUES = 10_000
"""Of one field. Every step's state is stored, which a depth map's would be too large for."""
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
            signals=episode.physics.units() if episode.physics else {},
            versions=versions(classes),
            image_sizes={name: (i.shape[0], i.shape[1]) for name, i in first.images.items()},
            cautions=tuple(cautions),
        )


class Episode:
    """An environment's latest episode, as observations."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.physics: Physics | None = None
        self.running = False
        self.cameras: tuple[str, ...] = ()
        """Those of the environment's own observation."""
        self.cautions: list[str] = []
        self._fields: tuple[str, ...] = ()
        self._shutter: Shutter | None = None

    @property
    def can_render(self) -> bool:
        inner = self.environment.inner
        return inner is not None and inner.render_mode == "rgb_array"

    def begin(self, seed: int, index: int) -> dict[str, Floats]:
        """Resets the environment, and gives all that can be seen of its start."""
        self.running = False
        if not (self.cameras or self._fields):
            # Some environments import MuJoCo and build their model only at their first reset.
            self._sort(self._reset(seed, index))
        self.last, self._steps = Step(self._reset(seed, index), 0.0, False, False), 0
        if self.physics and not self.physics.found:
            self.physics = None
        self._take_in()
        self._unknown_at_start = self._unknown()
        self.running = True
        arrays = {"observed": np.concatenate([np.empty(0), *self._state.values()])}
        if self.physics:
            return {**self.physics.start(), **arrays}
        # With no physics to read, only the pictures show where the objects lie.
        pictures = hashlib.sha256(b"".join(self._picture(c).tobytes() for c in self.cameras))
        return {**arrays, "pictures_sha256": np.frombuffer(pictures.digest(), ">u4").astype(float)}

    def step(self, action: Floats) -> None:
        self.running = False
        with self.physics.stepping() if self.physics else nullcontext():
            self.last = self.environment.step(action)
        self._steps += 1
        self._take_in()
        for name in sorted(self._unknown() - self._unknown_at_start):
            raise Diverged(f"the physics blew up: {name} holds NaN")
        self.running = True

    def observation(self, cameras: Sequence[str]) -> Observation:
        return Observation(
            time_s=self._steps / self.environment.rate_hz,
            images={name: self._picture(name) for name in cameras},
            state=self._state,
            signals=self._signals,
            judgement=Judgement(bool(self.last.success)),
            reward=self.last.reward,
            ended=self.last.ended,
        )

    def _reset(self, seed: int, index: int) -> Mapping[str, Any]:
        with self.physics.resetting() if self.physics else nullcontext(), _seeded(seed):
            return self.environment.reset(seed, index)

    def _sort(self, observed: Mapping[str, Any]) -> None:
        """Tells pictures from state, by the first observation."""
        arrays = {name: np.asarray(value) for name, value in observed.items()}
        self.cameras = tuple(name for name, array in arrays.items() if is_picture(array))
        numbers = [n for n, a in arrays.items() if a.dtype.kind in "biuf" and n not in self.cameras]
        self._fields = tuple(n for n in numbers if 0 < arrays[n].size <= MAX_STATE_VALUES)
        self.cautions = [
            f"The observation {name!r} reaches no policy: it is neither an RGB picture (height, "
            f"width, 3, uint8) nor up to {MAX_STATE_VALUES:,} numbers."
            for name in arrays
            if name not in (*self.cameras, *self._fields)
        ]
        if not (self.cameras or self._fields):
            raise InputError(
                " ".join([*self.cautions, "Wrap the environment to give one of those"])
            )
        if len(self.cameras) == 1 and not self.environment.processed:
            self._shutter = Shutter.fit(self.environment.inner, arrays[self.cameras[0]])
        if "mujoco" in sys.modules:
            from robotrial_hosts.gymnasium.physics import Physics

            self.physics = Physics()

    def _take_in(self) -> None:
        self._state = {
            name: np.array(self.last.observed[name], float).ravel() for name in self._fields
        }
        self._signals = self.physics.signals(self._steps > 0) if self.physics else {}
        self._pictures: dict[str, Image] = {}

    def _unknown(self) -> set[str]:
        return {name for name, values in self._state.items() if np.isnan(values).any()}

    def _picture(self, name: str) -> Image:
        if name not in self._pictures:
            if name not in self.cameras:
                render = self.environment.inner.render
                picture = self._shutter.picture(render) if self._shutter else render()
            else:
                picture = self._shutter.picture() if self._shutter else self.last.observed[name]
            # A copy, since an environment may draw its next picture in the same array.
            self._pictures[name] = np.array(picture, order="C")
            if not is_picture(self._pictures[name]):
                raise InputError(
                    f"the environment's {name} gives no RGB picture; set `render: false`"
                )
        return self._pictures[name]


def _find_success(episode: Episode, meaning: ActionMeaning) -> None:
    """Some environments speak of success only in an episode's last step."""
    state = episode.observation(()).state
    rest = [g.open if g.kind == "gripper" else g.still(state) for g in meaning.groups]
    action = np.concatenate(
        [np.full(g.size, 0.0 if r is None else r) for g, r in zip(meaning.groups, rest)]
    )
    for _ in range(episode.environment.max_steps or _TRIED_STEPS):
        episode.step(action)
        if episode.last.success is not None:
            return
        if episode.last.ended:
            break
    raise InputError(episode.environment.no_success())


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a reset that draws from the global generators. A policy in this process may too."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def _alike(one: Mapping[str, Floats], other: Mapping[str, Floats]) -> bool:
    return all(one[name].tobytes() == other[name].tobytes() for name in one)


def _words(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}"


def check_setting(name: str, value: Any, kind: Any, example: str) -> None:
    """None stands for a setting that was left out."""
    if value is not None and (not isinstance(value, kind) or (value is True and kind is not bool)):
        raise InputError(
            f"the host's {name!r} cannot be {value!r}; write it as `{name}: {example}`"
        )
