"""Whether the attempts are those that were made, and the right one of each trial counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from robotrial.analysis.voids import charged_voids
from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.store import checksums
from robotrial.store.attempts.attempt import OPENING, RESULT, RULINGS, VERDICTS, Attempt
from robotrial.store.records import FAILURES, VOIDS, End
from robotrial.store.run import ATTEMPTS, EVENTS, MANIFEST, Run, was_conducted


def check_roster(run: Run, begun: Sequence[str], findings: Findings) -> None:
    expected = 1
    for name in begun:
        number = int(name.partition("-")[0])
        if number < expected:
            findings.fail(Check.TRIALS, f"{ATTEMPTS}/{name}", "shares its number with another")
        elif number > expected:
            _missing(expected, number - 1, f"{name} follows", findings)
        expected = number + 1
    if (logged := max((event.attempts for event in run.events), default=0)) >= expected:
        _missing(expected, logged, f"{EVENTS} counts {logged:,} attempts", findings)
    for line, (before, event) in enumerate(pairwise(run.events), start=2):
        if event.attempts < before.attempts:
            problem = (
                f"line {line}: the count of attempts falls from {before.attempts:,} to "
                f"{event.attempts:,}, so attempt {event.attempts + 1:06d} was deleted"
            )
            findings.fail(Check.TRIALS, EVENTS, problem)
    one_by_one = was_conducted(run.plan)
    planned = {trial.id for trial in run.plan.trials}
    if max((event.trials for event in run.events), default=0) > len(planned):
        findings.fail(Check.TRIALS, MANIFEST, f"plans fewer trials than {EVENTS} says it did")
    for attempt in run.attempts:
        if attempt.opening.trial not in planned:
            findings.fail(Check.TRIALS, where(attempt, OPENING), "is of no planned trial")
        may_be_open = attempt.folder.name == begun[-1] and attempt.number > logged
        if attempt.result is None and one_by_one and not may_be_open:
            problem = "is missing, though the run went on after this attempt"
            findings.fail(Check.TRIALS, where(attempt, RESULT), problem)


def check_replacement(run: Run, findings: Findings) -> None:
    for outcome in run.outcomes():
        counted = outcome.counted
        for attempt in outcome.attempts:
            if counted and attempt.number > counted.number:
                problem = f"repeats a trial that {counted.folder.name} had already decided"
                findings.fail(Check.REPLACEMENT, where(attempt, OPENING), problem)


def check_voids(run: Run, findings: Findings) -> None:
    """A void leaves marks elsewhere, which an attempt that was relabelled as one lacks."""
    after: dict[int, list[str]] = defaultdict(list)
    for event in run.events:
        after[event.attempts].append(event.kind)
    of_workers = worker_faults(run)
    if charged := sum(len(charged_voids(each.attempts, run.plan)) for each in run.outcomes()):
        findings.notes.append(
            f"{charged:,} void attempt(s) could have depended on how the rollout was going. A "
            "report claims only what also holds with the leader's as failures."
        )
    for attempt in run.attempts:
        for problem in _ruling_problems(attempt):
            findings.fail(Check.REPLACEMENT, where(attempt, RULINGS), problem)
        if attempt.result is None or (end := attempt.result.end) not in VOIDS:
            continue
        kinds, words = after[attempt.number], end.replace("_", " ")
        # Only the first tells: a later invocation may open and close without an attempt.
        turn = next((kind for kind in kinds if kind in ("opened", "closed")), None)
        went_on = turn == "closed" or (turn is None and attempt is not run.attempts[-1])
        # Other workers go on after one has failed.
        went_on &= attempt.number not in of_workers
        if end == End.RETAKE:
            problem = f"is a retake, which only a ruling in {RULINGS} can declare"
        elif end in (End.KILLED, End.INTERRUPTED) and went_on:
            problem = f"is void as {words}, but {EVENTS} shows that the invocation went on"
        elif end == End.RIG_FAULT and went_on and "rig_fault" not in kinds:
            problem = f"is void by a rig fault, of which {EVENTS} knows nothing"
        elif attempt.verdicts and end != End.KILLED:
            problem = f"is void ({words}), but {VERDICTS} holds a verdict on it"
        else:
            continue
        findings.fail(Check.REPLACEMENT, where(attempt, RESULT), problem)


def worker_faults(run: Run) -> set[int]:
    """The numbers of the attempts that were entered as void by a worker's fault."""
    return {event.attempts + 1 for event in run.events if event.kind == "worker_fault"}


def _ruling_problems(attempt: Attempt) -> Iterator[str]:
    end = attempt.result.end if attempt.result else End.KILLED
    scored = any(verdict.by != "second_rater" for verdict in attempt.verdicts)
    for ruling in attempt.rulings:
        if ruling.end != End.RETAKE:
            if end != End.UNEXPLAINED_STOP:
                yield "gives the cause of a stop that needed no explaining"
        elif end in FAILURES or scored:
            yield "retakes an attempt that had already failed or been scored"
        elif not ruling.reason.strip():
            yield "retakes the attempt without a reason"
        end = ruling.end


def unfinished(run: Run) -> Iterator[str]:
    unwanted, blinded = set[str](), run.blinded
    if run.plan.analysis.stop_early or run.stopped_early:
        from robotrial.analysis.early_stop import spared

        unwanted = spared(run)
    for outcome in run.outcomes():
        trial = outcome.trial
        if outcome.status != "scored" and trial.id not in unwanted:
            whose = "" if blinded else f", {trial.policy}, {trial.condition} (trial {trial.id})"
            yield f"{outcome.status}: {trial.task}, scene {trial.scene}{whose}"


def _missing(first: int, last: int, evidence: str, findings: Findings) -> None:
    more = f", and so are those up to {last:06d}" if last > first else ""
    findings.fail(Check.TRIALS, f"{ATTEMPTS}/{first:06d}-*", f"is missing{more}: {evidence}")


def check_immediate(run: Run, findings: Findings) -> None:
    """A correction that is called immediate replaces a verdict unremarked, so it must be one."""
    if not (corrected := [a for a in run.attempts if any(v.immediate for v in a.verdicts)]):
        return
    begun, begun_by = 0, defaultdict(list)
    for name in checksums.history(run.folder):
        begun += name.endswith(OPENING)
        begun_by[name].append(begun)
    for attempt in corrected:
        file, verdicts = where(attempt, VERDICTS), attempt.verdicts
        # From the last, since a record may have entered the log with several lines.
        times = dict(zip(reversed(range(len(verdicts))), reversed(begun_by[file]), strict=False))
        signed = [(verdict.by, verdict.author) for verdict in verdicts]
        for at in (at for at, verdict in enumerate(verdicts) if verdict.immediate):
            late = at - 1 in times and times[at - 1] != times[at]
            if not at or signed[at - 1] != signed[at] or late:
                problem = "calls a correction immediate that did not follow its verdict at once"
                findings.fail(Check.PROTOCOL, file, problem)
