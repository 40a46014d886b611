"""Whether the robot was kept still when that was due, and what was attained really lasted."""

from collections.abc import Iterator

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.measures.retention.keys import RETENTION_STEPS, RetentionPlan
from robotrial.store.records import ATTAINING, Marks

_WORDS = {True: "retained", False: "not retained", None: "untried for retention"}


class RetentionChecks(TraceChecks):
    phases_afterwards = ("retention",)

    def columns(self, case: Case) -> tuple[str, ...]:
        result = case.attempt.result
        return ("raw_action", "sent_action") if result and result.held_steps else ()

    def steps_due_afterwards(self, traced: TracedAttempt) -> int:
        planned = RetentionPlan.of(self.plan).retention and not traced.further
        return RETENTION_STEPS if planned and traced.attained_at is not None else 0

    def breaches(self, traced: TracedAttempt) -> Iterator[str]:
        taken, due, result = traced.afterwards, self.steps_due_afterwards(traced), traced.result
        if taken > due:
            yield f"has {taken} steps of retention, more than were due"
        # Physics that diverges cuts retention short, and leaves its words in the detail.
        if taken < due and result.end in ATTAINING and result.unfinished_action is None:
            yield f"has {taken} steps of retention instead of {due}"
        if taken and "raw_action" in traced.trace and not _kept_still(traced):
            yield "the arm or the gripper was not held still during retention"

    def marks(self, traced: TracedAttempt, marks: Marks) -> Marks:
        if not (marks.success and self.steps_due_afterwards(traced)):
            return marks
        has_goals = traced.met("goal.", 0)
        kept = [f"goal.{goal}" for goal in marks.goals or ()] if has_goals else ["success"]
        lasted = all(traced.trace[name][traced.steps :].all() for name in kept)
        retained = traced.afterwards == RETENTION_STEPS and lasted
        return marks.model_copy(update={"retained": retained})

    def claims(self, marks: Marks, derived: Marks) -> Iterator[str]:
        if marks.retained != derived.retained:
            yield _WORDS[marks.retained]


def _kept_still(traced: TracedAttempt) -> bool:
    raw = traced.trace["raw_action"][-traced.afterwards :]
    still = raw[0].copy()
    for group, span in traced.meaning.spans:
        if group.kind == "gripper":
            still[span] = traced.trace["sent_action"][traced.steps, span]
        elif (at_rest := group.still({})) is not None:
            still[span] = at_rest
    return bool((raw == still).all())
