"""Estimates and corrected comparisons of rows, by the methods that the pool's design calls for."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from operator import attrgetter

from robotrial import statistics
from robotrial.analysis.conditions import condition_of
from robotrial.analysis.early_stop import stopping_of
from robotrial.analysis.looks import Looks, awaited
from robotrial.analysis.pool import Pool, Row, grouped
from robotrial.analysis.voids import surviving
from robotrial.statistics import Budget, Comparison, Estimate, Look, Sample

_STRATUM, _UNIT = attrgetter("stratum"), attrgetter("unit")
_SCENE = attrgetter("task", "scene")


@dataclass(frozen=True)
class Variable:
    """A value of each trial. None is unknown, and is left out."""

    of: Callable[[Row], float | None]
    graded: bool = False
    cautious: Callable[[Row], float | None] | None = None
    """Its value with voids as failures, if it is one that a second chance could raise."""
    harm: bool = False
    """Whether less is better, so that voids as failures raise it."""
    open_ended: bool = False
    """Whether its values are shares of a range that the data gave."""
    uncharged: Callable[[Row], float | None] | None = None
    """The value that was measured, of a trial whose `of` is only the worst that it might have come
    to, and otherwise None. No rival may win by such a charge."""


def achievement(
    of: Callable[[Row], float | None], graded: bool = False, harm: bool = False
) -> Variable:
    """A failure has 0, or 1 of a `harm`. If one is cautious, so has a charged void."""

    def cautious(row: Row) -> float | None:
        value = of(row)
        applies = value is not None or (row.marks is None and not row.control)
        return float(harm) if row.charged and applies else value

    return Variable(of, graded, cautious, harm=harm)


SUCCESS = achievement(attrgetter("success"))


@dataclass(frozen=True)
class Claim:
    """A comparison of a with b, corrected for the other claims of its family."""

    a: str
    b: str
    comparison: Comparison
    p_adjusted: float
    separated: bool
    within: str | None = None
    """The task or policy that it is confined to."""

    @property
    def higher(self) -> str:
        return self.a if (self.comparison.difference or 0) >= 0 else self.b

    @property
    def lower(self) -> str:
        return self.b if (self.comparison.difference or 0) >= 0 else self.a


Contrast = tuple[str, str, Comparison, str | None]
"""A claim before its correction: a, b, the comparison and what it is confined to."""


@dataclass(frozen=True)
class Inference:
    alpha: float
    exact: bool
    orders: Mapping[str, tuple[tuple[str, str], ...]] | None
    """Each task's planned order of scenes, and under "" that of all, if the plan bets."""
    looks: Looks
    imported: bool
    unit: str
    """Of analysis, as a noun."""
    budgets: Mapping[int, Budget | None] = field(default_factory=dict)
    """By the number of each run whose policies may stop one by one. None if it bets."""
    _estimates: dict[object, Estimate] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, pool: Pool) -> "Inference":
        orders = None
        if pool.order is not None:
            units = {(row.task, row.scene): (row.stratum, row.unit or "") for row in pool.rows}
            parts: dict[str, dict[tuple[str, str], None]] = {"": {}}
            for scene in filter(units.__contains__, pool.order):
                for name in ("", scene[0]):
                    parts.setdefault(name, {})[units[scene]] = None
            orders = {task: tuple(part) for task, part in parts.items()}
        exact = pool.analysis.interval == "clopper_pearson"
        sparing = (each for each in pool.sources if each.pooled and each.run.plan.stops_one_by_one)
        budgets = {each.number: stopping_of(each.run.plan).budget for each in sparing}
        alpha = pool.analysis.alpha
        return cls(alpha, exact, orders, Looks(pool), pool.imported, pool.unit, budgets)

    def estimate(
        self, rows: Sequence[Row], variable: Variable, groups: Sequence[str] | None = None
    ) -> Estimate:
        """`rows` include those that have no score yet. `groups`, one a row, count equally."""
        values, look = tuple(map(variable.of, rows)), self.looks.at(rows)
        counted = self._estimate(rows, values, variable.graded, look, groups)
        if variable.cautious is None or (variable.graded and counted.value is None):
            return counted
        if (cautious := tuple(map(variable.cautious, rows))) != values:
            return replace(
                counted, cautious=self._estimate(rows, cautious, variable.graded, look, groups)
            )
        return counted

    def of_values(
        self, rows: Sequence[Row], values: Iterable[float | None], graded: bool = False
    ) -> Estimate:
        """For rows that were picked because they have a value."""
        return self._estimate(rows, tuple(values), graded, self.looks.at(rows, whole=False))

    def _estimate(
        self,
        rows: Sequence[Row],
        values: tuple[float | None, ...],
        graded: bool,
        look: Look,
        groups: Sequence[str] | None = None,
    ) -> Estimate:
        # Many figures rest on the very same values, as do those of every spec that nobody broke.
        columns = values, tuple(map(_STRATUM, rows)), tuple(map(_UNIT, rows)), graded
        open_ = _awaited(rows, values) if look is Look.MIDWAY else None
        key = columns, look, open_, groups and tuple(groups)
        if (known := self._estimates.get(key)) is None:
            known = self._estimates[key] = statistics.estimate(
                Sample(*columns, groups, self.unit, awaited=open_),
                exact=self.exact,
                order=self._order(rows),
                alpha=self.alpha,
                look=look,
            )
        return known

    def sample(
        self,
        rows: Sequence[Row],
        variable: Variable,
        condition: Callable[[Row], Hashable] | None = None,
    ) -> Sample:
        return Sample(
            values=tuple(map(variable.of, rows)),
            strata=tuple(map(_STRATUM, rows)),
            scenes=tuple(map(_UNIT, rows)),
            graded=variable.graded,
            unit=self.unit,
            conditions=tuple(map(condition, rows)) if condition else None,
            open_ended=variable.open_ended,
        )

    def ratio(self, rows: Sequence[Row], part: Variable, whole: Variable) -> Estimate:
        """A share within a share, over rows that have both."""
        anytime = self.orders is not None or self.looks.at(rows, whole=False) is not Look.PLANNED
        samples = self.sample(rows, part), self.sample(rows, whole)
        return statistics.ratio(*samples, alpha=self.alpha, anytime=anytime)

    def selected(
        self,
        estimates: Mapping[str, Estimate],
        of: Callable[["Inference", str], Estimate],
        lowest: bool = False,
    ) -> dict[str, Estimate]:
        """Each policy's estimate, allowing for the top one's luck. `of` is how they were made."""

        def at(name: str, alpha: float) -> Estimate:
            return of(replace(self, alpha=alpha), name)

        return statistics.selected(estimates, at, self.alpha, lowest)

    def contrasts(
        self,
        rows: Mapping[str, Sequence[Row]],
        pairs: Iterable[tuple[str, str]],
        variable: Variable,
        within: str | None = None,
    ) -> list[Contrast]:
        """Each must survive counting its leader's voids as failures."""
        # Each pair asks for every row's value twice more.
        values = {id(row): variable.of(row) for part in rows.values() for row in part}
        variable = replace(variable, of=lambda row: values[id(row)])

        def survivor(a: str, b: str, counted: Comparison) -> Comparison:
            def under(mixed: Variable) -> Comparison:
                return self._as_counted({a: rows[a], b: rows[b]}, [(a, b)], mixed)[0][2]

            return _surviving(counted, rows[a], rows[b], variable, under)

        found = self._as_counted(rows, pairs, variable)
        return [(a, b, survivor(a, b, counted), within) for a, b, counted, _ in found]

    def _as_counted(
        self,
        rows: Mapping[str, Sequence[Row]],
        pairs: Iterable[tuple[str, str]],
        variable: Variable,
        whole: bool = True,
    ) -> list[Contrast]:
        """`whole` is false if the variable hides the scores whose partners are awaited."""
        order = self._order([row for part in rows.values() for row in part])
        planned = rows
        if order is not None:
            rows = {name: _settled(part, variable, order) for name, part in rows.items()}
        condition = condition_of(rows.values(), self.imported)
        samples = {name: self.sample(part, variable, condition) for name, part in rows.items()}
        whole = whole and self.unit == "scene"
        looks = {name: self.looks.at(part, whole) for name, part in rows.items()}
        for name in (name for name, look in looks.items() if look is Look.MIDWAY):
            open_ = _awaited(rows[name], samples[name].values)
            samples[name] = replace(samples[name], awaited=open_)

        def compared(a: str, b: str) -> Comparison:
            look = max(looks[a], looks[b])
            compare = partial(statistics.compare, order=order, alpha=self.alpha, look=look)
            if order and self.budgets and (run := _run(planned[a], planned[b])) in self.budgets:
                budget = _of_whole_run(self.budgets[run], planned[a], planned[b])
                shared = _shared(rows[a], rows[b])
                first, second = (self.sample(part, variable, condition) for part in shared)
                return compare(first, second, budget=budget)
            if self.unit == "scene":
                return compare(samples[a], samples[b])
            # A wider unit's two means must be over the same scenes, or their tasks could differ.
            known_a, known_b = (
                {_SCENE(row) for row in rows[name] if variable.of(row) is not None}
                for name in (a, b)
            )
            both = known_a & known_b
            kept = replace(variable, of=lambda r: variable.of(r) if _SCENE(r) in both else None)
            found = compare(
                self.sample(rows[a], kept, condition), self.sample(rows[b], kept, condition)
            )
            missing_a, missing_b = len(known_b - both), len(known_a - both)
            return replace(found, paired=True, missing_a=missing_a, missing_b=missing_b)

        def charged(a: str, b: str) -> Comparison:
            """Adding policies until one wins is a further chance too."""
            policies = {row.policy for name in (a, b) for row in rows[name][:1]}
            if len(policies) == 1 or policies.isdisjoint(self.looks.latecomers):
                return compared(a, b)
            return replace(compared(a, b), alpha_share=statistics.LATER_SHARE, added_later=True)

        return [(a, b, charged(a, b), None) for a, b in pairs if a in samples and b in samples]

    def matched(
        self,
        a: str,
        rows_a: Sequence[Row],
        b: str,
        rows_b: Sequence[Row],
        key: Callable[[Row], object],
        variable: Variable,
        within: str,
    ) -> list[Contrast]:
        """A contrast of the trials whose `key` has a value on both sides. A trial that lacks its
        partner would set one seed against another, so it is counted as missing. A side that holds
        several policies needs a value of each."""

        def known(rows: Sequence[Row], mixed: Variable) -> set[object]:
            parts = grouped(rows, lambda row: row.policy).values()
            each = [{key(row) for row in part if mixed.of(row) is not None} for part in parts]
            return set.intersection(*each) if each else set()

        def under(mixed: Variable) -> Comparison:
            known_a, known_b = known(rows_a, mixed), known(rows_b, mixed)
            both = known_a & known_b
            kept = replace(mixed, of=lambda row: mixed.of(row) if key(row) in both else None)
            ((_, _, found, _),) = self._as_counted({a: rows_a, b: rows_b}, [(a, b)], kept, False)
            missing_a, missing_b = len(known_b - both), len(known_a - both)
            return replace(found, paired=True, missing_a=missing_a, missing_b=missing_b)

        return [(a, b, _surviving(under(variable), rows_a, rows_b, variable, under), within)]

    def difference(self, rows: Sequence[Row], a: Sequence[float], b: Sequence[float]) -> Comparison:
        """Between two shares that each of the rows has."""
        strata, units = tuple(map(_STRATUM, rows)), tuple(map(_UNIT, rows))
        first, second = (Sample(values, strata, units, graded=True) for values in (a, b))
        order, look = self._order(rows), self.looks.at(rows, whole=False)
        found = statistics.compare(first, second, order=order, alpha=self.alpha, look=look)
        return replace(found, paired=True)

    def settled(self, rows: Sequence[Row]) -> Sequence[Row]:
        """All of them or, if anytime-valid, those of the scenes that the betting test may take."""
        order = self._order(rows)
        return rows if order is None else _settled(rows, SUCCESS, order)

    def family(self, contrasts: Sequence[Contrast]) -> tuple[Claim, ...]:
        """Holm's correction over all of them, those with no data yet included."""
        adjusted = statistics.holm([comparison.charged_p for _, _, comparison, _ in contrasts])
        return tuple(
            Claim(a, b, comparison, p_adjusted, p_adjusted <= self.alpha, within)
            for (a, b, comparison, within), p_adjusted in zip(contrasts, adjusted, strict=True)
        )

    def _order(self, rows: Sequence[Row]) -> tuple[tuple[str, str], ...] | None:
        if self.orders is None:
            return None
        tasks = {row.task for row in rows}
        return self.orders[tasks.pop() if len(tasks) == 1 else ""]


