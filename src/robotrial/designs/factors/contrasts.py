"""What a change costs a policy, which costs it most, and whether it costs another more."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from statistics import fmean

from robotrial.analysis.inference import Inference, Variable
from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.voids import surviving
from robotrial.statistics import LATER_SHARE, Comparison, Look
from robotrial.statistics.intervals import boundary
from robotrial.statistics.results import NO_DATA, Interval

_LEAST_P = 1e-9
_TASK_AND_WORDING = attrgetter("stratum", "trial.condition")


def partner_key(row: Row) -> Hashable:
    """Equal for trials that differ only in their policy and their change."""
    return row.stratum, row.unit, row.trial.scene, row.trial.seed, row.trial.condition


@dataclass(frozen=True)
class Sides:
    """One policy's trials with a change, and the plain ones that they are set against."""

    changed: Sequence[Row]
    plain: Sequence[Row]

    @classmethod
    def of(cls, changed: Sequence[Row], plain: Sequence[Row]) -> "Sides":
        if all(row.trial.aside for row in changed):
            return cls(changed, _partners(changed, plain))
        ours, theirs = (grouped(rows, _TASK_AND_WORDING) for rows in (changed, plain))
        parts = [_alike(rows, theirs[key]) for key, rows in ours.items() if key in theirs]
        return cls(*([row for part in parts for row in part[side]] for side in (0, 1)))

    def partnered(self) -> "Sides":
        """Without a score whose own run has none on the other side, where another run has both."""
        ours, theirs = (
            {(partner_key(row), row.run) for row in rows if row.marks}
            for rows in (self.changed, self.plain)
        )
        whole = {key for key, _ in ours & theirs}
        alone = {each for each in ours ^ theirs if each[0] in whole}
        if not alone:
            return self
        both = self.changed, self.plain
        return Sides(*([r for r in rows if (partner_key(r), r.run) not in alone] for rows in both))


def _alike(changed: list[Row], plain: list[Row]) -> list[list[Row]]:
    """Of one task. A level that met only its hard scenes is not to be set against its easy ones."""
    ours, theirs = ({row.unit or id(row) for row in rows} for rows in (changed, plain))
    shared = ours & theirs
    if 2 * len(shared) < min(len(ours), len(theirs)):
        return [changed, plain]
    return [[row for row in rows if row.unit in shared] for rows in (changed, plain)]


def _partners(changed: Sequence[Row], plain: Sequence[Row]) -> list[Row]:
    """Of their own run, where it has them: another's differ by the day, and by what it left unset.
    A trial that a simulator only played again is listed under the earlier run."""
    wanted = {(partner_key(row), row.run) for row in changed}
    found: list[Row] = []
    by_key = grouped(plain, partner_key)
    for key in grouped(changed, partner_key):
        rows = by_key.get(key, [])
        found += [row for row in rows if (key, row.run) in wanted] or rows
    return found


def effect(inference: Inference, sides: Sides, variable: Variable) -> Comparison:
    """Changed less plain. Only a plan is sure to give each trial a partner."""
    if inference.imported:
        rows = {"changed": sides.changed, "plain": sides.plain}
        return inference.contrasts(rows, [("changed", "plain")], variable)[0][2]
    sides = sides.partnered()
    found = inference.matched(
        "changed", sides.changed, "plain", sides.plain, partner_key, variable, ""
    )
    return found[0][2]


def at_once(inference: Inference, every: Sequence[Sides], variable: Variable) -> list[Comparison]:
    """The effects, with intervals that all hold together, and so for whichever is picked out."""
    stricter = replace(inference, alpha=inference.alpha / len(every))
    return [effect(stricter, sides, variable) for sides in every]


def interaction(inference: Inference, a: Sides, b: Sides, variable: Variable) -> Comparison:
    """a's effect less b's, from -2 to 2. It is below 0 if a loses more."""
    if not inference.imported:
        a, b = a.partnered(), b.partnered()
    four = a.changed, b.plain, a.plain, b.changed
    groups = [grouped((row for row in rows if row.unit), partner_key) for rows in four]
    shared = set.intersection(*map(set, groups))
    kept = [[rows for key, rows in each.items() if key in shared] for each in groups]
    mostly = any(2 * sum(map(len, each)) > len(rows) for each, rows in zip(kept, four, strict=True))
    if mostly or not inference.imported:
        found = _paired(inference, kept, variable)
    else:
        found = _unpaired(inference, four, variable)
    if inference.looks.latecomers.isdisjoint(rows[0].policy for rows in four):
        return found
    return replace(found, alpha_share=LATER_SHARE, added_later=True)


