"""A log of corrections, as practice and the study of corrections both keep it.

Entries are only ever added. Those with one `subject` are the rollouts of one program, each
rewritten from the last by a correction. A library's own log lies in `SKILLS/practice/`, in no run.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, RootModel

from robotrial.documents.model import Frozen
from robotrial.programs.keys import Practised
from robotrial.programs.transcript import Exchange
from robotrial.store import files
from robotrial.store.records import End
from robotrial.store.run import PRACTICE as PRACTICE
from robotrial.study.plan import digest

LOG = "corrections.jsonl"


class _Entry(Frozen):
    subject: str
    """In a run, the folder name of the counted attempt that failed. In practice, the task."""
    author: str
    at: AwareDatetime


class Correction(_Entry):
    """Written before the model is asked anything about it."""

    kind: Literal["correction"] = "correction"
    text: str
    by: Literal["operator", "model"]
    blinded: bool = False
    """Whether a person saw the program for it while the run was blinded, which breaks the blind."""
    exchanges: tuple[Exchange, ...] = ()
    """In which a model gave it."""


class Judged(_Entry):
    """A rollout, once its outcome is known."""

    kind: Literal["rollout"] = "rollout"
    folder: Annotated[str, Field(pattern=r"^[\w-]{1,40}$")]
    """The name of a folder that is laid out as an attempt's."""
    result_sha256: str
    """Of its result file, which holds the checksums of its evidence."""
    end: End
    steps: int = 0
    success: bool | None
    """None if it is void."""
    by: Literal["host", "operator", "fault"]
    note: str = ""
    budget: int | None = None
    """In practice, the rollouts a task that were allowed. Format 1 did not say."""


class GaveUp(_Entry):
    kind: Literal["gave_up"] = "gave_up"
    exchanges: tuple[Exchange, ...] = ()
    """In which a model found nothing to say."""


class Learned(_Entry):
    """The last correction has become a skill. Only practice makes these."""

    kind: Literal["skill"] = "skill"
    file: str
    exchanges: tuple[Exchange, ...]


class Faulted(_Entry):
    """The rig failed between rollouts, so a person must clear it, even in a later invocation."""

    kind: Literal["rig_fault"] = "rig_fault"
    problem: str


LogEntry = Correction | Judged | GaveUp | Learned | Faulted


class LogLine(RootModel[Annotated[LogEntry, Field(discriminator="kind")]]):
    pass


def read_log(folder: Path) -> tuple[LogEntry, ...]:
    path = folder / LOG
    return tuple(line.root for line in files.read_lines(path, LogLine)) if path.exists() else ()


def by_subject(entries: Iterable[LogEntry]) -> dict[str, list[LogEntry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.subject].append(entry)
    return dict(grouped)


def task_folder(skills: Path, task: str) -> Path:
    """The hash keeps apart two tasks whose names differ only in case or punctuation."""
    words = "-".join(re.findall(r"[a-z0-9_]+", task.lower()))[:60]
    return skills / PRACTICE / f"{words}-{digest(task)[:6]}".lstrip("-")


def used(entries: Iterable[LogEntry]) -> Practised:
    """A void rollout in which the arm moved uses the budget too: someone could learn from it."""
    rollouts = corrections = 0
    for entry in entries:
        rollouts += isinstance(entry, Judged) and (entry.success is not None or entry.steps > 0)
        corrections += isinstance(entry, Correction)
    return Practised(rollouts=rollouts, corrections=corrections)


def practised(skills: Path) -> dict[str, Practised]:
    """By task, whichever study or command it was for."""
    counts = {task: used(each) for task, each in by_subject(read_log(skills / PRACTICE)).items()}
    return {task: count for task, count in sorted(counts.items()) if count != Practised()}


def budget_of(skills: Path) -> int:
    """The largest under which the library was practised, or 0 if its log names none."""
    entries = read_log(skills / PRACTICE)
    return max((each.budget or 0 for each in entries if isinstance(each, Judged)), default=0)
