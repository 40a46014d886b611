"""The interface of a policy: what chooses actions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Offer, Scene

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from robotrial_hosts.api import Floats, Image


@dataclass(frozen=True)
class Needs:
    """What a policy requires of a host, and how its actions are to be read."""

    actions: tuple[ActionMeaning, ...] | None
    """The meanings that it can answer in, best first. None if any will do."""
    cameras: tuple[str, ...] = ()
    state: tuple[str, ...] = ()
    rows: int = 8
    """How many rows of each chunk are executed before the next query, at most."""
    gripper: Literal["as_is", "close_above_half", "open_above_half", "open_from_tenth"] = "as_is"
    """Whether the gripper value is snapped to the host's open or closed command, and which way."""
    history: tuple[int, ...] = ()
    """Earlier images that it wants, each as a number of control steps back."""
    privileged: bool = False
    """Whether it sees true object poses and the task's definition. Reports flag this."""


@dataclass(frozen=True)
class Briefing:
    """What a policy is told before an attempt."""

    meaning: ActionMeaning
    """The meaning that its actions will be given."""
    seed: int
    scene: Scene | None = None
    """For privileged policies only."""


@dataclass(frozen=True)
class Query:
    """What a policy sees when it is asked for actions. Copy an array before changing it."""

    instruction: str
    images: Mapping[str, Image]
    """RGB, (height, width, 3), by camera."""
    state: Mapping[str, Floats]
    earlier: Mapping[int, Mapping[str, Image]] = field(default_factory=dict)
    """Images by steps back, as in `Needs.history`. The attempt's first stand in for older ones."""
    world: Mapping[str, Floats] = field(default_factory=dict)
    """For privileged policies only."""


class Policy(ABC):
    """A model server's client, or any Python object that chooses actions.

    Raise `Outage` when something that the policy depends on is away: the attempt is void and is
    tried again, though no claim may rest on that. Any other exception from `reset` or `act` counts
    as the policy's failure.
    """

    @abstractmethod
    def needs(self) -> Needs:
        """Answers without a server. Asked again after `connect`, which may refine it."""

    def connect(self) -> Mapping[str, str]:
        """Reach the server afresh, and return what it says of itself. Called after each outage."""
        return {}

    def warm_up(self, query: Query) -> ArrayLike | None:
        """Absorb a slow first inference, after each `connect` and outside any attempt.

        Actions that it returns are never executed, but are checked against their meaning.
        """
        return None

    def reset(self, briefing: Briefing) -> None:  # noqa: B027
        """Forget the previous attempt."""

    @abstractmethod
    def act(self, query: Query) -> ArrayLike:
        """A chunk of actions, of shape (rows, meaning.size)."""

    def close(self) -> None:  # noqa: B027
        """Release connections."""


class ManagedPolicy(Policy):
    """A policy with a server or a process behind it. Override what applies.

    These are no part of `Policy`, so a user's own method of the same name is never called.
    """

    reads_briefing = True
    """Whether it learns which meaning its actions get, and so may leave that to the host."""

    def fit(self, offer: Offer) -> None:
        """Adapts to the host before `needs` is read, or raises `InputError`."""

    def rows_at_most(self) -> int:
        """Of a chunk, whatever `connect` will find."""
        return self.needs().rows

    def rows_for_sure(self) -> int:
        """Of a chunk, before any trial. It may ask a server that robotrial has started."""
        return self.needs().rows

    def own_class(self) -> type:
        """The part of it that a user may have written, whose source a run fingerprints."""
        return type(self)

    def begin_attempt(self) -> None:
        """Before `reset`."""

    def end_attempt(self) -> None:
        """However the attempt ended."""

    def is_up(self, meaning: ActionMeaning) -> bool:
        """After its server has answered with an error: whether it still answers at all."""
        return False
