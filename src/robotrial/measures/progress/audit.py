"""Whether partial credit follows from the goals and stages, in the trace or as they were marked."""

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import TracedAttempt
from robotrial.store.records import Marks


class ProgressChecks(TraceChecks):
    def marks(self, traced: TracedAttempt, marks: Marks) -> Marks:
        task, goals, stages = traced.task, marks.goals or (), marks.stages or ()
        credit = {
            "goal_recall": task.goal_recall(goals) if traced.met("goal.", 0) else None,
            "progression": task.progression(stages) if traced.met("stage.", 0) else None,
        }
        return marks.model_copy(update=credit)

    def follows(self, traced: TracedAttempt, marks: Marks) -> bool:
        task = traced.task
        return bool(task.rivals) or (
            (marks.goals is None or marks.goal_recall == task.goal_recall(marks.goals))
            and (marks.stages is None or marks.progression == task.progression(marks.stages))
        )
