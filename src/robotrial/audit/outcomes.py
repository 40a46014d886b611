"""Whether an attempt's end and its verdicts follow from its trace."""

from collections.abc import Iterator, Sequence

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import TracedAttempt
from robotrial.store.attempts.attempt import RESULT, VERDICTS
from robotrial.store.records import ATTAINING, FAILURES, VOIDS, End, Marks
from robotrial.study.plan import Plan

_DERIVED = tuple(name for name in Marks.model_fields if name not in ("failure_mode", "note"))
_BEFORE_A_STEP = (End.OUTAGE, End.POLICY_FAULT, End.STOPPED, End.FINISHED)
_AFTER_ACTING = (End.NUMERICAL, End.SAFETY_STOP, End.UNEXPLAINED_STOP)


def check_outcome(
    traced: TracedAttempt, features: Sequence[TraceChecks], findings: Findings
) -> None:
    attempt, end, plan = traced.attempt, traced.result.end, traced.manifest.plan
    if problem := _end_problem(traced, features):
        check = Check.REPLACEMENT if end in VOIDS else Check.OUTCOMES
        findings.fail(check, where(attempt, RESULT), problem)
    if _stopped_at_rest(traced):
        findings.notes.append(
            f"{attempt.folder.name} ends in a stop that the host reported as the arm was brought "
            f"to rest, after its trace shows {_ending(traced)}."
        )
    derived = _marks(traced, features) if traced.judged else None
    for problem in (
        *_verdict_problems(traced, plan, derived),
        *_operator_problems(traced, features),
    ):
        findings.fail(Check.OUTCOMES, where(attempt, VERDICTS), problem)
    if derived is None:
        return
    ended = _ending(traced)
    if ended and attempt.end in (End.KILLED, End.INTERRUPTED, End.RETAKE):
        findings.notes.append(
            f"{attempt.folder.name} is void ({attempt.end.replace('_', ' ')}), though its trace "
            f"had already ended, in {'success' if derived.success else 'failure'}."
        )
    verdict, marks = attempt.verdict, attempt.marks
    if verdict and marks and verdict.by == "operator":
        claims = _claims_against(marks, derived, traced)
        claims += [claim for each in features for claim in each.claims(marks, derived)]
        findings.notes.extend(
            f"{attempt.folder.name} counts as {claim} by the verdict of {verdict.author}, "
            "against the predicates in its trace."
            for claim in claims[:1]
        )


def _claims_against(marks: Marks, derived: Marks, traced: TracedAttempt) -> list[str]:
    """The weightiest first. A trial that asks for none of its rival goals counts only those."""
    claims = []
    if marks.success != derived.success:
        claims.append("a success" if marks.success else "a failure")
    comparable = traced.task.rivals or (marks.goals is not None and traced.met("goal.", 0))
    if comparable and set(marks.goals or ()) != set(derived.goals or ()):
        claims.append(f"attaining {' and '.join(map(repr, marks.goals or ())) or 'no goal'}")
    return claims


def check_recorded_outcome(traced: TracedAttempt, findings: Findings) -> None:
    """A user's script decides for itself when to stop, so only the claim of success is checked."""
    attempt, end = traced.attempt, traced.result.end
    if traced.judged:
        success = traced.trace["success"][1:]
        if (end == End.SUCCESS and not success.any()) or (
            end in (End.STEP_LIMIT, End.STOPPED) and success[-1:].any()
        ):
            findings.fail(Check.OUTCOMES, where(attempt, RESULT), "its end contradicts its trace")
    for verdict in attempt.verdicts:
        if verdict.by == "host" and verdict.marks.success != (end == End.SUCCESS):
            findings.fail(Check.OUTCOMES, where(attempt, VERDICTS), f"contradicts {RESULT}")


def _ending(traced: TracedAttempt) -> str | None:
    """How the trace shows the rollout to have ended of itself, if it does."""
    limited = traced.steps >= traced.task.max_steps
    if traced.attained_at is not None and (
        traced.task.stop_at_success or limited or traced.ended_at
    ):
        return f"a goal attained at step {traced.attained_at}"
    if limited:
        return "the step limit reached" + (" with no goal attained" if traced.judged else "")
    return f"the episode ended at step {traced.ended_at}" if traced.ended_at else None


