"""One policy's rate or graded mean, with the interval that its design calls for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from robotrial.statistics import intervals
from robotrial.statistics.betting import confidence_sequence
from robotrial.statistics.looks import WHATEVER_FOLLOWS, Look, anytime_level
from robotrial.statistics.results import NO_DATA, Estimate, Interval, hull, width
from robotrial.statistics.sample import Order, Sample, Scenes
from robotrial.statistics.strata import moments

ALPHA = 0.05
ANYTIME = "anytime-valid betting"


def estimate(
    sample: Sample,
    *,
    exact: bool = False,
    order: Order | None = None,
    alpha: float = ALPHA,
    look: Look = Look.PLANNED,
) -> Estimate:
    """The mean of the scene means, which is k/n whenever scenes have equal repeats.

    Args:
        exact: Clopper-Pearson where the interval would have been Wilson's.
        order: The planned order of scenes. Give it after an early stop or added scenes, for an
            anytime-valid interval. Scenes then count equally, whatever their groups.
        look: Any but the planned one gets an interval that holds at every look.
    """
    scenes = sample.by_scene
    successes = None if sample.graded else int(scenes.totals.sum())
    if not scenes:
        return Estimate(None, (0.0, 1.0), NO_DATA, 0, 0, successes)
    if order is not None:
        means = scenes.means[scenes.in_order(order)]
        lower, upper = confidence_sequence(2 * means - 1, alpha)
        value, method, interval = float(means.mean()), ANYTIME, ((lower + 1) / 2, (upper + 1) / 2)
    else:
        method, interval_at = interval_rule(scenes, sample.graded, exact)
        value, level = scenes.average(scenes.means), alpha
        if look is not Look.PLANNED:
            method, level = f"anytime-valid {method}", anytime_level(alpha, len(scenes))
        interval = interval_at(level)
        if look is Look.MIDWAY and sample.outstanding < scenes.rollouts:
            # This holds the interval that the finished study will have, and so costs no alpha.
            worst, best = (estimate(each, exact=exact, alpha=alpha) for each in sample.extremes)
            if width(bound := hull(worst.interval, best.interval)) < width(interval):
                method, interval = f"{worst.method} ({WHATEVER_FOLLOWS})", bound
    interval = hull(interval, (value, value))
    return Estimate(
        value, interval, method, len(scenes), scenes.rollouts, successes, None, sample.unit
    )


def interval_rule(
    scenes: Scenes, graded: bool, exact: bool = False
) -> tuple[str, Callable[[float], Interval]]:
    """The name of the method for these scenes, and their interval as a function of alpha."""
    if not graded and scenes.rollouts == len(scenes) and scenes.evenly_weighted:
        name, rule = (
            ("Clopper-Pearson", intervals.clopper_pearson)
            if exact
            else ("Wilson", intervals.wilson)
        )
        return name, partial(rule, scenes.average(scenes.means), len(scenes))
    summary = moments(scenes, scenes.means)

    unseen = partial(intervals.unseen_scenes, scenes, scenes.means, (0.0, 1.0))

    if graded:
        return "guarded padded t", lambda alpha: hull(
            intervals.padded_t_of_score(summary, alpha), unseen(alpha)
        )
    cap = len(scenes) if scenes.unanimous else scenes.rollouts // copies(scenes)

    def korn_graubard(alpha: float) -> Interval:
        size = intervals.effective_size(summary, scenes.rollouts, cap, alpha)
        interval = intervals.clopper_pearson(summary.mean, size, alpha)
        if not scenes.evenly_weighted:
            return hull(interval, unseen(alpha))
        if scenes.unanimous:
            # Repeats that never disagree must not buy a narrower interval than one rollout does.
            return hull(interval, intervals.wilson(summary.mean, len(scenes), alpha))
        return interval

    return "Korn-Graubard", korn_graubard


def copies(*binary: Scenes) -> int:
    """How many times over the rollouts could be mere copies of a smaller set."""
    counts = [part for scenes in binary for part in (scenes.repeats, scenes.totals)]
    return int(np.gcd.reduce(np.concatenate(counts).astype(np.int64)))
