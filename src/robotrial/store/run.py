"""A run folder, as read at one moment. Reading takes no lock and changes nothing."""

import re
import shlex
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from robotrial.core.errors import InputError
from robotrial.core.registry import parts
from robotrial.store import files
from robotrial.store.attempts.attempt import Attempt, read_attempt
from robotrial.store.events import Details, Event
from robotrial.store.records import FORMAT, Listed, Manifest, Marks
from robotrial.study.plan import IMPORTED, RECORDED, Plan, Trial

D = TypeVar("D", bound=Details)
MANIFEST = "manifest.json"
EVENTS = "events.jsonl"
ATTEMPTS = "attempts"
LISTED = "attempts.jsonl"
REPORT = "report"
SERVER_LOGS = "servers"
"""What started servers print. It is no evidence, and stays out of bundles."""
DRAFTS = ".drafts"
"""Half-filled forms, which are no evidence."""
PRACTICE = "practice"
"""The trial of a rollout that belongs to no run, and the folder of such rollouts."""
SUMS = "SHA256SUMS.json"
"""Only a bundle has this."""
ATTEMPT_NAME = re.compile(r"[0-9]{1,9}-[A-Z0-9]+")


Status = Literal["scored", "unscored", "pending"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What has become of one planned trial."""

    trial: Trial
    attempts: tuple[Attempt, ...]

    @property
    def counted(self) -> Attempt | None:
        """The first attempt that is not void."""
        return next((attempt for attempt in self.attempts if not attempt.void), None)

    @property
    def marks(self) -> Marks | None:
        return counted.marks if (counted := self.counted) else None

    @property
    def status(self) -> Status:
        if (counted := self.counted) is None:
            return "pending"
        return "scored" if counted.marks else "unscored"


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    attempts: tuple[Attempt, ...]
    """In the order that they began."""
    events: tuple[Event, ...]

    @property
    def plan(self) -> Plan:
        return self.manifest.plan

    def outcomes(self) -> list[Outcome]:
        """One for each planned trial, in the plan's order."""
        by_trial = defaultdict(list)
        for attempt in self.attempts:
            by_trial[attempt.opening.trial].append(attempt)
        return [Outcome(trial, tuple(by_trial[trial.id])) for trial in self.plan.trials]

    def counts(self) -> Counter[Status]:
        return self._counts.copy()

    @cached_property
    def _counts(self) -> Counter[Status]:
        return Counter(outcome.status for outcome in self.outcomes())

    def refuse_if_blinded(self, consequence: str) -> None:
        if self.blinded:
            raise InputError(
                f"{self.folder} is still blinded, {consequence}. Score every trial, or end the "
                f"blinding with: robotrial unblind {shlex.quote(str(self.folder))} --reason TEXT"
            )

    def awaiting(self) -> list[Outcome]:
        """Those that an operator has yet to score. A fault's failure counts at once, but how far
        it got is unknown until then, and leaving that out would flatter the graded scores."""
        if not self._counts["unscored"] and not any(
            t.goals or t.stages for t in self.plan.tasks.values()
        ):
            return []
        return [
            outcome
            for outcome in self.outcomes()
            if outcome.counted and (outcome.marks is None or self._lacks_grades(outcome))
        ]

    def _lacks_grades(self, outcome: Outcome) -> bool:
        assert outcome.counted
        task, verdict = self.plan.tasks[outcome.trial.task], outcome.counted.verdict
        graded = bool(task.goals or task.stages) and not task.rivals
        return graded and (verdict is None or verdict.by == "fault")

    def logged(self, kind: type[D]) -> list[D]:
        """The details of its events of one kind, in their order."""
        return [event.details for event in self.events if isinstance(event.details, kind)]

    @property
    def stopped_early(self) -> bool:
        return any(event.kind == "stopped_early" for event in self.events)

    @property
    def complete(self) -> bool:
        """Whether every trial is scored, apart from those that an early stop spared, and no
        feature has anything left to do."""
        counts = self.counts()
        scored = not counts["unscored"] and (not counts["pending"] or self.stopped_early)
        return scored and not self.unfinished()

    def unfinished(self) -> list[tuple["Unfinished", int]]:
        """Each kind of work that is still open, with how many trials it is open for."""
        kinds = (kind() for kind in parts("records", Unfinished))
        return [(kind, count) for kind in kinds if (count := kind.count(self))]

    @property
    def blinded(self) -> bool:
        """Whether policies' names must stay hidden. An amendment blinds a run again."""
        return self.plan.blind and not any(
            event.kind == "unblinded" and event.trials == len(self.plan.trials)
            for event in self.events
        )


class Unfinished(ABC):
    """Work that may still be open when every trial is scored. Until it is done the run is
    incomplete, and stays blinded. A feature that has any subclasses this in its `records.py`."""

    heading: str
    """Before the count, in `robotrial status`."""
    reason: str
    """After "Incomplete:", when a command ends."""

    @abstractmethod
    def count(self, run: Run) -> int:
        """Of trials."""


def was_conducted(plan: Plan) -> bool:
    """Whether robotrial's own loop ran it from a frozen plan, unlike an import or a recording."""
    foreign = plan.host.type in (IMPORTED, RECORDED)
    return not foreign and all(p.kind != "imported" for p in plan.policies.values())


class _Version(BaseModel):
    format: int


def check_format(folder: Path, damaged_ok: bool = False) -> None:
    """Refuses a folder that is no run, or that a later robotrial wrote."""
    try:
        version = _format(folder)
    except InputError:
        if damaged_ok:
            return
        raise
    if version > FORMAT:
        raise InputError(
            f"{folder} is in format {version}, and this robotrial reads up to format {FORMAT}; "
            "upgrade robotrial"
        )


def _format(folder: Path) -> int:
    path = folder / MANIFEST
    if not path.is_file():
        absent = "it is a file" if folder.exists() else "there is no such folder"
        problem = f"it has no {MANIFEST}" if folder.is_dir() else absent
        raise InputError(f"{folder} is not a run: {problem}")
    return files.read(path, _Version).format


def read_manifest(folder: Path) -> Manifest:
    check_format(folder)
    return files.read(folder / MANIFEST, Manifest)


def attempt_folders(folder: Path) -> list[Path]:
    found = (p for p in (folder / ATTEMPTS).glob("*") if ATTEMPT_NAME.fullmatch(p.name))
    return sorted(found, key=lambda path: int(path.name.partition("-")[0]))


def listed_attempts(folder: Path) -> list[Attempt]:
    lines = files.read_lines(folder / LISTED, Listed) if (folder / LISTED).exists() else ()
    under = folder / ATTEMPTS
    return [Attempt(under / e.name, e.opening, e.result, e.verdicts, listed=True) for e in lines]


def read_run(folder: Path, manifest: Manifest | None = None) -> Run:
    """A writer gives the `manifest` that it has written, since a large plan is large twice over."""
    manifest = manifest or read_manifest(folder)
    attempts = tuple(filter(None, map(read_attempt, attempt_folders(folder))))
    if listed := listed_attempts(folder):
        attempts = tuple(sorted((*attempts, *listed), key=lambda attempt: attempt.number))
    events = files.read_lines(folder / EVENTS, Event) if (folder / EVENTS).exists() else ()
    return Run(folder, manifest, attempts, events)
