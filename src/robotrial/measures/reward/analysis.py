"""Reward as an outcome: the largest reward of any step of a trial, and the sum over its steps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from robotrial.analysis.inference import Claim, Contrast, Inference, Measure
from robotrial.analysis.pool import Pool, Row, attempts_of
from robotrial.statistics import Estimate
from robotrial.statistics.scale import Scale
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import FAILURES, End

MAX, SUM = KINDS = ("max_reward", "sum_reward")
_CUT_SHORT = FAILURES | {End.STOPPED, End.FINISHED}

Totals = Mapping[str, float]
"""By kind."""
Estimates = dict[str, dict[str, Estimate]]
"""By kind, and then by policy."""


class TrialRewards:
    """What each trial counts as.

    Ending early must never pay, and rewards may be negative. So each step that a rollout was cut
    short of is charged the lowest reward of any step of its task, or 0 if none was lower.
    """

    def __init__(self, pool: Pool) -> None:
        self.compared = f"{pool.analysis.reward}_reward"
        self._pool, self._floors = pool, dict[str, float]()
        self._rewarded: dict[str, list[Attempt]] = {}
        giving, stepped = set(), set()
        for row, attempt in attempts_of(pool.rows):
            if _stored(attempt):
                self._rewarded.setdefault(row.task, []).append(attempt)
                giving.add((row.run, row.task))
            elif attempt.result and attempt.result.steps:
                stepped.add((row.run, row.task))
        # A run whose host gave no reward, as in format 1, must not enter by its faults alone.
        self._silent = stepped - giving

    def __bool__(self) -> bool:
        return bool(self._rewarded)

    def of(self, row: Row) -> Totals:
        """Empty if unknown."""
        if row.counted is None or row.success is None or not self._applies(row):
            return {}
        return self._charged(row, row.counted) if self.cut_short(row) else _stored(row.counted)

    def cautious(self, row: Row) -> Totals:
        """No more than if it had been cut short at a void that gave it a second chance."""
        counted = self.of(row)
        if row.control or not self._applies(row) or (row.marks and not counted):
            return counted
        found = [counted, *(self._charged(row, void) for void in row.charged)]
        kinds = (kind for kind in KINDS if any(kind in each for each in found))
        return {kind: min(each[kind] for each in found if kind in each) for kind in kinds}

    def cut_short(self, row: Row) -> bool:
        """Whether it failed, and ended before its step limit or its episode did."""
        ended = row.counted is not None and row.counted.end in _CUT_SHORT
        return ended and row.success is False and self._applies(row)

    def _applies(self, row: Row) -> bool:
        return row.task in self._rewarded and (row.run, row.task) not in self._silent

    def _charged(self, row: Row, attempt: Attempt) -> Totals:
        floor, own = self._floor(row.task), _stored(attempt)
        taken = attempt.result.steps or 0 if attempt.result and own else 0
        missed = max(self._pool.tasks[row.task].max_steps - taken, 0)
        return {MAX: own.get(MAX, floor), SUM: own.get(SUM, 0.0) + missed * floor}

    def _floor(self, task: str) -> float:
        if task not in self._floors:
            self._floors[task] = min(map(_lowest, self._rewarded[task]))
        return self._floors[task]


@dataclass(frozen=True)
class Reward:
    compared: str
    """The kind that the plan declared. The other is only described."""
    overall: Estimates
    by_task: dict[str, Estimates]
    by_suite: dict[str, Estimates]
    claims: tuple[Claim, ...]
    """Over the declared pairs, as a family of its own."""
    cut_short: dict[str, int]
    """Each policy's trials whose missing steps were charged."""


def reward(pool: Pool, inference: Inference) -> Reward | None:
    """None if no attempt has a reward."""
    if not (trials := TrialRewards(pool)):
        return None

    def estimates(rows: Mapping[str, Sequence[Row]]) -> Estimates:
        return {kind: _Scores(trials, kind, rows).estimates(inference) for kind in KINDS}

    overall, compared = estimates(pool.by_policy), _Scores(trials, trials.compared, pool.by_policy)
    by_task, by_suite = (
        {name: estimates(rows) if len(parts) > 1 else overall for name, rows in parts.items()}
        for parts in (pool.by_task, pool.by_suite)
    )
    contrasts = [each for a, b in pool.pairs for each in compared.contrast(inference, a, b)]
    cut_short = {name: sum(map(trials.cut_short, rows)) for name, rows in pool.by_policy.items()}
    return Reward(
        trials.compared, overall, by_task, by_suite, inference.family(contrasts), cut_short
    )


class _Scores:
    """One kind of reward, of several policies that stand side by side."""

    def __init__(self, trials: TrialRewards, kind: str, rows: Mapping[str, Sequence[Row]]) -> None:
        self._rows = rows
        self._of: Callable[[Row], float | None] = lambda row: trials.of(row).get(kind)
        self._cautious: Callable[[Row], float | None] = lambda row: trials.cautious(row).get(kind)
        # What one policy earned, another might. What it was charged says nothing of the others.
        counted = (row.counted for part in rows.values() for row in part if row.counted)
        earned = _known(_stored(attempt).get(kind) for attempt in counted)
        self._earned = [min(earned), max(earned)] if earned else []

    def estimates(self, inference: Inference) -> dict[str, Estimate]:
        scales = {
            policy: self._scale(rows).stretched(_known(map(self._of, rows)))
            for policy, rows in self._rows.items()
        }

        def of(inference: Inference, policy: str) -> Estimate:
            scale = scales[policy]
            return scale.estimate(inference.estimate(self._rows[policy], self._measure(scale)))

        return inference.selected({policy: of(inference, policy) for policy in scales}, of)

    def contrast(self, inference: Inference, a: str, b: str) -> list[Contrast]:
        if not (a in self._rows and b in self._rows):
            return []
        rows = {a: self._rows[a], b: self._rows[b]}
        scale = self._scale([*rows[a], *rows[b]])
        found = inference.contrasts(rows, [(a, b)], self._measure(scale))
        if inference.orders or not all(comparison.paired for _, _, comparison, _ in found):
            # Neither betting nor an unpaired interval has any other allowance for a long tail.
            for part in rows.values():
                scale = scale.stretched(_known(map(self._of, part)))
            found = inference.contrasts(rows, [(a, b)], self._measure(scale))
        return [(a, b, scale.comparison(each), within) for _, _, each, within in found]

    def _scale(self, rows: Sequence[Row]) -> Scale:
        values = (of(row) for row in rows for of in (self._of, self._cautious))
        return Scale.of(self._earned + _known(values))

    def _measure(self, scale: Scale) -> Measure:
        def share(of: Callable[[Row], float | None], row: Row) -> float | None:
            return None if (value := of(row)) is None else scale.share(value)

        of, cautious = partial(share, self._of), partial(share, self._cautious)
        return Measure(of, graded=True, cautious=cautious, unbounded=True)


def _stored(attempt: Attempt) -> Totals:
    totals = ((kind, getattr(attempt.result, kind, None)) for kind in KINDS)
    return {kind: value for kind, value in totals if value is not None}


def _lowest(attempt: Attempt) -> float:
    """Of its steps' rewards and 0. Without a trace, their mean is the nearest that is known."""
    steps = attempt.result and attempt.result.steps
    mean = _stored(attempt).get(SUM, 0.0) / steps if steps else 0.0
    return float(np.fmin.reduce(attempt.trace(["reward"]).get("reward", [mean]), initial=0.0))


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
