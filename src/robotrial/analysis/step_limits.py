"""Whose step limits the trials had, and where recorded scripts seem to have had unlike ones."""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations

from robotrial.analysis.pool import Pool, Row
from robotrial.store.records import End
from robotrial.study.plan import RECORDED, StepLimit


def step_limits(pool: Pool) -> dict[str, StepLimit]:
    """By suite, those that a plan took from its policies' own evaluators."""
    used = {(task.suite, task.max_steps) for task in pool.tasks.values()}
    limits = (each for run in pool.runs for each in run.plan.defaults.step_limits.items())
    return {suite: limit for suite, limit in limits if (suite, limit.steps) in used}


def late_successes(pool: Pool) -> Iterator[tuple[str, str, int]]:
    """A policy, another, and how often the first succeeded at a step that the other's script never
    allowed in that suite. A script's limit shows only in the length of its failures."""
    if pool.runs[0].plan.host.type != RECORDED:
        return
    late: Counter[tuple[str, str]] = Counter()
    for by_policy in pool.by_suite.values():
        for (name, ours), (other, theirs) in permutations(by_policy.items(), 2):
            if failures := _lengths(theirs, End.STEP_LIMIT):
                limit = max(failures + _lengths(theirs, End.SUCCESS))
                late[name, other] += sum(steps > limit for steps in _lengths(ours, End.SUCCESS))
    yield from ((*pair, number) for pair, number in late.items() if number)


def _lengths(rows: list[Row], end: End) -> list[int]:
    results = (row.counted.result for row in rows if row.counted)
    return [result.steps or 0 for result in results if result and result.end == end]
