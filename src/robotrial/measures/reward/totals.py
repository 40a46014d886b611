"""Reward as an outcome: the largest reward of any step of a trial, and the sum over its steps."""

from collections.abc import Mapping

import numpy as np

from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.trials import Trials
from robotrial.measures.reward.keys import RewardAnalysis
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import FAILURES, End
from robotrial.study.plan import PlanSettings

MAX, SUM = KINDS = ("max_reward", "sum_reward")
_CUT_SHORT = FAILURES | {End.STOPPED, End.FINISHED}

Totals = Mapping[str, float]
"""By kind."""


class TrialRewards:
    """What each trial counts as.

    Ending early must never pay, and rewards may be negative. So each step that a rollout was cut
    short of is charged the lowest reward of any step of its task, or 0 if none was lower.
    """

    def __init__(self, trials: Trials) -> None:
        self._pool, self._floors = trials.pool, dict[str, float]()
        self._totals: dict[int, Totals] = {}
        self._rewarded: dict[str, list[Attempt]] = {}
        giving, stepped = set(), set()
        for row, attempt in attempts_of(trials.pool.rows):
            if stored(attempt):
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
        if (key := id(row.counted)) not in self._totals:
            cut = self.cut_short(row)
            self._totals[key] = self._charged(row, row.counted) if cut else stored(row.counted)
        return self._totals[key]

    def cautious(self, row: Row) -> Totals:
        """No more than if it had been cut short at a void that gave it a second chance."""
        counted = self.of(row)
        if not row.charged or row.control or not self._applies(row) or (row.marks and not counted):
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
        floor, own = self._floor(row.task), stored(attempt)
        taken = attempt.result.steps or 0 if attempt.result and own else 0
        missed = max(self._pool.tasks[row.task].max_steps - taken, 0)
        return {MAX: own.get(MAX, floor), SUM: own.get(SUM, 0.0) + missed * floor}

    def _floor(self, task: str) -> float:
        if task not in self._floors:
            self._floors[task] = min(map(_lowest, self._rewarded[task]))
        return self._floors[task]


def stored(attempt: Attempt) -> Totals:
    totals = ((kind, getattr(attempt.result, kind, None)) for kind in KINDS)
    return {kind: value for kind, value in totals if value is not None}


def compared(plan: PlanSettings) -> str:
    """The kind that the plan declared. The other is only described."""
    return f"{RewardAnalysis.of(plan.analysis).reward}_reward"


def within_range(plan: PlanSettings, attempt: Attempt) -> float | None:
    """The compared reward on the plan's declared range. It owes nothing to other attempts, so a
    sum that was cut short counts as the lowest, as does a rollout that earned nothing at all."""
    if not (ends := RewardAnalysis.of(plan.analysis).reward_range) or attempt.marks is None:
        return None
    (low, high), kind = ends, compared(plan)
    value = stored(attempt).get(kind)
    if attempt.end in _CUT_SHORT and not attempt.marks.success and (kind == SUM or value is None):
        return low
    return None if value is None else min(max(value, low), high)


def _lowest(attempt: Attempt) -> float:
    """Of its steps' rewards and 0. Without a trace, their mean is the nearest that is known."""
    steps = attempt.result and attempt.result.steps
    mean = stored(attempt).get(SUM, 0.0) / steps if steps else 0.0
    return float(np.fmin.reduce(attempt.trace(["reward"]).get("reward", [mean]), initial=0.0))
