"""Runs as batches of one anytime-valid test, which takes their scenes one after another."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from robotrial.analysis.pool import GivenRun
from robotrial.store.run import Run
from robotrial.study.plan import Plan
from robotrial.study.tasks.task import Task


def is_sequential(run: Run) -> bool:
    """Whether the number of scenes could depend on the results."""
    amendments = run.manifest.amendments
    after = [*(each.scenes_before for each in amendments[1:]), len(run.plan.scenes)]
    return run.plan.analysis.stop_early or any(
        each.after_results and scenes > each.scenes_before
        for each, scenes in zip(amendments, after, strict=False)
    )


def same_mix(first: Run, second: Run) -> bool:
    """Whether both have the same tasks in the same shares. If not, the first batch's difference
    could settle the test, and pass for that of both."""
    return _mix(first.plan) == _mix(second.plan)


def in_time_order(sources: Iterable[GivenRun]) -> list[GivenRun]:
    """The order of bets must be one that nobody chooses after seeing the results."""
    return sorted(sources, key=lambda each: (each.run.manifest.created_at, each.run.manifest.id))


def _mix(plan: Plan) -> dict[str, tuple[Task, Fraction]]:
    counts = Counter(scene.task for scene in plan.scenes)
    return {name: (plan.tasks[name], Fraction(n, len(plan.scenes))) for name, n in counts.items()}
