"""Keeps the arm and gripper still after attainment, to see whether what was attained lasts."""

from robotrial.measures.retention.keys import RETENTION_STEPS, RetentionPlan
from robotrial.measures.retention.stillness import stay
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.source import Proposal
from robotrial.store.records import ATTAINING, End, Marks
from robotrial_hosts.api import Judgement


class RetentionLoop(LoopPart):
    _retained = False
    """It stays so if the physics diverges before the last step."""

    def afterwards(self, end: End) -> None:
        if not self._is_due(end):
            return
        rollout, retained = self.rollout, True
        assert rollout.judgement and rollout.last is not None
        still = stay(rollout.guard.meaning, rollout.last, rollout.observation.state)
        for _ in range(RETENTION_STEPS):
            rollout.step_afterwards(Proposal(still, "retention", snapped=True))
            retained &= _still_holds(rollout.judgement, rollout.observation.judgement)
        self._retained = retained

    def marks(self, end: End, marks: Marks) -> Marks:
        return marks.model_copy(update={"retained": self._retained}) if self._is_due(end) else marks

    def _is_due(self, end: End) -> bool:
        plan = self.rollout.plan
        return plan is not None and RetentionPlan.of(plan).retention and end in ATTAINING


def _still_holds(attained: Judgement, now: Judgement | None) -> bool:
    if now is None or not attained.goals:
        return now is not None and now.success
    return all(now.goals[goal] for goal, met in attained.goals.items() if met)
