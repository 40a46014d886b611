"""The scoring form, as a few questions in a terminal."""

from collections.abc import Sequence

from robotrial.console import phrases, scoresheet
from robotrial.console.scoresheet import Sheet
from robotrial.console.terminal.dialogue import Dialogue
from robotrial.console.terminal.keyboard import ENTER
from robotrial.running.operator import Retake, Scored, ScoreRequest
from robotrial.study.older_harness.tasks import has_recall_score
from robotrial.study.tasks.task import Task


def ask_score(talk: Dialogue, request: ScoreRequest) -> Scored | Retake | None:
    task = request.task
    if task.rivals:
        for line in (phrases.ATTAINED_QUESTION, *phrases.goal_lines(task)):
            talk.say(line)
        choices = {"a": "goal A", "b": "goal B", "2": "both"} if request.can_succeed else {}
    else:
        choices = {"y": "success"} if request.can_succeed else {}
    choices["n"] = "neither" if task.rivals else "failure"
    if request.can_retake:
        choices["r"] = "retake"
    choices["l"] = "score later" if request.earlier is None else "keep the earlier verdict"
    while (key := talk.choose(choices)) != "l":
        result: Scored | Retake | None
        if key == "r":
            result = ask_retake(talk, request)
        elif task.rivals:
            goals = {"a": task.goals[:1], "b": task.goals[1:], "2": task.goals}.get(key, ())
            result = _review(talk, request, Sheet(success=bool(goals), goals=goals))
        elif key == "y":
            result = _review(talk, request, scoresheet.plain_success(task))
        else:
            result = _review(talk, request, _details(talk, request, Sheet(success=False)))
        if result:
            return result
    return None


def ask_retake(talk: Dialogue, request: ScoreRequest) -> Retake | None:
    reason = talk.ask("Reason for the retake (empty to score it instead)")
    return scoresheet.retake(request, reason) if reason else None


def _review(talk: Dialogue, request: ScoreRequest, sheet: Sheet) -> Scored | None:
    """None if the operator starts again."""
    if scoresheet.asks_retention(request, sheet):
        sheet = sheet.model_copy(update={"retained": _retention(talk)})
    if request.earlier is not None:
        sheet = sheet.model_copy(update={"note": request.earlier.note})
        while request.needs_reason and not sheet.reason:
            reason = talk.ask("Reason for changing the earlier verdict")
            sheet = sheet.model_copy(update={"reason": reason})
    while True:
        result = scoresheet.scored(request, sheet)
        talk.say(f"Verdict: {scoresheet.summary(request.task, result.marks)}", "bold")
        doubts = scoresheet.doubts(request.task, sheet)
        for doubt in doubts:
            talk.say(doubt, "bold yellow")
        save = {"k": "keep it anyway"} if doubts else {ENTER: "save"}
        details = {} if request.task.rivals else {"d": "details"}
        key = talk.choose_unsaved(save | {"t": "note"} | details | {"b": "back"})
        if key in save:
            return result
        if key == "b":
            return None
        if key == "t":
            sheet = sheet.model_copy(update={"note": talk.ask("Note")})
        else:
            sheet = _details(talk, request, sheet)


def _retention(talk: Dialogue) -> str:
    answers = {"i": "yes", "u": "no", "x": "unseen"}
    talk.say(phrases.RETENTION_QUESTION, "bold")
    labels = {key: phrases.RETENTION_ANSWERS[answer] for key, answer in answers.items()}
    return answers[talk.choose_unsaved(labels)]


def _details(talk: Dialogue, request: ScoreRequest, sheet: Sheet) -> Sheet:
    goals = _goals(talk, request.task)
    stages: list[str] = []
    for chain in scoresheet.chains(request.task):
        for last in _pick(talk, chain, "Last stage completed"):
            stages += chain[: chain.index(last) + 1]
    modes = [] if sheet.success else _pick(talk, scoresheet.failure_modes(request), "Failure mode")
    update = {"goals": tuple(goals), "stages": tuple(stages)}
    return sheet.model_copy(update={**update, "failure_mode": modes[0] if modes else None})


def _goals(talk: Dialogue, task: Task) -> Sequence[str]:
    if not has_recall_score(task):
        return _pick(talk, task.goals, "Goals met, as numbers", many=True)
    most = len(task.goals)
    typed = talk.numbers(f"Recall score, 0 to {most} (empty for 0)", 0, most, many=True)
    # One number is the score, as in the older harness. Several are the points themselves.
    return task.goals[: typed[0]] if len(typed) == 1 else [task.goals[n - 1] for n in typed if n]


def _pick(talk: Dialogue, names: Sequence[str], question: str, many: bool = False) -> list[str]:
    if not names:
        return []
    for number, name in enumerate(names, 1):
        talk.say(f"{number:>3} {name}")
    numbers = talk.numbers(f"{question} (empty for none)", 0, len(names), many)
    return [names[number - 1] for number in numbers if number]
