"""Reward's measures and columns. `reward` stands for the kind that the plan compares."""

from collections.abc import Mapping
from dataclasses import replace

from robotrial.analysis.cells import Cell, estimate_columns
from robotrial.analysis.inference import Variable
from robotrial.analysis.listings import field
from robotrial.analysis.measures import Detail, Number
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Columns, Trials
from robotrial.measures.reward.keys import RewardAnalysis
from robotrial.measures.reward.totals import MAX, SUM, TrialRewards, compared, stored, within_range
from robotrial.statistics import Estimate
from robotrial.study.plan import PlanSettings

NOUNS = {MAX: "largest reward", SUM: "summed reward"}


def _measure(name: str, kind: str) -> Number:
    def variable(trials: Trials) -> Variable | None:
        if not (rewards := trials.shared(TrialRewards)):
            return None
        return Variable(
            lambda row: rewards.of(row).get(kind), True, lambda row: rewards.cautious(row).get(kind)
        )

    def earned(_: Trials, row: Row) -> float | None:
        return stored(row.counted).get(kind) if row.counted else None

    made = Number(name, NOUNS[kind], variable, Detail.NONE, unit="the host's units", earned=earned)
    if name == kind:
        return replace(made, detail=Detail.TASK, compared=False)
    return replace(made, apart=True)


def _ranged(kind: str, ends: tuple[float, float]) -> Number:
    def variable(trials: Trials) -> Variable | None:
        if not (rewards := trials.shared(TrialRewards)):
            return None

        def of(row: Row) -> float | None:
            known = row.counted and rewards.of(row)
            return within_range(trials.plan, row.counted) if row.counted and known else None

        return Variable(of, True, lambda r: ends[0] if r.charged and rewards.cautious(r) else of(r))

    unit = "the host's units"
    return Number("reward", NOUNS[kind], variable, Detail.TASK, apart=True, bounds=ends, unit=unit)


class Rewards(Columns):
    def __init__(self, plan: PlanSettings) -> None:
        self._compared, ends = compared(plan), RewardAnalysis.of(plan.analysis).reward_range
        reward = _ranged(self._compared, ends) if ends else _measure("reward", self._compared)
        kinds = _measure(MAX, MAX), _measure(SUM, SUM)
        self.measures = reward, *kinds
        self.listings = {
            "trials": [reward.column(after="charged_voids"), *(each.column() for each in kinds)],
            "attempts": [
                field(f"attempt.result.{MAX}", float, after="writing_s"),
                field(f"attempt.result.{SUM}", float),
            ],
            "by_task": [
                *estimate_columns(MAX, after="success_rate_voids_as_failures"),
                *estimate_columns(SUM),
            ],
        }

    def estimates(self, trials: Trials, cell: Cell) -> Mapping[str, Estimate | None]:
        known = cell.estimates
        return {"reward": known[self._compared]} if MAX in known and "reward" not in known else {}
