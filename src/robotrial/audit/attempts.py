"""The checks that each attempt gets, and each further rollout too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from robotrial.audit import outcomes, protocol
from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.part import TraceChecks
from robotrial.audit.starts import Starts
from robotrial.audit.traced import Case, TracedAttempt, gaps, outlasted_by_video
from robotrial.core.errors import InputError
from robotrial.core.registry import parts
from robotrial.store.attempts.attempt import RESULT, START_ARRAYS, Attempt
from robotrial.store.attempts.trace import TRACE, ParquetTrace
from robotrial.store.attempts.video import VIDEO
from robotrial.store.records import VOIDS
from robotrial.store.run import MANIFEST, Run, was_conducted

_READ = ("step", "time_s", "phase", "query", "clipped", "success", "ended", "goal.", "stage.")
_STARTS = ("state.", "world.")
_BATCH = 8


@dataclass
class _Reading:
    """As much of a trace as could be read."""

    case: Case
    file: str
    sealed: ParquetTrace | None = None
    first: dict[str, Any] = field(default_factory=dict)
    trace: dict[str, NDArray[Any]] = field(default_factory=dict)


class AttemptChecks:
    def __init__(self, run: Run, sha256: Mapping[str, str], findings: Findings) -> None:
        self.starts = Starts(run, sha256, findings)
        self._run, self._sha256, self._findings = run, sha256, findings
        self._conducted = was_conducted(run.plan)
        self._features: list[TraceChecks] = [part(run) for part in parts("audit", TraceChecks)]
        self._afterwards = [phase for each in self._features for phase in each.phases_afterwards]

    def check(self, cases: Sequence[Case]) -> None:
        """Each step goes over a batch of attempts, so its code stays in the processor's cache."""
        for at in range(0, len(cases), _BATCH):
            batch = [_Reading(case, where(case.attempt, TRACE)) for case in cases[at : at + _BATCH]]
            for step in (self._open, self._read_first, self._read_columns):
                for each in batch:
                    if each.file in self._sha256:
                        with self._findings.survived(Check.TRACES, each.file):
                            step(each)
            for each in batch:
                self._check_start(each)
            for each in batch:
                with self._findings.survived(Check.TRACES, each.file):
                    self._check_trace(each)

    def _open(self, reading: _Reading) -> None:
        reading.sealed = ParquetTrace(reading.case.attempt.folder)
        if self._conducted:
            check_signals(self._run, reading.sealed, reading.file, self._findings)

    def _read_first(self, reading: _Reading) -> None:
        if reading.sealed and not self._run.manifest.host.physical:
            reading.first = reading.sealed.first_row(_STARTS)

    def _read_columns(self, reading: _Reading) -> None:
        if reading.sealed:
            further = (name for each in self._features for name in each.columns(reading.case))
            reading.trace = reading.sealed.columns((*_READ, *further))

    def _check_start(self, reading: _Reading) -> None:
        case, traced = reading.case, reading.file in self._sha256
        if not traced and case.is_whole:
            self._findings.fail(Check.TRACES, reading.file, "is missing")
        if traced or not case.attempt.vanished:
            with self._findings.survived(Check.STARTS, where(case.attempt, START_ARRAYS)):
                self.starts.add(case.attempt, case.trial, reading.first)

    def _check_trace(self, reading: _Reading) -> None:
        case, file, trace, findings = reading.case, reading.file, reading.trace, self._findings
        if not (trace and (result := case.attempt.result)):
            return
        manifest, phases = self._run.manifest, self._afterwards
        traced = TracedAttempt(
            manifest, case.attempt, result, case.trial, case.further, trace, phases
        )
        for problem in gaps(traced, self._conducted):
            findings.fail(Check.TRACES, file, problem)
        for problem in (found for each in self._features for found in each.result_problems(traced)):
            findings.fail(Check.OUTCOMES, where(case.attempt, RESULT), problem)
        if not self._conducted:
            outcomes.check_recorded_outcome(traced, findings)
            return
        outcomes.check_outcome(traced, self._features, findings)
        for problem in protocol.breaches(traced, self._features):
            findings.fail(Check.PROTOCOL, file, problem)
        # After a power cut, the video may have reached the disk and the trace not.
        if result.end in VOIDS and case.is_whole:
            with findings.survived(Check.TRACES, where(case.attempt, VIDEO)):
                if outlasted_by_video(traced):
                    problem = f"ends before {VIDEO}, so it was cut short"
                    findings.fail(Check.REPLACEMENT, file, problem)


def check_signals(run: Run, trace: ParquetTrace, file: str, findings: Findings) -> None:
    names = set(trace.names)
    lacking = [name for name in run.manifest.host.signals if f"signal.{name}" not in names]
    if not lacking:
        return
    more = f" and {len(lacking) - 1} more" if lacking[1:] else ""
    problem = f"lacks the signal {lacking[0]}{more}, which {MANIFEST} declares"
    if ":" in run.plan.host.type:
        # Nothing makes a user's own host give all that it offers.
        findings.notes.append(f"{file} {problem}.")
    else:
        findings.fail(Check.TRACES, file, problem)


def check_copies(
    attempts: Iterable[Attempt], sha256: Mapping[str, str], findings: Findings
) -> None:
    """Which of two is the copy cannot be told, so both fail."""
    alike: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        if checksum := sha256.get(where(attempt, TRACE)):
            alike[checksum].append(attempt)
    for first, *others in alike.values():
        if others and _is_unrepeatable(first):
            for attempt, other in ((first, others[0]), *((each, first) for each in others)):
                problem = f"is the trace of {other.folder.name} too, to the last clock reading"
                findings.fail(Check.TRACES, where(attempt, TRACE), problem)


def _is_unrepeatable(attempt: Attempt) -> bool:
    """Whether it timed a step, on a clock so fine that even the start took time."""
    try:
        wall_s = attempt.trace(["wall_s"])["wall_s"]
        return len(wall_s) > 1 and float(wall_s[0]) > 0
    except (InputError, KeyError, TypeError, ValueError):
        return False  # It has no wall clock, or damage that the other checks report.
