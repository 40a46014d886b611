"""Partial credit as the outcome of a study that may stop early."""

from robotrial.analysis.part import AnalysisPart
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import HostFacts
from robotrial.study.plan import Plan, Trial


class ProgressOutcome(AnalysisPart):
    outcomes = "progression", "goal_recall"

    def share(self, plan: Plan, host: HostFacts, trial: Trial, attempt: Attempt) -> float | None:
        return getattr(attempt.marks, plan.analysis.outcome, None)
