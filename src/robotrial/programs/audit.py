"""Whether each program came from the model, the library and the words that the plan says.

The form of a prompt is stated again here, and not taken from the policy, which it checks too.
"""

from collections.abc import Iterator, Mapping, Sequence

from robotrial.programs.keys import ProgramSettings
from robotrial.programs.transcript import Exchange, Transcript
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import VOIDS
from robotrial.study.plan import Plan, PlannedPolicy, Trial, library_sha256
from robotrial.study.privacy.withheld import is_stored_as

_SKILL = "<skill>\n{}\n</skill>"
_WRITING = ("write", "rewrite")


def teaching_problems(plan: Plan) -> Iterator[str]:
    for teaching in filter(None, (each.teaching for each in plan.policies.values())):
        if library_sha256(teaching.skills) != teaching.sha256:
            yield "a library's skills do not give its hash"
        if any(used.rollouts > teaching.budget for used in teaching.practised.values()):
            yield "an agent had more practice than its stated budget"


def transcript_problems(
    transcript: Transcript,
    attempt: Attempt,
    trial: Trial,
    planned: PlannedPolicy,
    corrections: Sequence[str],
) -> Iterator[str]:
    """`corrections` are those that the log gives for it. A scored attempt has none."""
    written = [each for each in transcript.exchanges if each.purpose in _WRITING]
    steps = (attempt.result.steps or 0) if attempt.result else None
    if len(written) > 1:
        yield "asks for a program more than once, so one could have been chosen among several"
    for exchange in written[:1]:
        if not is_stored_as(exchange.model, ProgramSettings.of(planned).model):
            yield "was written by another model than the plan's"
        skills = planned.teaching.skills if planned.teaching else {}
        instruction = attempt.opening.instruction or trial.instruction
        yield from _prompt_problems(exchange, skills, instruction, corrections)
        if transcript.corrections != tuple(corrections):
            yield "names other corrections than the run's log does"
    if transcript.program is None:
        if steps or transcript.calls:
            yield "holds no program, though the arm moved or a tool was called"
    elif not any(_bare(transcript.program) in _bare(each.reply or "") for each in written):
        yield "holds a program that is not in the model's reply"
    at = [call.step for call in transcript.calls]
    # A void's trace may lack its last row.
    if at != sorted(at) or (at and steps is not None and at[-1] > steps + (attempt.end in VOIDS)):
        yield "has calls that are out of order, or later than the trace's last step"


def _prompt_problems(
    exchange: Exchange, skills: Mapping[str, str], instruction: str, corrections: Sequence[str]
) -> Iterator[str]:
    roles = [message.role for message in exchange.messages]
    if roles != ["system", "user", *["assistant", "user"] * bool(corrections)]:
        yield f"has a prompt that is not that of a {'corrected' if corrections else 'first'} try"
        return
    system, asked, last = (exchange.messages[at].text for at in (0, 1, -1))
    library = "\n\n".join(_SKILL.format(text.strip()) for _, text in sorted(skills.items()))
    before, found, after = system.rpartition(library) if library else (system, "", "")
    if found != library or after or "<skill>" in before:
        yield "has a prompt with another library than the one that the plan froze"
    if asked != f"Instruction: {instruction}":
        yield "has a prompt with other words than the trial's instruction"
    if not all(text in last for text in corrections):
        yield "has a prompt that lacks a correction which the run's log gives"


def _bare(text: str) -> str:
    """A block is dedented as it is taken from the reply."""
    return "".join(text.split())
