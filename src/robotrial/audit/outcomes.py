"""Whether an attempt's end and its verdicts follow from its trace."""

from collections.abc import Iterator

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.rollout import Rollout
from robotrial.store.attempts.attempt import RESULT, VERDICTS
from robotrial.store.attempts.trace import reward_totals
from robotrial.store.records import FAILURES, VOIDS, End, Marks, fixture_marks
from robotrial.study.plan import RETENTION_STEPS, Plan

_ATTAINING = (End.SUCCESS, End.ATTAINED)
_DERIVED = ("success", "goal_recall", "progression", "goals", "stages", "retained")
_BEFORE_A_STEP = (End.OUTAGE, End.POLICY_FAULT, End.STOPPED, End.FINISHED)
_AFTER_ACTING = (End.NUMERICAL, End.SAFETY_STOP, End.UNEXPLAINED_STOP)


def check_outcome(rollout: Rollout, plan: Plan, findings: Findings) -> None:
    attempt, end = rollout.attempt, rollout.result.end
    if problem := _end_problem(rollout, plan):
        check = Check.REPLACEMENT if end in VOIDS else Check.OUTCOMES
        findings.fail(check, where(attempt, RESULT), problem)
    derived = _marks(rollout, plan) if rollout.judged else None
    for problem in (*_verdict_problems(rollout, plan, derived), *_operator_problems(rollout)):
        findings.fail(Check.OUTCOMES, where(attempt, VERDICTS), problem)
    if derived is None:
        return
    ended = _ending(rollout)
    if ended and attempt.end in (End.KILLED, End.INTERRUPTED, End.RETAKE):
        findings.notes.append(
            f"{attempt.folder.name} is void ({attempt.end.replace('_', ' ')}), though its trace "
            f"had already ended, in {'success' if derived.success else 'failure'}."
        )
    verdict, marks = attempt.verdict, attempt.marks
    if verdict and marks and verdict.by == "operator":
        findings.notes.extend(
            f"{attempt.folder.name} counts as {claim} by the verdict of {verdict.author}, "
            "against the predicates in its trace."
            for claim in _claims_against(marks, derived, rollout)[:1]
        )


def check_reward(rollout: Rollout, findings: Findings) -> None:
    derived = reward_totals(rollout.trace, rollout.steps)
    for kind in ("sum_reward", "max_reward"):
        if (stored := getattr(rollout.result, kind)) != derived.get(kind):
            problem = f"gives {kind} as {stored}, where the trace gives {derived.get(kind)}"
            findings.fail(Check.OUTCOMES, where(rollout.attempt, RESULT), problem)


def _claims_against(marks: Marks, derived: Marks, rollout: Rollout) -> list[str]:
    """The weightiest first. A control is never a success, so its goals are all that it counts."""
    claims = []
    if marks.success != derived.success:
        claims.append("a success" if marks.success else "a failure")
    comparable = rollout.task.pair or (marks.goals is not None and rollout.met("goal.", 0))
    if comparable and set(marks.goals or ()) != set(derived.goals or ()):
        claims.append(f"attaining {' and '.join(map(repr, marks.goals or ())) or 'no goal'}")
    if marks.retained != derived.retained:
        words = {True: "retained", False: "not retained", None: "untried for retention"}
        claims.append(words[marks.retained])
    return claims


def check_recorded_outcome(rollout: Rollout, findings: Findings) -> None:
    """A user's script decides for itself when to stop, so only the claim of success is checked."""
    attempt, end = rollout.attempt, rollout.result.end
    if rollout.judged:
        success = rollout.trace["success"][1:]
        if (end == End.SUCCESS and not success.any()) or (
            end in (End.STEP_LIMIT, End.STOPPED) and success[-1:].any()
        ):
            findings.fail(Check.OUTCOMES, where(attempt, RESULT), "its end contradicts its trace")
    for verdict in attempt.verdicts:
        if verdict.by == "host" and verdict.marks.success != (end == End.SUCCESS):
            findings.fail(Check.OUTCOMES, where(attempt, VERDICTS), f"contradicts {RESULT}")


