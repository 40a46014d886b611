"""Whether a study could have shown a difference, and the size that would."""

import math
from collections.abc import Iterator

from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.measures import Number
from robotrial.analysis.results import Results
from robotrial.reporting.prose.phrases import count
from robotrial.statistics import Comparison
from robotrial.statistics.planning import POWER, Assumptions, scenes_needed

_GAPS = (0.2, 0.1, 0.05, 0.02)


def _undecided(results: Results) -> list[Comparison]:
    """The comparisons of a finished study that separated no pair."""
    if not results.pool.complete or any(claim.separated for claim in results.comparisons):
        return []
    return [c.comparison for c in results.comparisons if c.comparison.difference is not None]


def too_small(results: Results) -> Iterator[str]:
    """Nothing, unless no result at all could have separated a pair."""
    made, family = _undecided(results), len(results.comparisons)
    if not made or not all(each.paired for each in made):
        return
    # An exact test on n pairs reaches its least p, 2 / 2^n, when all n lean one way.
    least = math.ceil(math.log2(2 * family / results.alpha))
    if (most := max(each.pairs for each in made)) < least:
        yield (
            "This study is too small to show any difference between the policies: that takes at "
            f"least {count(least, made[0].unit)}, all won by one side, and it has {most}."
        )
        yield from enough(results)


def enough(results: Results) -> Iterator[str]:
    """The size of a study that would find what this one could not."""
    if not (made := _undecided(results)):
        return
    unit, tasks = made[0].unit, len(results.by_task)
    if isinstance(results.outcome, Number):
        yield f"Four times as many {unit}s would make an interval about half as wide."
        return
    assumed = Assumptions(comparisons=len(results.comparisons), alpha=results.alpha)
    has = max(min(each.scenes) for each in made)
    # Of all scores from 0 to 1, a single yes or no varies the most.
    is_binary = results.outcome is PRIMARY and all(each.rollouts == each.scenes for each in made)
    for gap in _GAPS:
        if (needed := scenes_needed(assumed, gap) or 0) > has:
            size = f"{'about' if is_binary else 'up to'} {count(needed, unit)}"
            if tasks > 1 and results.pool.units.within_tasks:
                size += f" ({math.ceil(needed / tasks):,} a task)"
            yield (
                f"To find a difference of {100 * gap:g} points {POWER:.0%} of the time, run a new "
                f"study of {size}."
            )
            return
