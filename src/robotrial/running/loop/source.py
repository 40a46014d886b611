"""Where the loop gets its next action."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robotrial_hosts.api import Floats, Observation

if TYPE_CHECKING:
    from robotrial.running.loop.rollout import Rollout


@dataclass(slots=True)
class Proposal:
    """An action that has yet to pass the guard."""

    raw: Floats
    phase: str = "command"
    """Its row's `phase` in the trace."""
    snapped: bool = False
    """Whether its grippers' values come from an action that the guard has already passed."""
    looks: bool = False
    """Whether the observation after it must carry the policy's cameras."""
    latency_s: float = math.nan
    """Of the query whose first row it is."""
    frozen: bool = False
    """Whether it is the first row of a chunk whose rows are all equal."""
    columns: Mapping[str, object] | None = None
    """Its values in the columns that a `LoopPart` adds to the trace."""


class Waiting(Exception):
    """A source has no action yet for a real rig, which stays on its last target. The loop heeds
    the stop key, looks again and asks again. That takes no step."""


class ActionSource(ABC):
    """A source never moves the arm: the loop guards and sends whatever it proposes."""

    @abstractmethod
    def next(self, seen: Sequence[Observation]) -> Proposal:
        """`seen` is all that the policy may be shown: the present observation, after as many
        earlier ones as it needs. Raise `Finished` or `Stopped` to end the rollout, or `Waiting`."""


class Chunks(ActionSource):
    """Asks the policy, and gives the rows of its reply one by one before asking again."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._rows: deque[Floats] = deque()

    def next(self, seen: Sequence[Observation]) -> Proposal:
        rollout, rows = self._rollout, self._rows
        latency_s, frozen = math.nan, False
        if not rows:
            reply, latency_s = rollout.ask(seen)
            rows.extend(rollout.guard.admit(reply)[: rollout.rows])
            frozen = all_rows_equal(reply)
        raw = rows.popleft()
        return Proposal(raw, looks=not rows, latency_s=latency_s, frozen=frozen)


def all_rows_equal(reply: object) -> bool:
    """As a model gives when it fails to decode its actions. The guard has admitted `reply`."""
    chunk = np.atleast_2d(np.asarray(reply))
    return len(chunk) > 1 and bool((chunk == chunk[0]).all())
