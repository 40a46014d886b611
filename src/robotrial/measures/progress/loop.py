"""Partial credit in the host's verdict, for whichever of goals and stages the host judges."""

from robotrial.running.loop.part import LoopPart
from robotrial.store.records import End, Marks


class ProgressLoop(LoopPart):
    def marks(self, end: End, marks: Marks) -> Marks:
        task, judgement = self.rollout.task, self.rollout.judgement
        assert judgement
        credit = {
            "goal_recall": task.goal_recall(marks.goals or ()) if judgement.goals else None,
            "progression": task.progression(marks.stages or ()) if judgement.stages else None,
        }
        return marks.model_copy(update=credit)
