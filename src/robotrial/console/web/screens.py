"""What the page is told of each prompt. Fields are picked by name, so that no path slips out."""

from dataclasses import asdict

from robotrial.console import debrief, phrases, scoresheet
from robotrial.console.web.board import Screen
from robotrial.programs.teaching.corrector import CorrectionRequest, SavedSkill
from robotrial.running.operator import Clearance, Ending, Placing, Saved, ScoreRequest
from robotrial.study.tasks.layout import LEGEND, layout


def clear(clearance: Clearance) -> Screen:
    view = {
        "action": clearance.action,
        "detail": clearance.detail,
        "fault": clearance.fault,
        "word": phrases.FAULT_WORD,
    }
    return Screen("clear" if clearance.fault is None else "fault", view)


def place(placing: Placing) -> Screen:
    plan = None if placing.purpose else layout(placing.task, placing.scene)
    view = _heading(placing) | {
        "purpose": placing.purpose,
        "scene": placing.scene.index,
        "layout": plan and asdict(plan),
        "legend": LEGEND,
        "duties": phrases.arranging(placing) + phrases.duties(placing),
        "has_camera": placing.camera is not None,
        "has_ghost": placing.ghost is not None,
    }
    return Screen("place", view, placing.ghost)


def rollout(placing: Placing) -> Screen:
    view = _heading(placing) | {
        "purpose": placing.purpose,
        "scene": placing.scene.index,
        "has_camera": placing.camera is not None,
        "max_steps": placing.task.max_steps,
        "duties": phrases.duties(placing),
        "caution": phrases.NOT_AN_EMERGENCY_STOP,
        "stalled_s": phrases.STALLED_S,
        "stalled": phrases.STALLED,
        "motion_question": phrases.MOTION_QUESTION,
    }
    return Screen("rollout", view)


def explain(request: ScoreRequest, detail: str) -> Screen:
    view = _replay(request) | {
        "detail": detail,
        "question": phrases.STOP_QUESTION,
        "yes": phrases.STOP_CAUSES[True],
        "no": phrases.STOP_CAUSES[False],
    }
    return Screen("explain", view, request.video, request.draft)


def score(request: ScoreRequest, retake_asked: bool) -> Screen:
    earlier = request.earlier
    view = _replay(request) | {
        "goals": request.task.goals,
        "rivals": bool(request.task.rivals) and {"question": phrases.ATTAINED_QUESTION},
        "retention": request.retention
        and {"question": phrases.RETENTION_QUESTION, **phrases.RETENTION_ANSWERS},
        "chains": scoresheet.chains(request.task),
        "failure_modes": scoresheet.failure_modes(request),
        "can_succeed": request.can_succeed,
        "can_retake": request.can_retake,
        "retake_asked": retake_asked,
        "earlier": earlier and earlier.model_dump(),
        "earlier_summary": earlier and scoresheet.summary(request.task, earlier),
        "needs_reason": request.needs_reason,
        "no_reason": scoresheet.NO_REASON,
    }
    return Screen("score", view, request.video, request.draft)


def saved(last: Saved) -> dict[str, str]:
    return {"code": last.request.code, "verdict": scoresheet.in_short(last)}


def review(last: bool) -> Screen:
    action, warning = phrases.REVIEW[last]
    return Screen("review", {"last": last, "action": action.capitalize(), "warning": warning})


def over(ending: Ending | None, served: bool = False) -> Screen:
    if ending is None:
        return Screen("over")
    view: dict[str, object] = {"left": ending.left, "results": "The results are not shown yet."}
    if report := ending.report:
        done = "" if ending.left else "Nothing is left to do. "
        view["results"] = done + ("The report is ready." if served else f"The report is {report}")
        view["link"] = f"run/{report.parent.name}/{report.name}" if served else None
    return Screen("over", view)


def retry(problem: str) -> Screen:
    return Screen("retry", {"problem": problem})


def correct(request: CorrectionRequest) -> Screen:
    transcript = request.transcript
    view = _heading(request) | {
        "ending": debrief.ending(request),
        "views": list(request.views.items()),
        "has_video": request.video is not None,
        "max_text": scoresheet.MAX_TEXT,
        "duties": debrief.standing(request),
        "blinding": debrief.blinding(request),
        "program": debrief.program(transcript),
        "trace": debrief.trace(transcript),
        "printed": transcript.printed,
        "error": transcript.error,
        "earlier": transcript.corrections,
        "question": debrief.QUESTION,
        "give_up": debrief.give_up(request),
    }
    return Screen("correct", view, request.video)


def skill(saved: SavedSkill) -> Screen:
    return Screen("skill", {"name": saved.path.name, "text": saved.text, "hint": debrief.EDIT})


def _heading(attempt: Placing | ScoreRequest | CorrectionRequest) -> dict[str, object]:
    return {
        "code": attempt.code,
        "task": attempt.task.name,
        "instruction": attempt.instruction,
        "blank": phrases.no_words(attempt),
        "policy": attempt.policy,
    }


def _replay(request: ScoreRequest) -> dict[str, object]:
    return _heading(request) | {
        "ending": phrases.ending(request.end),
        "views": list(request.views.items()),
        "has_video": request.video is not None,
        "max_text": scoresheet.MAX_TEXT,
    }
