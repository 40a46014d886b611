"""Putting attempts to an operator, during a study or later from their videos."""

import getpass
import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.running.operator import Operator, Progress, Retake, Saved, Scored, ScoreRequest
from robotrial.store.attempts.attempt import CANNOT_SUCCEED, Attempt, person
from robotrial.store.attempts.frames import views
from robotrial.store.records import End, Marks, alias, rival_marks
from robotrial.store.run import DRAFTS, Outcome
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial


def judge(
    writer: Writer,
    operator: Operator,
    trial: Trial,
    attempt: Attempt,
    second_rater: bool = False,
    corrected: Callable[[], None] = lambda: None,
) -> Attempt:
    """Each answer is on the disk before the next question. The verdict is left open to
    correction, and `corrected` is called after each."""

    def save(attempt: Attempt, verdict: Scored, immediate: bool) -> Attempt:
        marks = _marks(trial, request, verdict)
        attempt = writer.score(attempt, marks, verdict.reason, second_rater, immediate)

        def correct(again: Scored) -> None:
            if _marks(trial, request, again) != marks:
                save(attempt, replace(again, reason=again.reason or verdict.reason), immediate=True)
                corrected()

        asked = replace(request, earlier=marks, immediate=True, can_retake=False, draft=None)
        operator.saved = Saved(asked, correct)
        return attempt

    if attempt.end == End.UNEXPLAINED_STOP:
        assert attempt.result
        request = _request(writer, trial, attempt, second_rater)
        if (answer := operator.explain_stop(request, attempt.result.detail)) is None:
            return attempt
        collided, note = answer
        attempt = writer.rule(attempt, End.SAFETY_STOP if collided else End.RIG_FAULT, note)
        _drop_draft(request)
    if attempt.void:
        return attempt
    request = _request(writer, trial, attempt, second_rater)
    verdict = operator.score(request)
    if verdict is None:
        return attempt
    if isinstance(verdict, Retake):
        if not (request.can_retake and verdict.reason.strip()):
            raise InputError("only an unscored attempt can be retaken, and it takes a reason")
        attempt = writer.rule(attempt, End.RETAKE, verdict.reason)
    else:
        attempt = save(attempt, verdict, immediate=False)
    _drop_draft(request)
    return attempt


def review(operator: Operator, last: bool) -> None:
    """The last chance to correct the verdict that was just saved, if there is one."""
    if operator.saved:
        operator.review(last)
        operator.saved = None


def to_score(writer: Writer, again: bool, second_rater: bool, code: str | None) -> list[Outcome]:
    """In the order of their random codes, which says nothing of whose they are."""
    counted = {
        o.counted.code + str(o.counted.number): o for o in writer.run().outcomes() if o.counted
    }
    awaiting = {outcome.trial.id for outcome in writer.run().awaiting()}
    chosen = []
    for outcome in (counted[key] for key in sorted(counted)):
        attempt = outcome.counted
        assert attempt
        rated = person(writer.author) in attempt.judges("second_rater")
        if code:
            wanted = code.upper() in (attempt.code, attempt.folder.name)
            if wanted and (attempt.listed or attempt.opening.count_of):
                raise InputError(
                    f"{attempt.folder.name} is part of a count or of a large table, and cannot be "
                    "scored by itself; mend the source and import it again"
                )
        elif second_rater:
            wanted = attempt.video is not None and (again or not rated)
        elif attempt.video is None:
            # Only at a rig may the operator remember what nothing filmed.
            wanted = outcome.trial.id in awaiting and not writer.manifest.plan.imported
        else:
            wanted = again or outcome.trial.id in awaiting
        if wanted and not (second_rater and attempt.end in (*CANNOT_SUCCEED, End.UNEXPLAINED_STOP)):
            chosen.append(outcome)
    if code and not chosen:
        pick(code, (o.counted.code for o in counted.values() if o.counted), "counted attempt")
    return _scored_by_others(writer, chosen) if second_rater else chosen


def _scored_by_others(writer: Writer, outcomes: list[Outcome]) -> list[Outcome]:
    """Nobody is their own second rater. Whoever gave no name signed with their login's alias."""
    names = {person(writer.author)}
    if person(getpass.getuser()) in names:
        names.add(alias())
    counted = [each.counted for each in writer.run().outcomes() if each.counted]
    if writer.author == alias() and any(each.judges("operator") for each in counted):
        raise InputError(
            "a second rater must be another person than the first; say who with --author NAME"
        )
    others = [o for o in outcomes if o.counted and not names & o.counted.judges("operator")]
    if outcomes and not others and not any(names & set(each.ratings()) for each in counted):
        raise InputError(
            f"{writer.author} has scored these attempts already, and so cannot be their second "
            "rater; ask someone else, who gives their own name with --author"
        )
    return others


def score_all(
    writer: Writer, operator: Operator, outcomes: list[Outcome], second_rater: bool = False
) -> None:
    awaiting, unscored = {each.trial.id for each in writer.run().awaiting()}, 0
    operator.progress(Progress(0, len(outcomes), None))
    for done, outcome in enumerate(outcomes, 1):
        assert outcome.counted
        judged = judge(writer, operator, outcome.trial, outcome.counted, second_rater)
        if judged.verdicts == outcome.counted.verdicts:
            unscored += second_rater or outcome.trial.id in awaiting
        operator.progress(Progress(done, len(outcomes), None, unscored))
    review(operator, last=True)


def _marks(trial: Trial, request: ScoreRequest, verdict: Scored) -> Marks:
    marks = verdict.marks
    if not request.task.rivals:
        return marks
    attained = rival_marks(trial, request.task, marks.goals or (), marks.retained)
    return attained.model_copy(update={"note": marks.note})


def _draft(writer: Writer, attempt: Attempt, second_rater: bool) -> Path:
    """One for each person and question, so that no rater meets another's marks."""
    asked = person(writer.author), second_rater, str(attempt.end)
    digest = hashlib.sha256(repr(asked).encode()).hexdigest()[:12]
    return writer.folder / DRAFTS / f"{attempt.folder.name}-{digest}.json"


def _drop_draft(request: ScoreRequest) -> None:
    if request.draft:
        request.draft.unlink(missing_ok=True)


def _request(writer: Writer, trial: Trial, attempt: Attempt, second_rater: bool) -> ScoreRequest:
    plan = writer.manifest.plan
    judged = attempt.verdict is not None and attempt.verdict.by != "fault"
    return ScoreRequest(
        code=attempt.code,
        task=plan.tasks[trial.task],
        instruction=attempt.opening.instruction or trial.instruction,
        policy=None if plan.blind or second_rater else trial.policy,
        # How it ended would tell what the host or the operator thought, or whose it is.
        end=None if second_rater and attempt.end != End.IMPORTED else attempt.end,
        video=attempt.video,
        can_succeed=attempt.end not in CANNOT_SUCCEED,
        can_retake=attempt.marks is None and not (second_rater or plan.imported),
        earlier=attempt.marks if judged and not second_rater else None,
        retention=plan.marks_retained,
        views=views(attempt, writer.manifest.host.cameras),
        draft=_draft(writer, attempt, second_rater),
    )
