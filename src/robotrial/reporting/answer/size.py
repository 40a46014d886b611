"""Whether a study could have shown a difference, and the size that would."""

import itertools
import math
from collections.abc import Iterator, Sequence

from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure, bounded
from robotrial.analysis.results import Results
from robotrial.reporting.prose.phrases import count
from robotrial.statistics import Comparison
from robotrial.statistics.boschloo import boschloo
from robotrial.statistics.planning import POWER, Assumptions, scenes_needed
from robotrial.statistics.scale import LEAST_SCENES

_GAPS = (0.2, 0.1, 0.05, 0.02)


def _undecided(results: Results, claims: Sequence[Claim]) -> list[Comparison]:
    """The comparisons of a finished study that separated no pair."""
    if not results.pool.complete or any(claim.separated for claim in claims):
        return []
    return [claim.comparison for claim in claims if claim.comparison.difference is not None]


def too_small(results: Results) -> Iterator[str]:
    if takes := least_size(results, results.outcome, results.comparisons):
        yield (
            f"This study is too small to show any difference in {results.outcome.noun} between "
            f"the policies: that takes at least {takes}."
        )
        yield from enough(results)


def least_size(results: Results, measure: TrialMeasure, family: Sequence[Claim]) -> str:
    """In words. Nothing, unless no result at all could have separated one of them."""
    if not (made := _undecided(results, family)):
        return ""
    level, unit = results.alpha / len(family), made[0].unit
    least, has = math.ceil(math.log2(2 / level)), max(min(each.scenes) for each in made)
    if isinstance(measure, Number) and not bounded(measure.bounds) and has < LEAST_SCENES:
        return f"{count(max(least, LEAST_SCENES), unit)}, and it has {has}"
    if not all(_least_p(each) > level for each in made):
        return ""
    if all(each.paired for each in made):
        return f"{count(least, unit)}, all won by one side, and it has {has}"
    least = next(n for n in itertools.count(1) if boschloo(n, n, 0, n) <= level)
    return f"{count(least, unit)} a side, with one always succeeding and the other never"


def _least_p(found: Comparison) -> float:
    """Had everything leant one way. 0 for a test whose least is not known."""
    if found.paired:
        return 2.0 ** (1 - found.pairs)
    a, b = found.scenes
    return boschloo(a, a, 0, b) if found.test.endswith("Boschloo") else 0.0


def enough(results: Results) -> Iterator[str]:
    """The size of a study that would find what this one could not."""
    if not (made := _undecided(results, results.comparisons)):
        return
    unit, tasks = made[0].unit, len(results.by_task)
    rates = {each.value for each in results.deciding.values()}
    if results.outcome is PRIMARY and rates in ({0}, {1}):
        rate, others = ("100%", "harder") if 1 in rates else ("0%", "easier")
        yield (
            f"Every policy scored {rate}, so more {unit}s may not tell them apart either: try "
            f"{others} tasks, or another deciding outcome."
        )
        return
    if isinstance(results.outcome, Number):
        if any(bounded(each.interval) for each in made):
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
            if results.pool.analysis.stop_early:
                size += ", with no early stop"
            yield (
                f"To find a difference of {100 * gap:g} points {POWER:.0%} of the time, run a new "
                f"study of {size}."
            )
            return
