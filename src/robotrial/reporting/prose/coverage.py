"""Sentences on what a plan gives its trials: how many steps, and which wordings."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from robotrial.analysis.pool import Pool
from robotrial.analysis.step_limits import step_limits
from robotrial.reporting.prose.phrases import listed
from robotrial.study.tasks.task import Task


def whose_limits(pool: Pool) -> Iterator[str]:
    by_owner = defaultdict(list)
    for suite, limit in step_limits(pool).items():
        by_owner[limit.of].append(f"{limit.steps:,} steps on {suite}")
    for owners, limits in by_owner.items():
        whose = listed(f"{name}'s" for name in owners)
        yield f"Every policy had {listed(limits, len(limits))}, as in {whose} own evaluation."


def unplanned_wordings(
    tasks: Mapping[str, Task], told: Collection[tuple[str, str]]
) -> Iterator[str]:
    """`told` has each task and wording that some trial has."""
    parts = [
        f"{left} of the {len(task.wordings)} of {name}"
        for name, task in tasks.items()
        if (left := sum((name, wording.text) not in told for wording in task.wordings))
    ]
    if parts:
        yield f"Wordings take turns over scenes, and too few scenes leave out {listed(parts, 3)}."
