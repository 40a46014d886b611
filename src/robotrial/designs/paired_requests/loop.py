"""A fixture's rollout ends at either goal, and succeeds only at the one that was asked for."""

from robotrial.core.errors import InputError
from robotrial.designs.paired_requests.keys import Pair
from robotrial.running.loop.part import LoopPart
from robotrial.store.records import End, Marks, rival_marks


class PairedLoop(LoopPart):
    def check_start(self) -> None:
        task, scene = self.rollout.task, self.rollout.trial.scene
        if Pair.of(task) and task.attained(self.rollout.judgement):
            raise InputError(f"a goal of {task.name} already holds at the start of scene {scene}")

    def ended(self, end: End) -> End:
        return End.ATTAINED if end == End.SUCCESS and Pair.of(self.rollout.task) else end

    def marks(self, end: End, marks: Marks) -> Marks:
        if not Pair.of(self.rollout.task):
            return marks
        goals = marks.goals if end == End.ATTAINED else None
        return rival_marks(self.rollout.trial, self.rollout.task, goals or (), marks.retained)
