"""Reward as the outcome of a study that may stop early."""

from robotrial.analysis.part import AnalysisPart
from robotrial.measures.reward.keys import RewardAnalysis
from robotrial.measures.reward.totals import within_range
from robotrial.statistics.scale import Scale
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import HostFacts
from robotrial.study.plan import Plan, Trial


class RewardOutcome(AnalysisPart):
    outcomes = ("reward",)

    def share(self, plan: Plan, host: HostFacts, trial: Trial, attempt: Attempt) -> float | None:
        ends = RewardAnalysis.of(plan.analysis).reward_range
        value = within_range(plan, attempt)
        return Scale(*ends).share(value) if ends and value is not None else None