def _paired(
    inference: Inference, four: Sequence[list[list[Row]]], variable: Variable
) -> Comparison:
    """Twice the difference between two means on each scene: that of a's changed trial and b's
    plain one, and that of the other two. So voids fall where they least favour the claim."""
    repeats: dict[int, list[Row]] = {}

    def one(rows: list[Row]) -> Row:
        """Stands for a trial's repeats, so that each of the four has the same weight."""
        row = next((each for each in rows if each.charged), rows[0])
        repeats[id(row)] = rows
        return row

    def mean(of: Callable[[Row], float | None], row: Row) -> float | None:
        known = [value for value in map(of, repeats[id(row)]) if value is not None]
        return fmean(known) if known else None

    def uncharged(row: Row) -> float | None:
        measured = variable.uncharged and variable.uncharged(row)
        return variable.of(row) if measured is None else measured

    first, second = list(map(one, four[0] + four[1])), list(map(one, four[2] + four[3]))
    cautious = partial(mean, variable.cautious or variable.of)
    graded = replace(variable, of=partial(mean, variable.of), cautious=cautious, graded=True)
    if variable.uncharged:
        graded = replace(graded, uncharged=partial(mean, uncharged))
    ((_, _, half, _),) = inference.matched(
        "first", first, "second", second, partner_key, graded, ""
    )
    return replace(
        half,
        difference=half.difference and 2 * half.difference,
        interval=(2 * half.interval[0], 2 * half.interval[1]),
        cautious_difference=half.cautious_difference and 2 * half.cautious_difference,
    )


def _unpaired(
    inference: Inference, four: Sequence[Sequence[Row]], variable: Variable
) -> Comparison:
    """Squares and adds the arms of four exact intervals, as Newcombe does for two. It takes the
    tasks that all four have, and those count equally."""
    scored = [[row for row in rows if variable.of(row) is not None] for rows in four]
    tasks = set.intersection(*({row.stratum for row in rows} for rows in scored))
    if not tasks:
        return Comparison(None, (-2.0, 2.0), 1.0, NO_DATA, NO_DATA, False, 0, (0, 0), (0, 0), 0, 0)
    four = [[row for row in rows if row.stratum in tasks] for rows in four]
    counted, failed = replace(variable, cautious=None), Variable(variable.cautious or variable.of)
    planned = inference.looks.at([row for rows in four for row in rows], False) is Look.PLANNED

    def compared(first: Variable, second: Variable) -> Comparison:
        def at(alpha: float) -> tuple[float, Interval]:
            exact = replace(inference, alpha=alpha, exact=True)
            total, arms = 0.0, []
            for rows, sign in zip(four, (1, 1, -1, -1), strict=True):
                each = exact.estimate(
                    rows, first if sign > 0 else second, [r.stratum for r in rows]
                )
                value, (low, high) = each.value or 0.0, each.interval
                total += sign * value
                arms.append((value - low, high - value)[::sign])
            down, up = (math.hypot(*side) for side in zip(*arms, strict=True))
            return total, (total - down, total + up)

        def excludes_zero(log_alpha: float) -> bool:
            low, high = at(math.exp(log_alpha))[1]
            return low > 0 or high < 0

        p_value = math.exp(boundary(excludes_zero, math.log(_LEAST_P), 0.0, 12))
        sizes = len(four[0]) + len(four[2]), len(four[1]) + len(four[3])
        found = Comparison(
            *at(inference.alpha),
            p_value,
            "Newcombe",
            "inverted Newcombe",
            False,
            0,
            sizes,
            sizes,
            0,
            0,
        )
        return found if planned else replace(found, alpha_share=LATER_SHARE)

    as_counted = compared(counted, counted)
    if not any(row.charged for rows in four for row in rows):
        return as_counted
    return surviving(as_counted, compared(failed, counted), compared(counted, failed))
