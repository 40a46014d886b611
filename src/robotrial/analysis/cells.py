"""The scores of one policy on a set of trials: a task, a prompt, or the whole study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from robotrial.analysis.accounting import Tally, tally
from robotrial.analysis.inference import SUCCESS
from robotrial.analysis.measures import ByPolicy, Detail, TrialMeasure, ends
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Column, Record, Trials
from robotrial.statistics import Estimate

PRIMARY = TrialMeasure("success", "success", lambda _: SUCCESS)
"""The measure that every study has, and that decides unless the plan names another."""


def measure_named(trials: Trials, name: str) -> TrialMeasure:
    """One that cannot be had here, such as a user's own that was not imported, has no values."""
    known = {PRIMARY.name: PRIMARY, **trials.measures}
    return known.get(name) or TrialMeasure(name, name.replace("_", " "), lambda _: None)


@dataclass(frozen=True)
class Cell:
    rows: Sequence[Row] = field(repr=False)
    tally: Tally
    estimates: dict[str, Estimate | None]
    """By name. None for a measure that was not recorded, or is not broken down so finely."""
    grouped: dict[str, str]
    """The group in summary.json of each measure that has one."""
    counts: dict[str, int | None] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Estimate:
        if (estimate := self.estimates[name]) is None:
            raise KeyError(name)
        return estimate

    @property
    def success(self) -> Estimate:
        return self[PRIMARY.name]

    @property
    def mean_steps(self) -> float | None:
        """Like `mean_duration_s`, over the counted attempts that have one, failures included."""
        return _mean(r.counted.result.steps for r in self.rows if r.counted and r.counted.result)

    @property
    def mean_duration_s(self) -> float | None:
        counted = (row.counted for row in self.rows if row.counted)
        return _mean(each.result.duration_s for each in counted if each.result)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def side_by_side(rows: ByPolicy, trials: Trials, detail: Detail = Detail.TASK) -> dict[str, Cell]:
    """A cell for each policy. Readers pick out the best, so its intervals allow for that."""
    least = min(detail, Detail.LEVEL)
    measures = [each for each in (PRIMARY, *trials.measures.values()) if each.detail >= least]
    found = {m.name: m.estimates(trials, rows) if m.detail >= detail else {} for m in measures}
    grouped = {each.name: each.group for each in measures if each.group}
    cells = {
        policy: Cell(part, tally(part), {n: by.get(policy) for n, by in found.items()}, grouped)
        for policy, part in rows.items()
    }
    for each in cells.values():
        for feature in trials.features:
            each.estimates.update(feature.estimates(trials, each))
            each.counts.update(feature.counts(trials, each))
    return cells


def cell(rows: Sequence[Row], trials: Trials, detail: Detail = Detail.LEVEL) -> Cell:
    """Of one policy at one level of a design, or under one prompt."""
    return side_by_side({"": rows}, trials, detail)[""]


def estimate_columns(name: str, head: str = "", after: str = "") -> list[Column]:
    """Of by_task.csv: an estimate, under `head` or else its name, and its interval's ends."""

    def value(at: Record) -> float | None:
        estimate: Estimate | None = at.about.estimates[name]
        return estimate.value if estimate else None

    def end(which: int, at: Record) -> float | None:
        interval = ends(at.about.estimates[name])
        return interval[which] if interval else None

    return [
        Column(head or name, float, value, after),
        Column(f"{name}_low", float, lambda at: end(0, at)),
        Column(f"{name}_high", float, lambda at: end(1, at)),
    ]


def mean_columns(name: str, after: str = "") -> list[Column]:
    """Those, and how many trials have a value."""

    def trials(at: Record) -> int:
        estimate: Estimate | None = at.about.estimates[name]
        return estimate.rollouts if estimate else 0

    return [*estimate_columns(name, after=after), Column(f"{name}_trials", int, trials)]