def _surviving(
    counted: Comparison,
    a: Sequence[Row],
    b: Sequence[Row],
    variable: Variable,
    under: Callable[[Variable], Comparison],
) -> Comparison:
    def against(side: Sequence[Row], rival: Sequence[Row] = ()) -> Comparison:
        cautious = variable.cautious or variable.of
        moved = {id(r): cautious(r) for r in side if r.charged and cautious(r) != variable.of(r)}
        if variable.uncharged:
            moved |= {id(r): x for r in rival if (x := variable.uncharged(r)) is not None}
        if not moved:
            return counted
        return under(replace(variable, of=lambda row: moved.get(id(row), variable.of(row))))

    lowest, highest = (b, a) if variable.harm else (a, b)
    found = surviving(counted, against(lowest), against(highest))
    if not variable.uncharged:
        return found
    either = surviving(found, against(lowest, highest), against(highest, lowest))
    return replace(either, cautious_difference=found.cautious_difference)


def _run(a: Sequence[Row], b: Sequence[Row]) -> int:
    """The number of the one run that holds them all, or 0."""
    runs = {row.run for row in (*a, *b)}
    return runs.pop() if len(runs) == 1 else 0


def _of_whole_run(budget: Budget | None, a: Sequence[Row], b: Sequence[Row]) -> Budget | None:
    """A part of a run, such as a task, was given none."""
    if budget is None or not len(a) == len(b) == budget.scenes:
        return None
    due = _shared(*([row for row in part if not row.spared] for part in (a, b)))
    return replace(budget, ended=not any(awaited(row) for part in due for row in part))


def _shared(a: Sequence[Row], b: Sequence[Row]) -> Iterable[list[Row]]:
    """Of the scenes that both have. What one ran after the other had stopped is not missing."""
    both = set(map(_SCENE, a)) & set(map(_SCENE, b))
    return ([row for row in part if _SCENE(row) in both] for part in (a, b))


def _awaited(rows: Sequence[Row], values: Iterable[float | None]) -> tuple[bool, ...]:
    return tuple(value is None and awaited(row) for row, value in zip(rows, values, strict=True))


def _settled(
    rows: Sequence[Row], variable: Variable, order: Sequence[tuple[str, str]]
) -> list[Row]:
    """The scenes that the betting test may take, as the stopping rule does: whole ones, up to the
    first that is still awaited. Passing over that one could depend on how it went."""
    unfinished = [row for row in rows if row.status != "scored" and variable.of(row) is None]
    ahead = {(row.stratum, row.unit) for row in unfinished if awaited(row)}
    reached: set[tuple[str, str | None]] = set(takewhile(lambda s: s not in ahead, order))
    reached -= {(row.stratum, row.unit) for row in unfinished}
    return [row for row in rows if (row.stratum, row.unit) in reached]
