"""An environment's latest episode, as a host's observations."""

from __future__ import annotations

import hashlib
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np

from robotrial_hosts.api import Floats, Image, Judgement, Observation
from robotrial_hosts.errors import Diverged, InputError
from robotrial_hosts.gymnasium.environment import Environment, Step, is_picture
from robotrial_hosts.gymnasium.simulators import Shutter, forget_last_episode
from robotrial_hosts.simulator import globally_seeded

if TYPE_CHECKING:
    from robotrial_hosts.gymnasium.physics import Physics

MAX_STATE_VALUES = 10_000
"""Of one field. Every step's state is stored, which a depth map's would be too large for."""


class Episode:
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
        forget_last_episode(self.environment.inner)
        with self.physics.resetting() if self.physics else nullcontext(), globally_seeded(seed):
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