def _ending(rollout: Rollout) -> str | None:
    """How the trace shows the rollout to have ended of itself, if it does."""
    limited = rollout.steps >= rollout.task.max_steps
    if rollout.attained_at is not None and (
        rollout.task.stop_at_success or limited or rollout.ended_at
    ):
        return f"a goal attained at step {rollout.attained_at}"
    if limited:
        return "the step limit reached" + (" with no goal attained" if rollout.judged else "")
    return f"the episode ended at step {rollout.ended_at}" if rollout.ended_at else None


def _end_problem(rollout: Rollout, plan: Plan) -> str | None:
    end, attained, ending = rollout.result.end, rollout.attained_at is not None, _ending(rollout)
    said = f"says {end.replace('_', ' ')}"
    if end in (End.KILLED, End.INTERRUPTED):
        return None  # These can come at any moment, even after the last step.
    if end == End.IMPORTED or (
        end in _ATTAINING and (end == End.ATTAINED) != bool(rollout.task.pair)
    ):
        return f"{said}, which no attempt of this task can end with"
    if end == End.FINISHED and plan.policies[rollout.trial.policy].kind != "program":
        return f"{said}, which only a program can"
    if end in _ATTAINING and not attained:
        return f"{said}, but no goal is attained in the trace"
    if end in _ATTAINING:
        return None if ending else f"{said}, but stops before its episode's end"
    if end == End.EPISODE_END and not rollout.ended_at:
        return f"{said}, but the episode does not end in the trace"
    if end in _AFTER_ACTING and not rollout.steps and rollout.result.unfinished_action is None:
        return f"{said}, before any action"
    in_retention = attained and plan.retention and rollout.held < RETENTION_STEPS
    if end in (End.STEP_LIMIT, End.EPISODE_END):
        contradicted = attained
    else:
        contradicted = ending is not None and (end in _BEFORE_A_STEP or not in_retention)
    return f"{said}, but the trace shows {ending}" if contradicted else None


def _verdict_problems(rollout: Rollout, plan: Plan, derived: Marks | None) -> Iterator[str]:
    """Only the first verdict is the program's. Any later one is a person's, and signed."""
    verdicts, end = rollout.attempt.verdicts, rollout.result.end
    if end in VOIDS:
        return
    by_host = rollout.judged and not plan.attended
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


def _operator_problems(rollout: Rollout) -> Iterator[str]:
    """What an operator saw cannot be checked, but the scores must follow from what they marked."""
    task = rollout.task
    for marks in (each.marks for each in rollout.attempt.verdicts if each.by == "operator"):
        if task.pair:
            follows = (
                marks.success == fixture_marks(rollout.trial, task, marks.goals or (), None).success
            )
        else:
            follows = (
                marks.goals is None or marks.goal_recall == task.goal_recall(marks.goals)
            ) and (marks.stages is None or marks.progression == task.progression(marks.stages))
        if not follows:
            yield "gives scores that do not follow from the goals and stages marked in it"


def _marks(rollout: Rollout, plan: Plan) -> Marks:
    task, trace, last = rollout.task, rollout.trace, rollout.steps
    met, completed = rollout.met("goal.", last), rollout.met("stage.", last)
    goals = tuple(goal for goal, holds in met.items() if holds)
    stages = tuple(stage for stage, done in completed.items() if done)
    attained = rollout.attained_at is not None and rollout.attempt.end not in FAILURES
    attained &= rollout.result.end != End.UNEXPLAINED_STOP and _ending(rollout) is not None
    retained = None
    if attained and plan.retention:
        kept = [f"goal.{goal}" for goal in goals] if met else ["success"]
        retained = rollout.held == RETENTION_STEPS and all(trace[k][last:].all() for k in kept)
    if task.pair:
        return fixture_marks(rollout.trial, task, goals if attained else (), retained)
    return Marks(
        success=attained,
        goal_recall=task.goal_recall(goals) if met else None,
        progression=task.progression(stages) if completed else None,
        goals=goals,
        stages=stages,
        retained=retained,
    )
