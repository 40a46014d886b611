"""One attempt's trace beside its result: whether it is whole, and how the rollout went."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.store.attempts.attempt import Attempt, meaning_of
from robotrial.store.records import End, Manifest, Result
from robotrial.study.plan import Trial
from robotrial.study.tasks.task import Task
from robotrial_hosts.actions import ActionMeaning

_CLOCK_PERIODS = 1e-6
"""How far a simulator's clock may round, in control periods."""


@dataclass(frozen=True)
class Case:
    """An attempt to check, with its trial."""

    attempt: Attempt
    trial: Trial
    further: bool = False
    """Whether it is a further rollout of a trial that has its attempt."""

    @property
    def is_whole(self) -> bool:
        """Whether it ended in a way that leaves all its files."""
        return self.attempt.result is not None and self.attempt.result.end != End.KILLED


@dataclass(frozen=True)
class TracedAttempt:
    manifest: Manifest
    attempt: Attempt
    result: Result
    trial: Trial
    further: bool
    trace: Mapping[str, NDArray[Any]]
    phases_afterwards: Sequence[str]

    @cached_property
    def afterwards(self) -> int:
        """How many steps came after the rollout's end."""
        return sum(map(self.trace["phase"].tolist().count, self.phases_afterwards))

    @cached_property
    def task(self) -> Task:
        return self.manifest.plan.tasks[self.trial.task]

    @cached_property
    def steps(self) -> int:
        """Up to the rollout's end."""
        return len(self.trace["step"]) - 1 - self.afterwards

    @property
    def rows(self) -> int | None:
        """How many rows of a chunk its policy executes at most, if that is known."""
        facts = self.manifest.policies.get(self.trial.policy)
        return facts.rows if facts else None

    @property
    def meaning(self) -> ActionMeaning:
        return meaning_of(self.attempt.opening.action, self.manifest.host)

    @property
    def judged(self) -> bool:
        return "success" in self.trace

    @cached_property
    def attained_at(self) -> int | None:
        """The first step after which its goal held."""
        if not self.judged:
            return None
        names = [f"goal.{goal}" for goal in self.task.rivals] or ["success"]
        holds = np.logical_or.reduce([self.trace[name][1 : self.steps + 1] for name in names])
        return int(holds.argmax()) + 1 if holds.any() else None

    @cached_property
    def ended_at(self) -> int | None:
        """The step after which the environment ended its episode, if it has episodes and did."""
        if "ended" not in self.trace:
            return None
        ended = self.trace["ended"][1:]
        return int(ended.argmax()) + 1 if ended.any() else None

    def met(self, prefix: str, step: int) -> dict[str, bool]:
        """Whether each goal, or each stage, holds at this step."""
        return {
            name.removeprefix(prefix): bool(column[step])
            for name, column in self.trace.items()
            if name.startswith(prefix)
        }


def outlasted_by_video(traced: TracedAttempt) -> bool:
    """Whether the video goes on after the trace. This opens the video, so it is for voids only."""
    import av

    if (video := traced.attempt.video) is None:
        return False
    with av.open(str(video.resolve()), format="mp4") as container:
        return container.streams.video[0].frames > len(traced.trace["step"])


def gaps(traced: TracedAttempt, conducted: bool) -> Iterator[str]:
    trace, result, host = traced.trace, traced.result, traced.manifest.host
    rows = len(trace["step"])
    if (astray := trace["step"] != np.arange(rows)).any():
        row = int(astray.argmax())
        yield f"has a gap: row {row} holds step {trace['step'][row]}"
    if rows != (expected := (result.steps or 0) + result.held_steps + 1):
        yield f"has {rows} rows, where result.json accounts for {expected}"
    elapsed_s = np.diff(trace["time_s"])
    if not (elapsed_s >= 0).all() and conducted:
        yield f"its clock runs backwards at step {int((elapsed_s >= 0).argmin()) + 1}"
    elif conducted and not host.physical and host.rate_hz:
        # Only a clock that counts whole control periods can show that one is missing.
        periods = elapsed_s * host.rate_hz
        skips = periods > 1.5
        if skips.any() and np.abs(periods - periods.round()).max() < _CLOCK_PERIODS:
            yield f"has a gap: simulated time jumps at step {int(skips.argmax()) + 1}"
    # A kill leaves no counts, and Ctrl-C can come between a count and its row.
    if conducted and result.end not in (End.KILLED, End.INTERRUPTED):
        for what, stored, counted in (
            ("queries", result.queries, np.count_nonzero(trace["query"])),
            ("clipped steps", result.clipped_steps, np.count_nonzero(trace["clipped"])),
            ("held steps", result.held_steps, traced.afterwards),
        ):
            if stored != counted:
                yield f"holds another number of {what} than result.json"
