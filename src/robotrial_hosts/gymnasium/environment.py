"""One task's environment, as an `EpisodeHost` drives it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Iterator, Mapping, Sequence

import numpy as np

from robotrial_hosts.action_groups import ActionGroup
from robotrial_hosts.api import Floats

SUCCESS_KEYS = ("is_success", "success")
"""In the order in which they are looked for in a step's `info`."""


@dataclass(frozen=True)
class Step:
    observed: Mapping[str, Any]
    """Arrays, by the names that a policy knows them by."""
    reward: float
    ended: bool
    success: bool | None
    """None if this step's `info` says nothing of it."""


class Environment(ABC):
    inner: Any
    """The Gymnasium environment, with its wrappers. None if it runs in another process."""
    rate_hz: float
    max_steps: int
    """Its own step limit, or 0 if it has none."""
    instruction: str
    """As of the latest reset."""
    processed = False
    """Whether something of the user's works on its observations after `inner` gives them."""
    cautions: Sequence[str] = ()
    sources: Sequence[type] = ()
    """Classes besides its own whose code decides an outcome."""

    @abstractmethod
    def reset(self, seed: int, index: int) -> Mapping[str, Any]:
        """The first observation of the episode with this seed, which is the task's `index`th."""

    @abstractmethod
    def step(self, action: Floats) -> Step: ...

    @abstractmethod
    def groups(self, state: Mapping[str, int]) -> Sequence[ActionGroup]:
        """Its action, given the length of each state field."""

    @abstractmethod
    def no_success(self) -> str:
        """What to tell a user when no step of a whole episode said whether it succeeded."""

    @abstractmethod
    def close(self) -> None: ...


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and then the environment itself."""
    while env is not None:
        yield env
        env = None if env is env.unwrapped else env.env


def attribute(env: Any, name: str) -> Any:
    """Of the outermost layer that has it. Gymnasium's own way to ask differs by version."""
    return next((getattr(e, name) for e in layers(env) if name in dir(e)), None)


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of an observation or an `info`, with nested keys joined by a dot."""
    if isinstance(value, (Mapping, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flattened(item, f"{name}.{key}" if name else str(key))
    else:
        yield name or "observation", value


def is_picture(array: Any) -> bool:
    return bool(array.dtype == np.uint8 and array.ndim == 3 and array.shape[2] == 3)
