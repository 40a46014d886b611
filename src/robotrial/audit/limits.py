"""What a passed audit does not prove, for this kind of run."""

from collections.abc import Iterator, Sequence

from robotrial.audit.part import RunChecks
from robotrial.store.run import Run, was_conducted
from robotrial.study.plan import IMPORTED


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
