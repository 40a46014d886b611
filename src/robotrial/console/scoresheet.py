"""The rules that turn an operator's answers into marks, whichever console asked."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from robotrial.core.errors import InputError
from robotrial.documents.model import Frozen
from robotrial.running.operator import Retake, Saved, Scored, ScoreRequest
from robotrial.store.records import Marks
from robotrial.study.tasks.task import FAILURE_MODES, Task

NO_REASON = "Give a reason for changing the earlier verdict."
MAX_TEXT = 2000
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]


class Sheet(Frozen):
    """A filled-in scoring form."""

    success: bool
    """Not read for a fixture, where the goals say what was attained."""
    goals: tuple[str, ...] = ()
    stages: tuple[str, ...] = ()
    failure_mode: str | None = None
    retained: Literal["yes", "no", "unseen"] | None = None
    note: Text = ""
    reason: Text = ""
    """Why an earlier verdict is superseded."""


def chains(task: Task) -> tuple[tuple[str, ...], ...]:
    """The runs of stages within which order matters."""
    if not task.stages:
        return ()
    return task.rubric if task.any_order else (task.stages,)


def plain_success(task: Task) -> Sheet:
    return Sheet(success=True, goals=task.goals, stages=task.stages)


def doubts(task: Task, sheet: Sheet) -> list[str]:
    """Where a sheet contradicts itself. The operator saw the rollout, and may insist."""
    if task.rivals:
        return []
    unmet = [goal for goal in task.goals if goal not in sheet.goals]
    undone = [stage for stage in task.stages if stage not in sheet.stages]
    found = []
    if sheet.success and unmet:
        found.append(f"A success, but this goal is not met: {unmet[0]}.")
    if sheet.success and undone:
        found.append(f"A success, but this stage is not completed: {undone[0]}.")
    if sheet.success and sheet.failure_mode:
        found.append(f"A success, but it has a failure mode: {sheet.failure_mode}.")
    if not sheet.success and task.goals and not unmet:
        found.append("A failure, but every goal is met.")
    if not sheet.success and not task.goals and task.stages and not undone:
        found.append("A failure, but every stage is completed.")
    return found


def asks_retention(request: ScoreRequest, sheet: Sheet) -> bool:
    return request.retention and _attained(request.task, sheet)


def _attained(task: Task, sheet: Sheet) -> bool:
    return bool(sheet.goals) if task.rivals else sheet.success


def scored(request: ScoreRequest, sheet: Sheet) -> Scored:
    """Raises `InputError`, in words for the operator, if the sheet cannot stand."""
    task = request.task
    if _attained(task, sheet) and not request.can_succeed:
        advice = "Mark neither goal." if task.rivals else "Mark only how far it got."
        raise InputError(f"This attempt counts as a failure. {advice}")
    if request.needs_reason and not sheet.reason:
        raise InputError(NO_REASON)
    if set(sheet.goals) - set(task.goals) or set(sheet.stages) - set(task.stages):
        raise InputError("Mark only this task's goals and stages.")
    if sheet.failure_mode not in (None, *failure_modes(request)):
        raise InputError("Choose one of the listed failure modes, or none.")
    retained = None
    if asks_retention(request, sheet):
        if sheet.retained is None:
            raise InputError("Say whether it stayed so while the arm held.")
        retained = {"yes": True, "no": False}.get(sheet.retained)
    goals = tuple(goal for goal in task.goals if goal in sheet.goals)
    if task.rivals:
        marks = Marks(success=False, goals=goals, retained=retained, note=sheet.note)
        return Scored(marks, sheet.reason)
    marks = Marks(
        success=sheet.success,
        goal_recall=task.goal_recall(sheet.goals),
        progression=task.progression(sheet.stages),
        goals=goals if task.goals else None,
        stages=tuple(s for s in task.stages if s in sheet.stages) if task.stages else None,
        failure_mode=sheet.failure_mode,
        retained=retained,
        note=sheet.note,
    )
    return Scored(marks, sheet.reason)


def retake(request: ScoreRequest, reason: str) -> Retake:
    if not request.can_retake:
        raise InputError("This attempt cannot be retaken.")
    if not reason.strip():
        raise InputError("A retake needs a reason.")
    return Retake(reason.strip())


def failure_modes(request: ScoreRequest) -> tuple[str, ...]:
    """The usual ones, and that of the earlier verdict, which a host or an import may have named."""
    if request.brief:
        return ()
    earlier = request.earlier.failure_mode if request.earlier else None
    return FAILURE_MODES + ((earlier,) if earlier and earlier not in FAILURE_MODES else ())


def in_short(saved: Saved) -> str:
    """Without its note, which could fill a phone's screen."""
    marks = saved.request.earlier
    assert marks
    return summary(saved.request.task, marks.model_copy(update={"note": ""}))


def summary(task: Task, marks: Marks) -> str:
    parts = ["success" if marks.success else "failure"]
    if task.rivals:
        a, b = (goal in (marks.goals or ()) for goal in task.goals)
        parts = ["both goals" if a and b else "goal A" if a else "goal B" if b else "neither goal"]
    if marks.retained is not None:
        parts.append("retained" if marks.retained else "not retained")
    if marks.goal_recall is not None:
        parts.append(f"goal recall {marks.goal_recall:.0%}")
    if marks.progression is not None:
        parts.append(f"progression {marks.progression:.0%}")
    if marks.failure_mode:
        parts.append(marks.failure_mode)
    if marks.note:
        parts.append(f"note: {marks.note}")
    return ", ".join(parts)
