"""Whether trials were spared when, and only when, the study's planned rule said so."""

import math
from dataclasses import replace

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.store import checksums
from robotrial.store.attempts.attempt import OPENING, VERDICTS, Attempt
from robotrial.store.run import EVENTS, Run


def check_early_stop(run: Run, findings: Findings) -> None:
    stop = next((event for event in run.events if event.kind == "stopped_early"), None)
    if not run.plan.analysis.stop_early:
        if stop:
            findings.fail(Check.PROTOCOL, EVENTS, "declares an early stop that was never planned")
        return
    for attempt in run.attempts:
        if stop and attempt.number > stop.attempts:
            findings.fail(Check.PROTOCOL, where(attempt, OPENING), "began after the study stopped")
    if _rescored(run):
        findings.notes.append("Rescoring changed outcomes, so the early stop was not replayed.")
        return
    # A run that began in format 1 may have been stopped by the release that charged no voids.
    if stop and not (_spared(run) or (run.manifest.format == 1 and _spared(run, charging=False))):
        problem = "declares an early stop, but the planned test had not reached its answer"
        findings.fail(Check.PROTOCOL, EVENTS, problem)
    if unwanted := _first_unwanted(run):
        findings.fail(Check.PROTOCOL, where(unwanted[0], OPENING), unwanted[1])


def _spared(run: Run, charging: bool = True) -> bool:
    """Whether the rule does without every trial that was not run."""
    from robotrial.analysis.early_stop import replayed

    stopping = replayed(run, charging)
    return all(stopping.wants(each.trial) is False for each in run.outcomes() if not each.counted)


def _first_unwanted(run: Run) -> tuple[Attempt, str] | None:
    """Voids are let be, since a worker's is entered as it comes, and counts for nothing there."""
    from robotrial.analysis.early_stop import stopping_of

    stopping, written = stopping_of(run.plan, host=run.manifest.host), dict[str, int]()
    for at, name in enumerate(checksums.history(run.folder)):
        written.setdefault(name, at)
    heard = [
        (attempt, each.trial)
        for each in run.outcomes()
        for attempt in each.attempts
        if attempt.void or attempt is each.counted
    ]
    # An attempt that was scored afterwards, from its video, could not spare a trial in time.
    scored = -1
    for attempt, trial in sorted(heard, key=lambda each: each[0].number):
        wanted = attempt.void or stopping.wants(trial)
        if wanted is None:
            return attempt, "began before the planned test had said whose trials follow"
        if not wanted and scored < written.get(where(attempt, OPENING), math.inf):
            return attempt, "began although the planned test had already reached its answer"
        stopping.hear(trial, attempt)
        if attempt.verdicts and attempt.verdicts[0].by != "host":
            scored = max(scored, written.get(where(attempt, VERDICTS), -1))
    return None


def _rescored(run: Run) -> bool:
    """Whether a later verdict changed what the rule takes from an attempt."""
    from robotrial.analysis.early_stop import deciding_value

    for each in run.outcomes():
        if (attempt := each.counted) and len(attempt.verdicts) > 1:
            then = (replace(attempt, verdicts=(v,)) for v in attempt.verdicts)
            values = {deciding_value(run.plan, run.manifest.host, each.trial, one) for one in then}
            if len(values - {None}) > 1:
                return True
    return False
