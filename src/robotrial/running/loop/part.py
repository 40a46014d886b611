"""How a feature takes part in an attempt."""

from collections.abc import Mapping

from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import ActionSource
from robotrial.store.records import End, Marks


class LoopPart:
    """Subclass this in the feature's `loop.py`, and override what you need.

    One is made for each attempt of any study, so each method first asks whether the feature
    applies to the rollout's `plan`, `trial`, `task` or `matched` policy. They are called in the
    order below, and none at every step: that is what a source is for.
    """

    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout

    def check_start(self) -> None:
        """Raise `InputError` to refuse `rollout.observation` as a start. No attempt is left."""

    def columns(self) -> Mapping[str, object]:
        """Further columns of the trace, with their values in rows where a `Proposal` has none."""
        return {}

    def source(self) -> ActionSource | None:
        """A source of actions in place of `Chunks`. The policy has been reset by now."""
        return None

    def around(self, source: ActionSource) -> ActionSource:
        """A source that draws on `source`, to change what it sees or what it proposes."""
        return source

    def ended(self, end: End) -> End:
        """The name that a rollout's end is stored under, unless a fault ended it."""
        return end

    def afterwards(self, end: End) -> None:
        """Takes further steps, with `rollout.step_afterwards`. They change no success."""

    def close(self) -> None:
        """However the attempt ended. The arm is at rest, and the result is not yet written."""

    def settle(self, interrupted: bool) -> None:
        """Once the result is written: waits for whatever may still move the robot. If
        `interrupted`, robotrial is ending, and it must ask nothing."""

    def marks(self, end: End, marks: Marks) -> Marks:
        """The host's verdict. Features are asked from the last to the first, so that a design
        has its say after the measures."""
        return marks
