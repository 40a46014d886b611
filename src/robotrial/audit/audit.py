"""The audit of one run or unpacked bundle, and what passing it does not prove."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from robotrial.audit import roster
from robotrial.audit.attempts import AttemptChecks, check_copies
from robotrial.audit.evidence import Evidence
from robotrial.audit.findings import Audit, Check, Findings
from robotrial.audit.part import RunChecks
from robotrial.audit.settings import check_settings
from robotrial.audit.stopping import check_early_stop
from robotrial.audit.traced import Case
from robotrial.core.registry import parts
from robotrial.store.checksums import CHECKSUMS
from robotrial.store.run import EVENTS, MANIFEST, REPORT, SUMS, Run, check_format, was_conducted
from robotrial.study.plan import IMPORTED

_OF_AN_IMPORT = (Check.CHECKSUMS, Check.TRIALS)
_OF_A_RECORDING = (*_OF_AN_IMPORT, Check.TRACES, Check.STARTS, Check.OUTCOMES)


def audit_run(folder: Path, from_archive: bool = False) -> Audit:
    """Raises only if `folder` is no run at all, or one of a later format."""
    check_format(
        folder, damaged_ok=any((folder / name).exists() for name in (MANIFEST, CHECKSUMS, SUMS))
    )
    findings = Findings()
    evidence = Evidence(folder, findings)
    if evidence.is_bundle and (folder / REPORT).exists():
        _mention_report(from_archive, findings)
    features: list[RunChecks] = [part(evidence, findings) for part in parts("audit", RunChecks)]
    run, unfinished = None, []
    checked: tuple[Check, ...] = (Check.CHECKSUMS,)
    if evidence.manifest:
        run = Run(folder, evidence.manifest, evidence.attempts, evidence.events)
        for each in features:
            each.check(run)
        checked = _check(run, features, evidence, findings)
        unfinished = [*roster.unfinished(run), *(x for each in features for x in each.unfinished)]
    without_video = evidence.about is not None and not evidence.about.video
    return Audit(
        checked=checked,
        failures=tuple(dict.fromkeys(findings.failures)),
        notes=tuple(findings.notes),
        limits=tuple(limits(run, without_video, features)),
        attempts=len(evidence.begun),
        files=len(evidence.sha256),
        unfinished=tuple(unfinished),
    )


def _mention_report(from_archive: bool, findings: Findings) -> None:
    """`report` writes one into an unpacked bundle, but nothing of ours puts one in an archive."""
    if from_archive:
        findings.fail(Check.CHECKSUMS, REPORT, f"is not listed in {SUMS}, so it was added later")
    else:
        findings.notes.append(
            f"{REPORT}/ is no part of the bundle, and was not checked. "
            "Make it afresh with `robotrial report`."
        )


def _check(
    run: Run, features: Sequence[RunChecks], evidence: Evidence, findings: Findings
) -> tuple[Check, ...]:
    """Returns the checks that were made."""
    conducted = was_conducted(run.plan)
    if evidence.logged is None and not (conducted or run.events):
        findings.notes.append("This recording never ended, so its verdicts have no checksums.")
    elif evidence.logged is None:
        problem = "is missing, so results, verdicts and rulings have no checksums"
        findings.fail(Check.CHECKSUMS, CHECKSUMS, problem)
    roster.check_roster(run, evidence.begun, findings)
    roster.check_replacement(run, findings)
    if run.plan.host.type == IMPORTED:
        return _OF_AN_IMPORT
    if conducted:
        with findings.survived(Check.SETTINGS, MANIFEST):
            check_settings(run, evidence.sha256[MANIFEST], findings)
        roster.check_voids(run, findings)
        roster.check_immediate(run, findings)
        with findings.survived(Check.PROTOCOL, EVENTS):
            check_early_stop(run, findings)
    trials = {trial.id: trial for trial in run.plan.trials}
    cases = [Case(a, trials[a.opening.trial]) for a in run.attempts if a.opening.trial in trials]
    cases += [case for each in features for case in each.further]
    attempts = AttemptChecks(run, evidence.sha256, findings)
    attempts.check(cases)
    for case, each in product(cases, features):
        each.check_attempt(run, case)
    further = (case.attempt for case in cases if case.further)
    check_copies((*run.attempts, *further), evidence.sha256, findings)
    attempts.starts.compare(rows_too=conducted)
    return tuple(Check) if conducted else _OF_A_RECORDING


def limits(run: Run | None, without_video: bool, features: Sequence[RunChecks]) -> Iterator[str]:
    yield (
        "Checksums show change, not honesty: whoever holds a run can rewrite all its files to "
        "agree, and could have run other studies and shown only this one."
    )
    if without_video:
        yield "This bundle leaves the videos out. Their checksums are kept, but not checked."
    if run is None:
        return
    plan = run.plan
    if plan.host.type == IMPORTED:
        yield (
            "This run was imported. It has no plan frozen beforehand, no traces and no start "
            "arrays, so it cannot prove that all rollouts are here, that pairs began alike, that "
            "limits were obeyed, that outcomes are true, that no failure was replaced, or that its "
            "size was chosen before its results were seen."
        )
    elif not was_conducted(plan):
        yield (
            "This run was recorded from a script, which chose the episodes, the starts and when "
            "to stop. It has no plan frozen beforehand, so it cannot prove which policy acted, "
            "that limits were obeyed, or that no failure was replaced."
        )
    else:
        if run.manifest.host.physical:
            yield "On a real rig only the planned placement is checked. Compare the start images."
        if plan.attended or not all(task.has_predicates for task in plan.tasks.values()):
            yield "An operator's verdict cannot be derived from a trace. Watch the videos."
        if any(policy.kind == "server" for policy in plan.policies.values()):
            yield "Which weights a server ran rests on the study's word, and on the server's."
        for each in features:
            yield from each.limits(run)
