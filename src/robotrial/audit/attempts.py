"""The checks that each attempt gets, and each corrected rollout too."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from robotrial.audit import outcomes, protocol
from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.rollout import Rollout, gaps, outlasted_by_video
from robotrial.audit.starts import Starts
from robotrial.audit.traces import check_signals
from robotrial.programs import audit as programs
from robotrial.programs.transcript import read_transcript
from robotrial.store.attempts.attempt import PROGRAM, START_ARRAYS, Attempt
from robotrial.store.attempts.trace import TRACE, SealedTrace
from robotrial.store.attempts.video import VIDEO
from robotrial.store.records import VOIDS, End
from robotrial.store.run import Run, was_conducted
from robotrial.study.plan import Trial

_READ = (
    "step",
    "time_s",
    "phase",
    "query",
    "clipped",
    "reward",
    "success",
    "ended",
    "goal.",
    "stage.",
)
_STARTS, _ACTIONS = ("state.", "world."), ("raw_action", "sent_action")
_HELD = ("state.",)
_BATCH = 8


@dataclass(frozen=True)
class Case:
    attempt: Attempt
    trial: Trial
    corrections: tuple[str, ...] = ()
    """Those that the log gives before it. A trial's own attempt has none."""


@dataclass
class _Reading:
    """As much of a trace as could be read."""

    case: Case
    file: str
    sealed: SealedTrace | None = None
    first: dict[str, Any] = field(default_factory=dict)
    trace: dict[str, NDArray[Any]] = field(default_factory=dict)


def check_attempts(
    run: Run, cases: Sequence[Case], sha256: Container[str], starts: Starts, findings: Findings
) -> None:
    """Each step goes over a batch of attempts, which keeps its code in the processor's cache."""
    for at in range(0, len(cases), _BATCH):
        batch = [_Reading(case, where(case.attempt, TRACE)) for case in cases[at : at + _BATCH]]
        for step in (_open, _read_first, _read_columns):
            for each in batch:
                if each.file in sha256:
                    with findings.survived(Check.TRACES, each.file):
                        step(run, each, findings)
        for each in batch:
            _check_start(each, each.file in sha256, starts, findings)
        for each in batch:
            _check_rollout(run, each, findings)
        for each in batch:
            _check_program(run, each.case, sha256, findings)


def _open(run: Run, reading: _Reading, findings: Findings) -> None:
    reading.sealed = SealedTrace(reading.case.attempt.folder)
    if was_conducted(run.plan):
        check_signals(run, reading.sealed, reading.file, findings)


def _read_first(run: Run, reading: _Reading, findings: Findings) -> None:
    if reading.sealed and not run.manifest.host.physical:
        reading.first = reading.sealed.first_row(_STARTS)


def _read_columns(run: Run, reading: _Reading, findings: Findings) -> None:
    if reading.sealed:
        held, result = reading.case.trial.hold.steps > 1, reading.case.attempt.result
        wanted = _READ + _HELD * held + _ACTIONS * (held or bool(result and result.held_steps))
        reading.trace = reading.sealed.columns(wanted)


def _check_start(reading: _Reading, traced: bool, starts: Starts, findings: Findings) -> None:
    attempt = reading.case.attempt
    if not traced and _is_whole(attempt):
        findings.fail(Check.TRACES, reading.file, "is missing")
    if traced or not attempt.vanished:
        with findings.survived(Check.STARTS, where(attempt, START_ARRAYS)):
            starts.add(attempt, reading.case.trial, reading.first)


def _check_rollout(run: Run, reading: _Reading, findings: Findings) -> None:
    attempt, trial, file = reading.case.attempt, reading.case.trial, reading.file
    if not (reading.trace and attempt.result):
        return
    conducted = was_conducted(run.plan)
    with findings.survived(Check.TRACES, file):
        rollout = Rollout(attempt, attempt.result, trial, run.plan.tasks[trial.task], reading.trace)
        for problem in gaps(rollout, run.manifest.host, conducted):
            findings.fail(Check.TRACES, file, problem)
        outcomes.check_reward(rollout, findings)
        if not conducted:
            outcomes.check_recorded_outcome(rollout, findings)
            return
        outcomes.check_outcome(rollout, run.plan, findings)
        for problem in protocol.breaches(rollout, run.manifest):
            findings.fail(Check.PROTOCOL, file, problem)
        # After a power cut, the video may have reached the disk and the trace not.
        if attempt.result.end in VOIDS and _is_whole(attempt):
            with findings.survived(Check.TRACES, where(attempt, VIDEO)):
                if outlasted_by_video(rollout):
                    problem = f"ends before {VIDEO}, so it was cut short"
                    findings.fail(Check.REPLACEMENT, file, problem)


def _check_program(run: Run, case: Case, sha256: Container[str], findings: Findings) -> None:
    attempt, planned = case.attempt, run.plan.policies.get(case.trial.policy)
    file = where(attempt, PROGRAM)
    if planned is None or planned.kind != "program":
        if file in sha256:
            findings.fail(Check.PROGRAMS, file, "belongs to no program of the plan")
        return
    with findings.survived(Check.PROGRAMS, file):
        if file in sha256 and (transcript := read_transcript(attempt.folder)):
            for problem in programs.transcript_problems(
                transcript, attempt, case.trial, planned, case.corrections
            ):
                findings.fail(Check.PROGRAMS, file, problem)
        elif _is_whole(attempt):
            findings.fail(Check.PROGRAMS, file, "is missing")


def _is_whole(attempt: Attempt) -> bool:
    """Whether it ended in a way that leaves all its files."""
    return attempt.result is not None and attempt.result.end != End.KILLED
