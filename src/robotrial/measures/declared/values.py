"""What each trial counts as under a declared measure. Ending early must never pay."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from robotrial.analysis.inference import Variable
from robotrial.analysis.pool import Pool, Row, grouped
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.core.measure import AttemptView, Measure
from robotrial.measures.declared.loading import LARGEST, bounds
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End

_MOST_CUTS = 20
"""Steps at which a task's rollouts are measured again. Any other stop takes the one before it."""
_ROUNDING = 1e-9
_REMEDY = "The run is stored whole: mend the measure, and `robotrial report` rebuilds the report"


def variable(measure: Measure, trials: Trials) -> Variable:
    pool, harm = trials.pool, not measure.higher_is_better
    worse, end = (max if harm else min), bounds(measure)[harm]
    scored = [(row, row.counted) for row in pool.rows if row.counted and row.success is not None]
    values: dict[Path, float | None] = {}
    seen: dict[str, list[float]] = defaultdict(list)
    for row, attempt in scored:
        if not _is_worst(row):
            value = values[attempt.folder] = _value(measure, pool, row, attempt)
            seen[row.task] += [] if value is None else [value]
    worst_of = {task: worse(found) if found else None for task, found in seen.items()}
    worst_of_all = worse((each for each in worst_of.values() if each is not None), default=None)

    def charge(row: Row, cut_short: Iterable[Attempt]) -> float | None:
        worst = worst_of.get(row.task, worst_of_all)
        if worst is None and (row.task in worst_of or math.isinf(end)):
            return None  # A task that it does not measure must not enter by its faults alone.
        if math.isfinite(end):
            return bool(end) if measure.scale == "binary" else end
        own = (_value(measure, pool, row, attempt) for attempt in cut_short)
        return worse(each for each in (worst, *own) if each is not None)

    measured = (row for row, attempt in scored if values.get(attempt.folder) is not None)
    uncharged: dict[Path, float | None] = {}
    for task, rows in grouped(measured, lambda row: row.task).items():
        for folder, value in list(_ended_early(measure, pool, rows, values, worse(seen[task]))):
            uncharged[folder], values[folder] = values[folder], value
    values |= {each.folder: charge(row, [each]) for row, each in scored if _is_worst(row)}
    voided = {row.charged[0].folder: charge(row, row.charged) for row in pool.rows if row.charged}

    def of(row: Row) -> float | None:
        return values.get(row.counted.folder) if row.counted else None

    def cautious(row: Row) -> float | None:
        value = of(row)
        charged = voided[row.charged[0].folder] if row.charged else None
        if charged is None or row.control or (value is None and row.marks):
            return value
        return charged if value is None else worse(value, charged)

    def before(row: Row) -> float | None:
        return uncharged.get(row.counted.folder) if row.counted else None

    graded = measure.scale != "binary"
    return Variable(of, graded, cautious, harm=harm, uncharged=before if uncharged else None)


def failed_early(row: Row) -> bool:
    """As by an operator's stop, a program's return or the end of an episode."""
    ended_early = row.counted is not None and row.counted.end != End.STEP_LIMIT
    return ended_early and row.success is False and bool(_steps(row)) and not row.faulted


def _is_worst(row: Row) -> bool:
    """A failure that took no step has nothing to measure, and must not go unseen for that."""
    return row.faulted or (row.success is False and _steps(row) == 0)


def _steps(row: Row) -> int | None:
    return row.counted.result.steps if row.counted and row.counted.result else None


def _ended_early(
    measure: Measure,
    pool: Pool,
    rows: Sequence[Row],
    values: Mapping[Path, float | None],
    worst: float,
) -> Iterator[tuple[Path, float]]:
    """The values of one task's early failures, each charged the most by which the rest of a longer
    rollout worsened that one's. So a cost grows, and credit that only accrues stays as it is.
    None passes the `worst` that was measured, as a peak with another's added to it would."""
    early = list(filter(failed_early, rows))
    if not (cuts := sorted({_steps(row) or 0 for row in early})):
        return
    cuts = cuts[:: math.ceil(len(cuts) / _MOST_CUTS)]
    worse, rests = min if measure.higher_is_better else max, [0.0] * len(cuts)
    for row in rows:
        if row.counted is None or (view := _view(pool, row, row.counted)) is None:
            continue
        for at, cut in enumerate(cut for cut in cuts if cut < view.steps):
            trace = MappingProxyType({name: x[: cut + 1] for name, x in view.trace.items()})
            start = replace(view, trace=trace, steps=cut, success=False, end=End.STOPPED.value)
            if (so_far := _measured(measure, start, row.counted)) is not None:
                rests[at] = worse(rests[at], (values[row.counted.folder] or 0) - so_far)
    better = max if measure.higher_is_better else min
    for row in early:
        if row.counted and (rest := rests[bisect_right(cuts, _steps(row) or 0) - 1]):
            value = better((values[row.counted.folder] or 0) + rest, worst)
            yield row.counted.folder, bool(value) if measure.scale == "binary" else value


def _value(measure: Measure, pool: Pool, row: Row, attempt: Attempt) -> float | None:
    view = _view(pool, row, attempt)
    return _measured(measure, view, attempt) if view else None


def _measured(measure: Measure, view: AttemptView, attempt: Attempt) -> float | None:
    lead = f"on the attempt {attempt.folder.name}, the measure {measure.name}"
    try:
        value: object = measure.value(view)
    except Exception as error:
        known = f"; the trace has {', '.join(view.trace)}" if isinstance(error, KeyError) else ""
        problem = f"{type(error).__name__}: {error}{known}"
        raise InputError(f"{lead} raised {problem}. {_REMEDY}") from error
    if value is None:
        return None
    low, high = bounds(measure)
    value = value.item() if isinstance(value, np.generic) else value
    number = float(value) if isinstance(value, int | float) and abs(value) <= LARGEST else math.nan
    if measure.scale == "binary" and number in (0, 1):
        return bool(number)
    if measure.scale != "binary" and math.isfinite(number):
        nearest = min(max(number, low), high)
        if math.isclose(number, nearest, abs_tol=_ROUNDING):
            return nearest
    scale = "True or False" if measure.scale == "binary" else f"a number from {low:g} to {high:g}"
    raise InputError(f"{lead} gave {value!r:.60}, and not {scale} or None. {_REMEDY}")


def _view(pool: Pool, row: Row, attempt: Attempt) -> AttemptView | None:
    """None if it took no step, or its trace is missing or damaged, which the audit reports."""
    steps = attempt.result and attempt.result.steps
    try:
        whole = attempt.trace()
    except InputError:
        return None
    if not steps or not whole or any(len(column) <= steps for column in whole.values()):
        return None
    trace = {name: column[: steps + 1] for name, column in whole.items()}
    for column in trace.values():
        column.flags.writeable = False
    success, limit = attempt is row.counted and bool(row.success), pool.tasks[row.task].max_steps
    return AttemptView(
        MappingProxyType(trace),
        steps,
        limit,
        pool.host.rate_hz,
        success,
        attempt.end.value,
        row.task,
    )