def _stopped_at_rest(traced: TracedAttempt) -> bool:
    """A host may learn of a collision in the last step only as it holds the arm. The stop then
    outranks the rollout's own end, and no row of the trace can show it."""
    result = traced.result
    stopped = result.end in (End.SAFETY_STOP, End.UNEXPLAINED_STOP)
    return stopped and result.unfinished_action is None and _ending(traced) is not None


def _end_problem(traced: TracedAttempt, features: Sequence[TraceChecks]) -> str | None:
    end, attained, ending = traced.result.end, traced.attained_at is not None, _ending(traced)
    said = f"says {end.replace('_', ' ')}"
    if end in (End.KILLED, End.INTERRUPTED):
        return None  # These can come at any moment, even after the last step.
    if _stopped_at_rest(traced):
        return None
    if end == End.IMPORTED:
        return f"{said}, which no attempt of this task can end with"
    if why := next(filter(None, (each.impossible_end(traced) for each in features)), None):
        return f"{said}, {why}"
    if end in ATTAINING and not attained:
        return f"{said}, but no goal is attained in the trace"
    if end in ATTAINING:
        return None if ending else f"{said}, but stops before its episode's end"
    if end == End.EPISODE_END and not traced.ended_at:
        return f"{said}, but the episode does not end in the trace"
    if end in _AFTER_ACTING and not traced.steps and traced.result.unfinished_action is None:
        return f"{said}, before any action"
    going_on = traced.afterwards < sum(each.steps_due_afterwards(traced) for each in features)
    if end in (End.STEP_LIMIT, End.EPISODE_END):
        contradicted = attained
    else:
        contradicted = ending is not None and (end in _BEFORE_A_STEP or not going_on)
    return f"{said}, but the trace shows {ending}" if contradicted else None


def _verdict_problems(traced: TracedAttempt, plan: Plan, derived: Marks | None) -> Iterator[str]:
    """Only the first verdict is robotrial's. Any later one is a person's, and signed."""
    verdicts, end = traced.attempt.verdicts, traced.result.end
    if end in VOIDS:
        return
    by_host = traced.judged and not plan.attended
    expected = ["host"] if by_host else ["fault"] if end in FAILURES else []
    automatic = [v.by for v in verdicts if v.by not in ("operator", "second_rater")]
    if automatic != expected or [v.by for v in verdicts[: len(expected)]] != expected:
        wanted = f"one first verdict by {expected[0]}" if expected else "none but people's"
        yield f"holds verdicts by {', '.join(v.by for v in verdicts) or 'nobody'}, not {wanted}"
    elif by_host:
        stored = verdicts[0].marks
        for name in _DERIVED:
            if getattr(stored, name) != getattr(derived, name):
                yield (
                    f"gives {name} as {getattr(stored, name)}, "
                    f"where the trace gives {getattr(derived, name)}"
                )
    elif expected and verdicts[0].marks.success:
        yield "gives a fault as a success"


def _operator_problems(traced: TracedAttempt, features: Sequence[TraceChecks]) -> Iterator[str]:
    """What an operator saw cannot be checked, but the scores must follow from what they marked."""
    for marks in (each.marks for each in traced.attempt.verdicts if each.by == "operator"):
        if not all(each.follows(traced, marks) for each in features):
            yield "gives scores that do not follow from the goals and stages marked in it"


def _marks(traced: TracedAttempt, features: Sequence[TraceChecks]) -> Marks:
    goals = tuple(goal for goal, holds in traced.met("goal.", traced.steps).items() if holds)
    stages = tuple(stage for stage, done in traced.met("stage.", traced.steps).items() if done)
    attained = traced.attained_at is not None and traced.attempt.end not in FAILURES
    attained &= traced.result.end != End.UNEXPLAINED_STOP and _ending(traced) is not None
    marks = Marks(success=attained, goals=goals, stages=stages)
    for each in reversed(features):
        marks = each.marks(traced, marks)
    return marks
