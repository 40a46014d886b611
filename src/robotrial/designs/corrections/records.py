"""The study of corrections: what followed each agent's uncorrected rollout.

`RUN/corrections.jsonl` is in the run's log of checksums. It names each round's folder,
`RUN/corrected/ATTEMPT-FOLDER/ROUND/`, with the checksum of its result, and so of its evidence.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.programs.teaching.log import (
    Correction,
    GaveUp,
    Judged,
    LogEntry,
    by_subject,
    read_log,
)
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.publishing import OwnRecords
from robotrial.store.records import End
from robotrial.store.run import Run, Unfinished
from robotrial.study.plan import Plan

CORRECTED = "corrected"

Closed = Literal["success", "budget", "gave_up"]


@dataclass(frozen=True)
class Round:
    """A correction, and the rollout of the program that was rewritten from it."""

    correction: str
    author: str
    """The participant, or the model's name."""
    by: Literal["operator", "model"]
    blinded: bool
    """Whether a person saw the program for it while the run was blinded."""
    folder: Path | None = None
    """Laid out as an attempt's: `read_attempt` and `read_transcript` take it. None until it has
    been run and judged, as are `end` and `success`."""
    end: End | None = None
    success: bool | None = None
    voids: tuple[Path, ...] = ()
    """The void rollouts that came before it."""


@dataclass(frozen=True)
class FollowUp:
    uncorrected: bool
    """Whether the trial's counted attempt succeeded."""
    rounds: tuple[Round, ...]
    closed: Closed | None
    """None while it is open. Its count of corrections is then not yet known."""


def is_corrected(plan: Plan, policy: str) -> bool:
    """Only an agent can be corrected. Other policies may stand beside it in the study."""
    planned = plan.policies[policy]
    is_agent = (planned.kind, planned.source) == ("program", "agent")
    return is_agent and bool(CorrectionsPlan.of(plan).participants)


def read_corrected(run: Run) -> dict[str, FollowUp]:
    """By trial id, one for each scored trial of an agent. An uncorrected success has no rounds."""
    if not CorrectionsPlan.of(run.plan).participants:
        return {}
    courses, found = by_subject(read_log(run.folder)), {}
    for outcome in run.outcomes():
        if outcome.counted and outcome.marks and is_corrected(run.plan, outcome.trial.policy):
            entries = courses.get(outcome.counted.folder.name, ())
            found[outcome.trial.id] = follow_up(run.folder, run.plan, outcome.counted, entries)
    return found


def unfinished(run: Run) -> list[str]:
    """The ids of the trials whose follow-up is open. A run with any is not complete."""
    return [trial for trial, follow_up in read_corrected(run).items() if not follow_up.closed]


class CorrectedRollouts(OwnRecords):
    rollouts = (CORRECTED,)


class OpenCorrections(Unfinished):
    heading = "Failed, with their corrections still open"
    reason = "some trials await corrections"

    def count(self, run: Run) -> int:
        return len(unfinished(run))


def follow_up(run: Path, plan: Plan, counted: Attempt, entries: Sequence[LogEntry]) -> FollowUp:
    assert counted.marks
    uncorrected, folder = counted.marks.success, run / CORRECTED / counted.folder.name
    rounds: list[Round] = []
    for entry in entries:
        if isinstance(entry, Correction):
            rounds.append(Round(entry.text, entry.author, entry.by, entry.blinded))
        elif isinstance(entry, Judged) and rounds:
            last, path = rounds[-1], folder / entry.folder
            rounds[-1] = (
                replace(last, voids=(*last.voids, path))
                if entry.success is None
                else replace(last, folder=path, end=entry.end, success=entry.success)
            )
    closed: Closed | None = None
    if uncorrected or any(each.success for each in rounds):
        closed = "success"
    elif any(isinstance(entry, GaveUp) for entry in entries):
        closed = "gave_up"
    elif (
        sum(each.success is not None for each in rounds) >= CorrectionsPlan.of(plan).max_corrections
    ):
        closed = "budget"
    return FollowUp(uncorrected, tuple(rounds), closed)
