"""Whether the log of corrections keeps the plan's rules, and agrees with the corrected rollouts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robotrial.audit.attempts import Case
from robotrial.audit.evidence import Evidence, where
from robotrial.audit.findings import Check, Findings
from robotrial.designs.corrections.records import CORRECTED, follow_up, is_corrected
from robotrial.programs.teaching.log import LOG, Correction, Entry, GaveUp, Judged, by_subject
from robotrial.store.attempts.attempt import OPENING, RESULT, Attempt
from robotrial.store.records import FAILURES, VOIDS, End
from robotrial.store.run import Run
from robotrial.study.plan import Trial

_RULED = {End.UNEXPLAINED_STOP: (End.SAFETY_STOP, End.RIG_FAULT)}
"""What an operator may make of an end, beside a retake."""


@dataclass(frozen=True)
class Rounds:
    rollouts: list[Case]
    unfinished: list[str]


def check_rounds(run: Run, evidence: Evidence, findings: Findings) -> Rounds:
    courses, found = by_subject(evidence.log), Rounds([], [])
    subjects = set()
    for outcome in run.outcomes() if run.plan.participants else ():
        trial, counted = outcome.trial, outcome.counted
        if not (counted and counted.marks and is_corrected(run.plan, trial.policy)):
            continue
        subjects.add(name := counted.folder.name)
        entries = courses.get(name, [])
        for problem in _rule_problems(entries, run.plan.max_corrections):
            findings.fail(Check.PROGRAMS, LOG, f"for {name}, {problem}")
        if counted.marks.success and entries:
            findings.notes.append(f"{name} counts as a success, though it was corrected.")
        is_open = follow_up(run.folder, run.plan, counted, entries).closed is None
        if is_open:
            whose = "" if run.blinded else f", {trial.policy} (trial {trial.id})"
            found.unfinished.append(f"corrections open: {trial.task}, scene {trial.scene}{whose}")
        found.rollouts.extend(_rollouts(name, trial, entries, is_open, evidence, findings))
    for name in sorted((courses.keys() | evidence.rounds.keys()) - subjects):
        file = LOG if name in courses else f"{CORRECTED}/{name}"
        findings.fail(
            Check.PROGRAMS, file, f"corrects {name}, which is no trial open to correction"
        )
    return found


def _rule_problems(entries: Sequence[Entry], budget: int) -> Iterator[str]:
    given, waiting, closed = 0, False, False
    for entry in entries:
        if not isinstance(entry, Correction | Judged | GaveUp):
            continue
        if closed:
            yield "it goes on after a success or after giving up"
        elif isinstance(entry, Judged) != waiting:
            yield "a correction lacks its rollout, or a rollout its correction"
        given += isinstance(entry, Correction)
        waiting = entry.success is None if isinstance(entry, Judged) else entry.kind == "correction"
        closed = bool(entry.success) if isinstance(entry, Judged) else entry.kind == "gave_up"
    if given > budget:
        yield f"it holds {given} corrections, and the plan allows {budget}"
    numbers = [entry.folder for entry in entries if isinstance(entry, Judged)]
    if numbers != [f"{number:03d}" for number in range(1, len(numbers) + 1)]:
        yield "the rollouts' numbers leave a hole, so one was taken out"


def _rollouts(
    subject: str,
    trial: Trial,
    entries: Sequence[Entry],
    is_open: bool,
    evidence: Evidence,
    findings: Findings,
) -> Iterator[Case]:
    there, texts = dict(evidence.rounds.get(subject, {})), tuple[str, ...]()
    for entry in entries:
        if isinstance(entry, Correction):
            texts += (entry.text,)
        elif isinstance(entry, Judged):
            file = f"{CORRECTED}/{subject}/{entry.folder}/{RESULT}"
            evidence.compare({file: entry.result_sha256}, LOG)
            if rollout := there.pop(entry.folder, None):
                if rollout.opening.trial != trial.id:
                    findings.fail(Check.PROGRAMS, where(rollout, OPENING), "is of another trial")
                if not _follows(entry, rollout):
                    findings.fail(Check.OUTCOMES, file, f"does not give the outcome in {LOG}")
                yield Case(rollout, trial, texts)
    # A kill can come between a rollout and its line in the log.
    for name in sorted(there)[is_open:]:
        problem = f"is not in {LOG}, so its outcome was left out"
        findings.fail(Check.REPLACEMENT, f"{CORRECTED}/{subject}/{name}", problem)


def _follows(judged: Judged, rollout: Attempt) -> bool:
    if (judged.success is None) != (judged.end in VOIDS):
        return False
    if rollout.void or rollout.marks:
        success = rollout.marks.success if rollout.marks else None
        return (judged.end, judged.success) == (rollout.end, success)
    ends = _RULED.get(rollout.end, (rollout.end, End.RETAKE))
    possible = judged.end in ends and not (judged.success and judged.end in FAILURES)
    return judged.by == "operator" and possible
