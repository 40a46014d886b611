"""A measure of trials, whose estimates and tests follow from its scale."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Literal

from robotrial.analysis.inference import Claim, Contrast, Inference, Variable
from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.trials import Column, Record, Trials
from robotrial.statistics import Comparison, Estimate
from robotrial.statistics.results import Interval, hull
from robotrial.statistics.scale import UNKNOWN, Scale

ByPolicy = Mapping[str, Sequence[Row]]


class Detail(IntEnum):
    """The finest cells that have an estimate of a measure."""

    NONE = 0
    TASK = 1
    """A policy's trials, and those of each suite and task."""
    LEVEL = 2
    """Of a design."""
    PROMPT = 3


@dataclass(frozen=True, eq=False)
class TrialMeasure:
    """A rate or a share, from 0 to 1. A user's `robotrial.Measure` is made into one of these.

    Attributes:
        name: Its key in summary.json and the stem of its columns.
        noun: As in "differences in goal recall".
        variable: Gives each trial's value, or is None if no such evidence was recorded.
        compared: Stands in for `variable` in comparisons. False if it is only described.
        picked: The ends at which a reader picks a policy out, so that its interval allows for luck.
        remark: A sentence for the caption of its differences, or none.
        harm: Whether less is better.
        index: Whether it is quoted as a fraction, and not in percent.
        apart: Whether its differences stand in a section of its own.
        group: The key under which a cell of summary.json has it, if not at the top.
    """

    name: str
    noun: str
    variable: Callable[[Trials], Variable | None]
    detail: Detail = Detail.PROMPT
    compared: Callable[[Trials], Variable | None] | Literal[False] | None = None
    picked: tuple[Literal["highest", "lowest"], ...] = ("highest",)
    remark: Callable[[Trials], str] | None = None
    harm: bool = False
    index: bool = False
    apart: bool = False
    group: str = ""

    @property
    def title(self) -> str:
        return self.noun[:1].upper() + self.noun[1:]

    def column(self, kind: type = float, after: str = "") -> Column:
        """Of trials.csv."""

        def of(at: Record) -> float | None:
            variable = at.trials.shared(self.variable)
            return variable.of(at.row) if variable else None

        return Column(self.name, kind, of, after)

    def applies(self, trials: Trials) -> bool:
        """Whether any trial has a value."""
        return trials.shared(self._has_values)

    def _has_values(self, trials: Trials) -> bool:
        variable = trials.shared(self.variable)
        return bool(variable and any(variable.of(row) is not None for row in trials.pool.rows))

    def estimates(self, trials: Trials, rows: ByPolicy) -> dict[str, Estimate]:
        """Of policies that stand side by side. Empty if it was not recorded."""
        if (variable := trials.shared(self.variable)) is None:
            return {}
        of = self._estimator(trials, variable, rows)
        return _selected(trials.inference, rows, of, self.picked)

    def of_leader(self, trials: Trials, leader: str, plain: Estimate) -> Estimate:
        """For a policy that a design chose. Whichever that is, the lower end then holds."""
        inference, rows = trials.inference, trials.pool.by_policy
        strict = trials.under(replace(inference, alpha=inference.alpha / len(rows)))
        low = self.estimates(strict, {leader: rows[leader]})[leader].interval[0]
        return replace(plain, interval=hull(plain.interval, (low, low)), selected_among=len(rows))

    def claims(self, trials: Trials, by_task: bool = False) -> tuple[Claim, ...] | None:
        """Over the declared pairs, or those in each task, as a family of its own. None if it is
        not compared."""
        if self.compared is False or not self.applies(trials):
            return None
        variable = trials.shared(self.compared or self.variable)
        parts = trials.pool.by_task.items() if by_task else [(None, trials.pool.by_policy)]
        found = (self._contrasts(trials, variable, *part) for part in parts if variable)
        return trials.inference.family([contrast for each in found for contrast in each])

    def paired(
        self, trials: Trials, compare: Callable[[Variable], Iterable[Comparison]]
    ) -> list[Comparison]:
        """A design's own paired comparisons, in this measure's units. There are none if it is not
        compared."""
        if self.compared is False or not self.applies(trials):
            return []
        variable = trials.shared(self.compared or self.variable)
        return self._paired(trials, variable, compare) if variable else []

    def suite_means(self, trials: Trials) -> dict[str, Estimate]:
        """With suites counting equally, of each policy that has a value in all of several."""
        if (variable := trials.shared(self.variable)) is None:
            return {}
        rows, tasks = trials.pool.by_policy, trials.pool.tasks
        met = {
            policy: {tasks[row.task].suite for row in part if variable.of(row) is not None}
            for policy, part in rows.items()
        }
        every = {each for suites in met.values() for each in suites}

        def mean(inference: Inference, policy: str) -> Estimate:
            suites = [tasks[row.task].suite for row in rows[policy]]
            return inference.estimate(rows[policy], variable, suites)

        complete = [policy for policy in met if met[policy] == every and len(every) > 1]
        return _selected(trials.inference, complete, mean, self.picked[:1])

    def _estimator(
        self, trials: Trials, variable: Variable, rows: ByPolicy
    ) -> Callable[[Inference, str], Estimate]:
        return lambda inference, policy: inference.estimate(rows[policy], variable)

    def _contrasts(
        self, trials: Trials, variable: Variable, task: str | None, every: ByPolicy
    ) -> Sequence[Contrast]:
        return trials.inference.contrasts(every, trials.pool.pairs, variable, task)

    def _paired(
        self,
        trials: Trials,
        variable: Variable,
        compare: Callable[[Variable], Iterable[Comparison]],
    ) -> list[Comparison]:
        return list(compare(variable))


