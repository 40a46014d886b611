"""Whether the log of corrections keeps the plan's rules, and agrees with the corrected rollouts."""

from collections.abc import Iterator, Sequence

from robotrial.audit.evidence import Evidence, where
from robotrial.audit.findings import Check, Findings
from robotrial.audit.part import RunChecks
from robotrial.core.errors import InputError
from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.records import CORRECTED, follow_up, is_corrected
from robotrial.programs.audit import Rewritten
from robotrial.programs.teaching.log import (
    LOG,
    Correction,
    GaveUp,
    Judged,
    LogEntry,
    by_subject,
    read_log,
)
from robotrial.store.attempts.attempt import OPENING, RESULT, Attempt
from robotrial.store.records import FAILURES, VOIDS, End
from robotrial.store.run import Run
from robotrial.study.plan import Trial

_RULED = {End.UNEXPLAINED_STOP: (End.SAFETY_STOP, End.RIG_FAULT)}
"""What an operator may make of an end, beside a retake."""


class CorrectionChecks(RunChecks):
    def __init__(self, evidence: Evidence, findings: Findings) -> None:
        super().__init__(evidence, findings)
        self._log: Sequence[LogEntry] = ()
        try:
            self._log = read_log(evidence.folder) if LOG in evidence.sha256 else ()
        except InputError as error:
            evidence.damaged(evidence.folder, LOG, error)
        self._rounds = evidence.rollouts(CORRECTED)

    def check(self, run: Run) -> None:
        courses, findings = by_subject(self._log), self.findings
        planned = CorrectionsPlan.of(run.plan)
        subjects = set()
        for outcome in run.outcomes() if planned.participants else ():
            trial, counted = outcome.trial, outcome.counted
            if not (counted and counted.marks and is_corrected(run.plan, trial.policy)):
                continue
            subjects.add(name := counted.folder.name)
            entries = courses.get(name, [])
            for problem in _rule_problems(entries, planned.max_corrections):
                findings.fail(Check.PROGRAMS, LOG, f"for {name}, {problem}")
            if counted.marks.success and entries:
                findings.notes.append(f"{name} counts as a success, though it was corrected.")
            is_open = follow_up(run.folder, run.plan, counted, entries).closed is None
            if is_open:
                whose = "" if run.blinded else f", {trial.policy} (trial {trial.id})"
                self.unfinished.append(
                    f"corrections open: {trial.task}, scene {trial.scene}{whose}"
                )
            self.further.extend(self._rollouts(name, trial, entries, is_open))
        for name in sorted((courses.keys() | self._rounds.keys()) - subjects):
            file = LOG if name in courses else f"{CORRECTED}/{name}"
            findings.fail(
                Check.PROGRAMS, file, f"corrects {name}, which is no trial open to correction"
            )

    def _rollouts(
        self, subject: str, trial: Trial, entries: Sequence[LogEntry], is_open: bool
    ) -> Iterator[Rewritten]:
        there, texts = dict(self._rounds.get(subject, {})), tuple[str, ...]()
        for entry in entries:
            if isinstance(entry, Correction):
                texts += (entry.text,)
            elif isinstance(entry, Judged):
                file = f"{CORRECTED}/{subject}/{entry.folder}/{RESULT}"
                self.evidence.compare({file: entry.result_sha256}, LOG)
                if rollout := there.pop(entry.folder, None):
                    if rollout.opening.trial != trial.id:
                        self.findings.fail(
                            Check.PROGRAMS, where(rollout, OPENING), "is of another trial"
                        )
                    if not _follows(entry, rollout):
                        self.findings.fail(
                            Check.OUTCOMES, file, f"does not give the outcome in {LOG}"
                        )
                    yield Rewritten(rollout, trial, further=True, corrections=texts)
        # A kill can come between a rollout and its line in the log.
        for name in sorted(there)[is_open:]:
            problem = f"is not in {LOG}, so its outcome was left out"
            self.findings.fail(Check.REPLACEMENT, f"{CORRECTED}/{subject}/{name}", problem)


def _rule_problems(entries: Sequence[LogEntry], budget: int) -> Iterator[str]:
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


def _follows(judged: Judged, rollout: Attempt) -> bool:
    if (judged.success is None) != (judged.end in VOIDS):
        return False
    if rollout.void or rollout.marks:
        success = rollout.marks.success if rollout.marks else None
        return (judged.end, judged.success) == (rollout.end, success)
    ends = _RULED.get(rollout.end, (rollout.end, End.RETAKE))
    possible = judged.end in ends and not (judged.success and judged.end in FAILURES)
    return judged.by == "operator" and possible
