"""Whether each trace is its attempt's own, and holds the signals that the host declared."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.trace import TRACE, ParquetTrace
from robotrial.store.run import MANIFEST, Run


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
