"""Whether each program came from the model, the library and the words that the plan says.

The form of a prompt is stated again here, and not taken from the policy, which it checks too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check
from robotrial.audit.part import RunChecks, TraceChecks
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.programs.keys import ProgramSettings, Teaching, library_sha256
from robotrial.programs.transcript import PROGRAM, Exchange, Transcript, read_transcript
from robotrial.store.records import VOIDS, End
from robotrial.store.run import MANIFEST, Run, was_conducted
from robotrial.study.plan import Plan, PlannedPolicy
from robotrial.study.privacy.withheld import is_stored_as

_SKILL = "<skill>\n{}\n</skill>"
_WRITING = ("write", "rewrite")


@dataclass(frozen=True)
class Rewritten(Case):
    corrections: tuple[str, ...] = ()
    """Those that the run's log gives before it. A trial's own attempt has none."""


class ProgramEnds(TraceChecks):
    def impossible_end(self, traced: TracedAttempt) -> str | None:
        is_program = self.plan.policies[traced.trial.policy].kind in ("program", "script")
        finished = traced.result.end == End.FINISHED
        return "which only a program can" if finished and not is_program else None


class ProgramChecks(RunChecks):
    def check(self, run: Run) -> None:
        for problem in _teaching_problems(run.plan) if was_conducted(run.plan) else ():
            self.findings.fail(Check.PROGRAMS, MANIFEST, problem)

    def check_attempt(self, run: Run, case: Case) -> None:
        planned, file = run.plan.policies.get(case.trial.policy), where(case.attempt, PROGRAM)
        there = file in self.evidence.sha256
        if planned is None or planned.kind != "program":
            if there:
                self.findings.fail(Check.PROGRAMS, file, "belongs to no program of the plan")
            return
        with self.findings.survived(Check.PROGRAMS, file):
            if there and (transcript := read_transcript(case.attempt.folder)):
                for problem in _transcript_problems(transcript, case, planned):
                    self.findings.fail(Check.PROGRAMS, file, problem)
            elif case.is_whole:
                self.findings.fail(Check.PROGRAMS, file, "is missing")

    def limits(self, run: Run) -> Iterator[str]:
        if any(policy.kind == "program" for policy in run.plan.policies.values()):
            yield (
                "Programs are not run again. Which model answered rests on the endpoint's word, "
                "and the practice behind a library on the study's."
            )


def _teaching_problems(plan: Plan) -> Iterator[str]:
    for teaching in filter(None, map(Teaching.of, plan.policies.values())):
        if library_sha256(teaching.skills) != teaching.sha256:
            yield "a library's skills do not give its hash"
        if any(used.rollouts > teaching.budget for used in teaching.practised.values()):
            yield "an agent had more practice than its stated budget"


def _transcript_problems(
    transcript: Transcript, case: Case, planned: PlannedPolicy
) -> Iterator[str]:
    attempt, trial = case.attempt, case.trial
    corrections = case.corrections if isinstance(case, Rewritten) else ()
    written = [each for each in transcript.exchanges if each.purpose in _WRITING]
    steps = (attempt.result.steps or 0) if attempt.result else None
    if len(written) > 1:
        yield "asks for a program more than once, so one could have been chosen among several"
    for exchange in written[:1]:
        if not is_stored_as(exchange.model, ProgramSettings.of(planned).model):
            yield "was written by another model than the plan's"
        skills = teaching.skills if (teaching := Teaching.of(planned)) else {}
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
