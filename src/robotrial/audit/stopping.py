"""Whether trials were spared when, and only when, the study's planned rule said so."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import product

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.store import checksums
from robotrial.store.attempts.attempt import OPENING, VERDICTS, Attempt
from robotrial.store.run import EVENTS, Run

Written = Mapping[str, list[int]]
"""For any file, its places in the log of checksums."""


def check_early_stop(run: Run, findings: Findings) -> None:
    stop = next((event for event in run.events if event.kind == "stopped_early"), None)
    if not run.plan.analysis.stop_early:
        if stop:
            findings.fail(Check.PROTOCOL, EVENTS, "declares an early stop that was never planned")
        return
    for attempt in run.attempts:
        if stop and attempt.number > stop.attempts:
            findings.fail(Check.PROTOCOL, where(attempt, OPENING), "began after the study stopped")
    written: dict[str, list[int]] = defaultdict(list)
    for at, name in enumerate(checksums.history(run.folder)):
        written[name].append(at)
    then = _before_rescoring(run, written)
    if stop:
        # A run that began in format 1 may have been stopped by the release that charged no voids.
        charging = (True, False) if run.manifest.format == 1 else (True,)
        readings = product(filter(None, (then, _as_scored_at(run, stop.at), run)), charging)
        if not any(_spared(*each) for each in readings):
            problem = "declares an early stop, but the planned test had not reached its answer"
            findings.fail(Check.PROTOCOL, EVENTS, problem)
    if then is None:
        findings.notes.append(
            "Rescoring changed outcomes while trials went on, so whether any ran past the stopping "
            "rule was not replayed."
        )
    elif unwanted := _first_unwanted(then, written):
        findings.fail(Check.PROTOCOL, where(unwanted[0], OPENING), unwanted[1])


def _as_scored_at(run: Run, moment: datetime) -> Run:
    """A scheduler starts its rule anew after any rescoring, so these verdicts made its stop."""
    attempts = (
        replace(attempt, verdicts=tuple(each for each in attempt.verdicts if each.at <= moment))
        for attempt in run.attempts
    )
    return replace(run, attempts=tuple(attempts))


def _spared(run: Run, charging: bool) -> bool:
    """Whether the rule does without every trial that was not run."""
    from robotrial.analysis.early_stop import replayed

    stopping = replayed(run, charging)
    return all(stopping.wants(each.trial) is False for each in run.outcomes() if not each.counted)


def _first_unwanted(run: Run, written: Written) -> tuple[Attempt, str] | None:
    """Voids are let be, since a worker's is entered as it comes, and counts for nothing there."""
    from robotrial.analysis.early_stop import stopping_of

    stopping = stopping_of(run.plan, host=run.manifest.host)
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
        if not wanted and scored < min(written[where(attempt, OPENING)], default=math.inf):
            return attempt, "began although the planned test had already reached its answer"
        stopping.hear(trial, attempt)
        if attempt.verdicts and attempt.verdicts[-1].by != "host":
            lines = written[where(attempt, VERDICTS)][len(attempt.verdicts) - 1 :]
            scored = max(scored, min(lines, default=-1))
    return None


def _before_rescoring(run: Run, written: Written) -> Run | None:
    """The run with each attempt's verdicts up to the first that the rule could take. None if that
    one was changed while trials went on, since the rule then heard some of each."""
    from robotrial.analysis.early_stop import deciding_value

    last = max((at for a in run.attempts for at in written[where(a, OPENING)]), default=math.inf)
    trials, attempts = {trial.id: trial for trial in run.plan.trials}, list(run.attempts)
    for place, attempt in enumerate(run.attempts):
        if len(attempt.verdicts) < 2 or (trial := trials.get(attempt.opening.trial)) is None:
            continue
        values = {
            at: deciding_value(run.plan, run.manifest.host, trial, replace(attempt, verdicts=(v,)))
            for at, v in enumerate(attempt.verdicts)
            if v in attempt.meant
        }
        known = [at for at, value in values.items() if value is not None]
        changed = [at for at in known if values[at] != values[known[0]]]
        if changed and min(written[where(attempt, VERDICTS)][changed[0] :], default=-1) < last:
            return None
        if known:
            attempts[place] = replace(attempt, verdicts=attempt.verdicts[: known[0] + 1])
    return replace(run, attempts=tuple(attempts))
