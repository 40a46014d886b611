"""Whether a study stopped early when, and only when, its planned test said so."""

from itertools import pairwise, takewhile

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.roster import worker_faults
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
    if any(_changed(attempt) for attempt in run.attempts):
        findings.notes.append("Rescoring changed outcomes, so the early stop was not replayed.")
        return
    decider = _decider(run)
    # A run that began in format 1 may have been stopped by the release that charged no voids.
    if stop and not (decider or (run.manifest.format == 1 and _decider(run, charging=False))):
        problem = "declares an early stop, but the planned test had not reached its answer"
        findings.fail(Check.PROTOCOL, EVENTS, problem)
    # What workers had in hand at a kill is entered afterwards, though it began before.
    cut_short = worker_faults(run)
    in_turn = (each for each in run.attempts if not (each.void and each.number in cut_short))
    following = next((b for a, b in pairwise(in_turn) if a is decider), None)
    if following and _scored_before(run, following):
        problem = "began although the planned test had already reached its answer"
        findings.fail(Check.PROTOCOL, where(following, OPENING), problem)


def _decider(run: Run, charging: bool = True) -> Attempt | None:
    """The attempt with which the test reaches its answer."""
    from robotrial.analysis.early_stop import EarlyStop

    rule = EarlyStop(run.plan, charging)
    heard = [
        (attempt, each.trial)
        for each in run.outcomes()
        for attempt in each.attempts
        if attempt.void or attempt is each.counted
    ]
    for attempt, trial in sorted(heard, key=lambda each: each[0].number):
        if rule.settled(trial, attempt):
            return attempt
    return None


def _changed(attempt: Attempt) -> bool:
    return len({v.marks.success for v in attempt.meant if v.by != "second_rater"}) > 1


def _scored_before(run: Run, later: Attempt) -> bool:
    """An attempt that was scored afterwards, from its video, could not stop the study in time."""
    opening = where(later, OPENING)
    before = set(takewhile(lambda name: name != opening, checksums.history(run.folder)))
    return all(
        attempt.verdicts[0].by == "host" or where(attempt, VERDICTS) in before
        for attempt in run.attempts
        if attempt.number < later.number and attempt.verdicts
    )
