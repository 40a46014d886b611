"""Keeps the arm and gripper still after attainment, to see whether what was attained lasts."""

from collections.abc import Mapping

from robotrial.core.errors import InputError
from robotrial.measures.retention.keys import RETENTION_STEPS, RetentionPlan
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.source import Proposal
from robotrial.store.records import ATTAINING, End, Marks
from robotrial_hosts.actions import ActionMeaning, zero_state
from robotrial_hosts.api import Floats, Judgement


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


def check_retainable(meaning: ActionMeaning, state: Mapping[str, int]) -> None:
    for group in meaning.groups:
        if group.kind == "other" and group.still(zero_state(state)) is None:
            raise InputError(
                f"'retention' needs a command that keeps the robot still, and the host names "
                f"none for {meaning}; set 'retention: false'"
            )


def stay(meaning: ActionMeaning, last: Floats, now: Mapping[str, Floats]) -> Floats:
    """The action that keeps the robot where it is, and each gripper as it was last commanded."""
    action = last.copy()
    for group, span in meaning.spans:
        if group.kind != "gripper" and (still := group.still(now)) is not None:
            action[span] = still
    return action
