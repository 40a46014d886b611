"""Partial credit may decide a study, if every task gives it."""

from robotrial.study.design import Design
from robotrial.study.plan import PlanSettings


class Progress(Design):
    def outcomes(self, plan: PlanSettings) -> dict[str, str]:
        tasks = plan.tasks.values()
        unstaged = (f"{t.name} has no rubric" for t in tasks if t.rivals or not t.stages)
        aimless = (f"{t.name} has no goals to count" for t in tasks if t.rivals or not t.goals)
        return {"progression": next(unstaged, ""), "goal_recall": next(aimless, "")}
