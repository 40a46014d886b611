"""What both consoles show of a program that is to be corrected."""

import json

from pydantic import JsonValue

from robotrial.console import phrases
from robotrial.programs.teaching.corrector import CorrectionRequest, turn
from robotrial.programs.transcript import Call, Transcript, to_the_millimetre
from robotrial.store.records import End

QUESTION = "What should it do differently?"
_BREAKS_BLINDING = (
    "This breaks the blind: you now know that this attempt was an agent's, and its program may "
    "show which one. Its verdict is already saved. The run records that you saw this."
)
_WEAKENS_BLINDING = (
    "Practice is not blinded. Having taught this agent, you may know it again in the blinded "
    "trials, so let someone else score those."
)
EDIT = "It enters every later prompt. You may edit or delete the file before you go on."
_MOST_VALUE = 120


def ending(request: CorrectionRequest) -> str:
    if request.end == End.POLICY_FAULT:
        return "The program had a fault."
    return f"{phrases.ending(request.end)} It did not succeed."


def blinding(request: CorrectionRequest) -> str | None:
    if not request.blinded:
        return None
    return _BREAKS_BLINDING if request.participant else _WEAKENS_BLINDING


def standing(request: CorrectionRequest) -> list[str]:
    """Whose turn it is, and what is left of the budget."""
    left, budget = request.left, request.budget
    if request.participant:
        count = f"Correction {budget - left + 1} of at most {budget} for this trial."
        return [turn(request.participant), count]
    lines = [f"Practice rollouts left for this task: {left} of {budget}."]
    return lines if left else [*lines, "A correction still becomes a skill, but is not tried."]


def give_up(request: CorrectionRequest) -> str:
    return "Give this trial up" if request.participant else "End this task's practice"


def program(transcript: Transcript) -> str:
    """With the line numbers that its trace and its error refer to."""
    if transcript.program is None:
        return "The model gave no program."
    lines = transcript.program.rstrip().split("\n")
    return "\n".join(f"{number:>3}  {line}" for number, line in enumerate(lines, 1))


def trace(transcript: Transcript) -> list[str]:
    return [_call(call) for call in transcript.calls] or ["It called no tool."]


def _call(call: Call) -> str:
    words = f"step {call.step}{f', line {call.line}' if call.line else ''}: "
    words += f"{call.tool}({call.listed(_value)})"
    if call.error:
        return f"{words} FAILED: {call.error}"
    return words if call.result is None else f"{words} -> {_value(call.result)}"


def _value(value: JsonValue) -> str:
    """To the millimetre, and cut short: the whole of it is in the attempt's program.json."""
    text = json.dumps(to_the_millimetre(value), ensure_ascii=False)
    return text if len(text) <= _MOST_VALUE else text[: _MOST_VALUE - 3] + "..."
