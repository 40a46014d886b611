"""Every word that a program policy sends to its model, apart from perception's questions."""

from collections.abc import Mapping, Sequence

from robotrial.programs import tools
from robotrial.programs.replies import SECTIONS
from robotrial.programs.transcript import Call, Message, Transcript, as_python

_FIRST_CALLS, _LAST_CALLS = 30, 50
_LONGEST_CALL, _MOST_PRINTED = 400, 2000

_WRITER = """\
You write programs for a robot arm with a two-finger gripper, which works at a table.
A program is Python. It reaches the robot only through the tools below, which are already \
defined. It runs once, from top to bottom, and must carry out the instruction.

{reference}

Answer with the whole program in one fenced block that starts with ```python."""

_LIBRARY = """\
These skills were learned from earlier corrections. Follow each one where it applies.

{skills}"""

_REWRITE = """\
That program did not succeed.

{trace}

{corrections}

The scene is now back at its start. Write the whole program again, in one fenced block."""

_CORRECT = """\
A robot arm was told: {instruction}

It did not succeed. The images show its attempt, in order from start to end.

{attempt}

As someone who watched, tell the robot in one or two plain sentences what to do differently. \
Write no code."""

_CONDENSE = """\
A robot arm was told: {instruction}

{attempt}

It was then corrected: {correction}

Turn this correction into a short skill that will also help in other tasks and scenes. Leave out \
this scene's coordinates. Answer in Markdown, in this form and with nothing else:

# A title of a few words

{sections}"""


def system(library: Mapping[str, str]) -> Message:
    text = _WRITER.format(reference=tools.reference().strip())
    return Message(role="system", text="\n\n".join(filter(None, [text, _skills(library)])))


def write(instruction: str, library: Mapping[str, str]) -> list[Message]:
    return [system(library), Message(role="user", text=f"Instruction: {instruction}")]


def rewrite(
    instruction: str, library: Mapping[str, str], earlier: Transcript, corrections: Sequence[str]
) -> list[Message]:
    *before, latest = corrections
    said = [f"An earlier correction, which still holds: {each}" for each in before]
    text = _REWRITE.format(
        trace=trace(earlier), corrections="\n".join([*said, f"Correction: {latest}"])
    )
    return [
        *write(instruction, library),
        Message(role="assistant", text=_program(earlier)),
        Message(role="user", text=text),
    ]


def correct(library: Mapping[str, str], earlier: Transcript) -> list[Message]:
    text = _CORRECT.format(instruction=earlier.instruction, attempt=_attempt(earlier))
    return _beside(library, text)


def condense(library: Mapping[str, str], earlier: Transcript, correction: str) -> list[Message]:
    text = _CONDENSE.format(
        instruction=earlier.instruction,
        attempt=_attempt(earlier),
        correction=correction,
        sections="\n\n".join(f"## {section}\n..." for section in SECTIONS),
    )
    return _beside(library, text)


def trace(transcript: Transcript) -> str:
    """Of a bounded length, so that a program of endless calls still fits the model's context."""
    calls = transcript.calls
    if (left_out := len(calls) - _FIRST_CALLS - _LAST_CALLS) > 0:
        first, last = calls[:_FIRST_CALLS], calls[-_LAST_CALLS:]
        lines = [*map(_call, first), f"({left_out} calls left out)", *map(_call, last)]
    else:
        lines = [*map(_call, calls)] or ["(no tool was called)"]
    if transcript.printed:
        lines.append(f"It printed:\n{transcript.printed[-_MOST_PRINTED:].rstrip()}")
    if transcript.error:
        lines.append(f"It failed: {transcript.error[:_MOST_PRINTED]}")
    return "\n".join(["Execution trace:", *lines])


def _call(call: Call) -> str:
    arguments = call.listed(as_python)
    outcome = f"error: {call.error}" if call.error else as_python(call.result)
    where = f"line {call.line}: " if call.line else ""
    return f"{where}{call.tool}({arguments[:_LONGEST_CALL]}) -> {outcome[:_LONGEST_CALL]}"


def _program(transcript: Transcript) -> str:
    return f"```python\n{transcript.program}```" if transcript.program else "(no program)"


def _attempt(transcript: Transcript) -> str:
    return f"Its program was:\n{_program(transcript)}\n\n{trace(transcript)}"


def _skills(library: Mapping[str, str]) -> str:
    skills = [f"<skill>\n{text.strip()}\n</skill>" for _, text in sorted(library.items())]
    return _LIBRARY.format(skills="\n\n".join(skills)) if skills else ""


def _beside(library: Mapping[str, str], text: str) -> list[Message]:
    known = [Message(role="system", text=_skills(library))] if library else []
    return [*known, Message(role="user", text=text)]
