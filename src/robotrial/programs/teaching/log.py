"""A log of corrections, as practice and the study of corrections both keep it.

Entries are only ever added. Those with one `subject` are the rollouts of one program, each
rewritten from the last by a correction.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, RootModel

from robotrial.documents.model import Frozen
from robotrial.programs.transcript import Exchange
from robotrial.store import files
from robotrial.store.records import End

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
