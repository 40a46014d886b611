"""Speed as the outcome of a study that may stop early."""

from robotrial.analysis.part import AnalysisPart
from robotrial.measures.speed.times import speed
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import HostFacts
from robotrial.study.plan import Plan, Trial


class SpeedOutcome(AnalysisPart):
    outcomes = ("speed",)

    def share(self, plan: Plan, host: HostFacts, trial: Trial, attempt: Attempt) -> float | None:
        return speed(plan, host, plan.tasks[trial.task], attempt)
