"""The table that every source is read into, and the rollouts that come of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from openpyxl.utils import get_column_letter
from pydantic import JsonValue

from robotrial.core.errors import InputError
from robotrial.documents.document import read_up_to
from robotrial.importers.cells import Uncalculated, worded
from robotrial.store.records import End, Marks
from robotrial.study.plan import STANDARD
from robotrial.study.schedule import MAX_TRIALS
from robotrial.study.tasks.task import Task

MAX_BYTES = 64 * 2**20
MAX_ROWS_ABOVE = 100
MAX_COLUMNS = 256
SHEET = "table"
"""The format of a table that people keep, as against a file that a known program wrote."""
T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    """What the user says that a source cannot. Each is the command's option of that name."""

    policy: Sequence[str] = ()
    task: Sequence[str] = ()
    column: Sequence[str] = ()
    success: Sequence[str] = ()
    blank: Literal["failure", "unscored"] | None = None
    distinct: bool = False


class NeedsOptions(InputError):
    """A refusal that these further words on the command line would resolve."""

    def __init__(self, problem: str, *words: str) -> None:
        super().__init__(problem)
        self.words = words


class SceneName(NamedTuple):
    label: str
    fingerprint: str | None = None
    """Set only if the source fixes the start itself, so that it is the same in any import."""


class VideoFile(NamedTuple):
    path: Path
    camera: str
    rate_hz: float | None = None
    """Set if it holds one frame a step at this rate, whatever rate it was saved at."""


@dataclass(slots=True)
class ImportedRollout:
    where: str
    """Its place in the source, as the user sees it. For messages only: it holds a local path."""
    policy: str | None = None
    task: str | None = None
    suite: str = ""
    episode: str | None = None
    """Its place in a program's evaluation. A rerun that has it too repeats its start."""
    proof: object = None
    """With the policy and task, what no other rollout can have, such as the moment of its start."""
    trial_id: str | None = None
    """Set if it was a trial of ours before, so that it stays the same trial."""
    scene: SceneName | None = None
    seed: int | None = None
    condition: str = STANDARD
    instruction: str = ""
    checkpoint: str | None = None
    end: End | None = End.IMPORTED
    """None if it was planned and never run."""
    detail: str = ""
    marks: Marks | None = None
    count_of: int = 0
    """If it is known only as a part of a count, how many trials that count has."""
    number: int = 0
    """What its sheet numbered it."""
    steps: int | None = None
    duration_s: float | None = None
    sum_reward: float | None = None
    max_reward: float | None = None
    started_at: datetime | None = None
    extra: dict[str, JsonValue] = field(default_factory=dict)
    videos: tuple[VideoFile, ...] = ()


Scored = tuple[ImportedRollout, dict[str, object]]
"""A rollout of a program's file, and its scores by name."""


class Row(NamedTuple):
    place: str
    cells: list[str]
    known: ImportedRollout | None = None
    """What a program's file says of it, apart from its scores."""

    def key(self, columns: Iterable["Column"]) -> tuple[str, ...]:
        return tuple(self.cells[column.at] for column in columns)


class Column(NamedTuple):
    at: int
    title: str

    @property
    def name(self) -> str:
        return self.title or get_column_letter(self.at + 1)

    def is_called(self, header: str) -> bool:
        return worded(self.name) == worded(header)

    def __str__(self) -> str:
        return f"column {get_column_letter(self.at + 1)} ({self.title or 'no header'})"


@dataclass(eq=False)
class Table:
    path: Path
    rows: list[Row]
    format: str = SHEET
    sha256: str = ""
    sheet: str = ""
    """Its name in a workbook."""
    columns: list[Column] = field(default_factory=list)
    roles: dict[str, list[Column]] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)
    """The roles that the user gave."""
    across: str | None = None
    """In a grid, what each column of results is: a trial, a scene, a policy or a task."""
    rollouts: list[ImportedRollout] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    """Those that it defines, rather than only names."""
    physical: bool = False
    """Whether it is known to come from a real rig."""
    notes: list[str] = field(default_factory=list)
    fallbacks: dict[str, str] = field(default_factory=dict)
    """A name for its `policy` or `task`, if the user gives no better one."""

    @classmethod
    def of(cls, path: Path, format: str, scored: Iterable[Scored]) -> "Table":
        """From a program's file, with a column for each of its scores."""
        found = list(scored)
        titles = list(dict.fromkeys(title for _, scores in found for title in scores))
        check_count(len(found), path)
        rows = [
            Row(each.where, ["" if s.get(t) is None else str(s[t]) for t in titles], each)
            for each, s in found
        ]
        return cls(path, rows, format, columns=[Column(*each) for each in enumerate(titles)])

    @cached_property
    def name(self) -> str:
        # A file's name may hold bytes that are not text, and JSON cannot.
        return self.path.resolve().name.encode(errors="replace").decode()

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def having(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.roles.get(role, ())]

    def free(self) -> list[Column]:
        """Those that have no role."""
        taken = self.having(*self.roles)
        return [column for column in self.columns if column not in taken]

    def repeats(self, columns: Sequence[Column]) -> bool:
        """Whether two rows are alike in all of these."""
        return len({row.key(columns) for row in self.rows}) < len(self.rows)

    def values(self, column: Column) -> list[str]:
        """Each one once, without the empty one."""
        return list(filter(None, dict.fromkeys(row.cells[column.at] for row in self.rows)))


def read(row: Row, column: Column, parse: Callable[[str], T]) -> T:
    try:
        if isinstance(row.cells[column.at], Uncalculated):
            raise ValueError("is a formula with no saved result; open the file and save it again")
        return parse(row.cells[column.at])
    except ValueError as error:
        raise InputError(f"{at(row, column)} {error}") from None


def at(row: Row, column: Column) -> str:
    """The start of a sentence about one cell."""
    cell = row.cells[column.at]
    return f"{row.place}, {column}: {repr(cell[:80]) if cell else 'the cell'}"


def some(texts: Sequence[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(repr(text[:60]) for text in texts[:most]) + more


def read_bytes(path: Path) -> bytes:
    content = read_up_to(path, MAX_BYTES)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB; split it")
    if not content.strip():
        raise InputError(f"{path}: the file is empty")
    return content


def check_count(count: int, where: object) -> None:
    if count > MAX_TRIALS:
        raise InputError(f"{where}: more rollouts than the limit of {MAX_TRIALS:,}; split them")
