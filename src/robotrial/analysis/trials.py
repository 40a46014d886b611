"""The table of trials: its named columns, of which some are measures.

A feature adds to it with a subclass of `Columns` in its module `columns`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from robotrial.analysis.inference import Inference, Variable
from robotrial.analysis.pool import Pool, Row
from robotrial.core.registry import parts
from robotrial.statistics import Estimate
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import PlanSettings

if TYPE_CHECKING:
    from robotrial.analysis.cells import Cell
    from robotrial.analysis.measures import TrialMeasure
    from robotrial.measures.safety import Profile

T = TypeVar("T")
Value = str | int | float | bool | None


class Record(NamedTuple):
    """What one row of a listing is about."""

    trials: Trials
    row: Row
    """The trial, or the first of a cell's."""
    attempt: Attempt | None = None
    """In the listing of trials, the counted one."""
    about: Any = None
    """Whatever else is listed: a verdict, or the `Cell` of a task or a prompt."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: type
    of: Callable[[Record], Value]
    """None is unknown."""
    after: str = ""
    """The column that it follows, so that a released file keeps its order. Otherwise it follows
    the one that its feature gave before it, and the first of those comes last."""
    factor: bool = False
    """Whether it is something that the study varied, by which a reader may pick out trials."""


class Columns:
    """A feature's columns and measures. Nothing here may need the report's libraries.

    ::

        class Lighting(Columns):
            listings = {"trials": [Column("dim", bool, lambda at: at.row.trial.condition == "dim")]}

    Attributes:
        listings: Its columns of "trials", "attempts", "verdicts", "by_task" and "by_prompt". Every
            study has them, so they give None where the feature is not in use.
        measures: What it has estimated for each policy and compared between them.
    """

    listings: Mapping[str, Sequence[Column]] = {}
    measures: Sequence[TrialMeasure] = ()

    def __init__(self, plan: PlanSettings) -> None:
        """For columns that depend on what the first run planned."""

    def include(self, plan: PlanSettings) -> None:
        """For columns that each later run of a pool may add to."""

    def estimates(self, trials: Trials, cell: Cell) -> Mapping[str, Estimate | None]:
        """Further estimates of a cell, which follow from those of the measures."""
        return {}

    def counts(self, trials: Trials, cell: Cell) -> Mapping[str, int | None]:
        """What stands beside a cell's estimates in summary.json."""
        return {}


def features(plan: PlanSettings) -> list[Columns]:
    return [part(plan) for part in parts("columns", Columns)]


def arranged(groups: Iterable[Sequence[Column]]) -> dict[str, Column]:
    """The columns by name, in the order of their file."""
    following: dict[str, list[Column]] = {"": []}
    for group in groups:
        previous = ""
        for column in group:
            others = following.setdefault(column.after or previous, [])
            others.insert(0 if column.after else len(others), column)
            previous = column.name

    def after(name: str) -> Iterator[Column]:
        for column in following.pop(name, ()):
            yield from (column, *after(column.name))

    ordered = {column.name: column for column in after("")}
    if following:
        raise LookupError(f"no column is named {min(following)!r}, so none can follow it")
    return ordered


class Trials:
    """A pool's trials with all that the features know of them, each thing worked out once."""

    def __init__(self, pool: Pool, profile: Profile | None = None) -> None:
        self.pool, self.plan = pool, pool.runs[0].plan
        self.profile = profile
        """The safety profile that was asked for in place of the plan's."""
        self.features = features(self.plan)
        for part, run in product(self.features, pool.runs[1:]):
            part.include(run.plan)
        self.measures = {each.name: each for part in self.features for each in part.measures}
        """All but success, which is the core's own."""
        self._shared: dict[object, Any] = {}

    @cached_property
    def inference(self) -> Inference:
        return Inference.of(self.pool)

    def under(self, inference: Inference) -> Trials:
        """The same, analysed by other methods."""
        other = copy(self)
        other.inference = inference
        return other

    def shared(self, make: Callable[[Trials], T]) -> T:
        """`make(self)`, which is called only the first time."""
        if make not in self._shared:
            self._shared[make] = make(self)
        found: T = self._shared[make]
        return found

    def variable(self, measure: str) -> Variable | None:
        """None if the evidence for the measure was not recorded."""
        return self.shared(self.measures[measure].variable)
