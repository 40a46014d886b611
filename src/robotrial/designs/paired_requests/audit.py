"""Whether a fixture's rollout began with neither goal, and counts only for the one asked for."""

from collections.abc import Iterator

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import TracedAttempt
from robotrial.designs.paired_requests.keys import Pair
from robotrial.store.records import End, Marks, rival_marks


class PairedChecks(TraceChecks):
    def breaches(self, traced: TracedAttempt) -> Iterator[str]:
        if Pair.of(traced.task) and any(traced.met("goal.", 0).values()):
            yield "a goal already holds at the start"

    def impossible_end(self, traced: TracedAttempt) -> str | None:
        other = End.SUCCESS if Pair.of(traced.task) else End.ATTAINED
        return "which no attempt of this task can end with" if traced.result.end == other else None

    def marks(self, traced: TracedAttempt, marks: Marks) -> Marks:
        if not Pair.of(traced.task):
            return marks
        goals = marks.goals if marks.success else None
        return rival_marks(traced.trial, traced.task, goals or (), marks.retained)

    def follows(self, traced: TracedAttempt, marks: Marks) -> bool:
        asked = traced.task.asked(traced.trial.condition)
        return not traced.task.rivals or marks.success == (asked in (marks.goals or ()))