@dataclass(frozen=True, eq=False)
class Number(TrialMeasure):
    """A measure in its own units, which is analysed as a share of its range.

    Attributes:
        bounds: If either is infinite, the range is taken from the data.
        unit: Such as "m", or "the host's units".
        earned: A trial's value before any charge for a fault, if `variable` makes one. What one
            policy earned, another might. What it was charged says nothing of the others.
    """

    bounds: Interval = UNKNOWN
    unit: str = ""
    earned: Callable[[Trials, Row], float | None] | None = None

    def applies(self, trials: Trials) -> bool:
        return trials.shared(self.variable) is not None

    def suite_means(self, trials: Trials) -> dict[str, Estimate]:
        return {}

    def _estimator(
        self, trials: Trials, variable: Variable, rows: ByPolicy
    ) -> Callable[[Inference, str], Estimate]:
        earned = self._earned(trials, variable, rows)
        scales = {
            policy: self._scale(variable, earned, part).stretched(_known(map(variable.of, part)))
            for policy, part in rows.items()
        }

        def of(inference: Inference, policy: str) -> Estimate:
            scale = scales[policy]
            found = scale.estimate(inference.estimate(rows[policy], _shares(variable, scale)))
            return replace(found, interval=self._within_bounds(found.interval))

        return of

    def _contrasts(
        self, trials: Trials, variable: Variable, task: str | None, every: ByPolicy
    ) -> Sequence[Contrast]:
        inference = trials.inference
        earned, contrasts = self._earned(trials, variable, every), list[Contrast]()
        for a, b in (pair for pair in trials.pool.pairs if every.keys() >= set(pair)):
            rows = {a: every[a], b: every[b]}
            scale = self._scale(variable, earned, [*rows[a], *rows[b]])
            found = inference.contrasts(rows, [(a, b)], _shares(variable, scale))
            if inference.orders or not all(comparison.paired for _, _, comparison, _ in found):
                # Neither betting nor an unpaired interval has any other allowance for a long tail.
                for part in rows.values():
                    scale = scale.stretched(_known(map(variable.of, part)))
                found = inference.contrasts(rows, [(a, b)], _shares(variable, scale))
            contrasts += [(a, b, scale.comparison(each), task) for _, _, each, _ in found]
        return contrasts

    def _paired(
        self,
        trials: Trials,
        variable: Variable,
        compare: Callable[[Variable], Iterable[Comparison]],
    ) -> list[Comparison]:
        scale = self._scale(variable, [], rows := trials.pool.rows)
        if trials.inference.orders:
            for part in grouped(rows, lambda row: (row.policy, row.trial.condition)).values():
                scale = scale.stretched(_known(map(variable.of, part)))
        return [scale.comparison(each) for each in compare(_shares(variable, scale))]

    def _earned(self, trials: Trials, variable: Variable, rows: ByPolicy) -> list[float]:
        of = partial(self.earned, trials) if self.earned else variable.of
        earned = _known(of(row) for part in rows.values() for row in part)
        return [min(earned), max(earned)] if earned else []

    def _scale(self, variable: Variable, earned: list[float], rows: Sequence[Row]) -> Scale:
        if bounded(self.bounds):
            return Scale(*self.bounds, declared=True)
        readings = variable.of, variable.cautious, variable.uncharged
        values = (of(row) for row in rows for of in readings if of)
        return Scale.of(earned + _known(values))

    def _within_bounds(self, interval: Interval) -> Interval:
        if interval == UNKNOWN:
            return interval
        return max(interval[0], self.bounds[0]), min(interval[1], self.bounds[1])


def ends(estimate: Estimate | None) -> Interval | None:
    """None if there is no value, or too little to show how large a number can be."""
    if estimate is None or estimate.value is None or not bounded(estimate.interval):
        return None
    return estimate.interval


def bounded(interval: Interval) -> bool:
    return all(map(math.isfinite, interval))


def _shares(variable: Variable, scale: Scale) -> Variable:
    def share(of: Callable[[Row], float | None], row: Row) -> float | None:
        return None if (value := of(row)) is None else scale.share(value)

    of, cautious = partial(share, variable.of), partial(share, variable.cautious or variable.of)
    uncharged = variable.uncharged and partial(share, variable.uncharged)
    return Variable(of, True, cautious, variable.harm, not scale.declared, uncharged)


def _selected(
    inference: Inference,
    policies: Iterable[str],
    of: Callable[[Inference, str], Estimate],
    picked: Iterable[str],
) -> dict[str, Estimate]:
    found = {policy: of(inference, policy) for policy in policies}
    for end in picked:
        found = inference.selected(found, of, lowest=end == "lowest")
    return found


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
