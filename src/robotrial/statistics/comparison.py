"""The difference between two policies, by the test and interval that their design calls for."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np

from robotrial.statistics import boschloo, intervals
from robotrial.statistics.betting import betting_p_value, confidence_sequence
from robotrial.statistics.estimation import ALPHA, ANYTIME, interval_rule
from robotrial.statistics.looks import (
    LATER_SHARE,
    WHATEVER_FOLLOWS,
    Look,
    anytime_level,
    anytime_p_value,
)
from robotrial.statistics.matching import matched, mix_gap
from robotrial.statistics.results import NO_DATA, Comparison, Interval, hull, width
from robotrial.statistics.sample import Floats, Order, Sample, Scenes
from robotrial.statistics.sign_flip import mcnemar, sign_flip
from robotrial.statistics.spending import INTERVAL_SHARE, TEST, Budget, spending_p_value
from robotrial.statistics.strata import Moments, moments, skews

_LEAST_INVERTED_P = 1e-12
_ROUNDING = 1e-12
_TOLERATED_BIAS = 0.25
"""In standard errors. A bias of this size turns 95% coverage into 94.3%."""
_NOTHING_IN_COMMON = "The policies have no scored {} in common, and so are not compared."
_SIMILAR_MIX = "The policies met the {}s in slightly different proportions."
_UNLIKE_MIX = (
    "Where policies met the {0}s in different proportions, they are compared {0} by {0}, with "
    "{0}s counting equally. That difference is not the gap between their overall rates."
)


def compare(
    a: Sample,
    b: Sample,
    *,
    order: Order | None = None,
    alpha: float = ALPHA,
    look: Look = Look.PLANNED,
    budget: Budget | None = None,
) -> Comparison:
    """The difference a - b: over the scenes that both have, or unpaired if those are few.

    Args:
        order: The planned order of scenes. Give it after an early stop or added scenes, for an
            anytime-valid p-value and interval. Pairs then count equally.
        look: Any but the planned one gets an anytime-valid test, and a share of alpha.
        budget: With `order`, that of a plan whose test spends. It is used where that test holds.
    """
    anytime = look is not Look.PLANNED
    found = _compare(a, b, order, alpha, anytime, None if anytime else budget)
    if look is Look.PLANNED or found.difference is None:
        return found
    found = replace(found, alpha_share=LATER_SHARE)
    if look is Look.MIDWAY and order is None:
        return _whatever_follows(found, a, b, alpha)
    return found


def _whatever_follows(found: Comparison, a: Sample, b: Sample, alpha: float) -> Comparison:
    """The planned test at its least favourable ending, where that says more than `found` does.

    What it separates the finished study will separate too, so it costs no alpha.
    """
    if a.outstanding + b.outstanding >= sum(found.rollouts):
        return found
    lowest, highest = (
        compare(*ending, alpha=alpha) for ending in zip(a.extremes, b.extremes[::-1], strict=True)
    )
    lead = found.difference or 0.0
    worst = lowest if lead > 0 else highest
    p_value = max(lowest.p_value, highest.p_value) if (worst.difference or 0) * lead > 0 else 1.0
    interval = hull(hull(lowest.interval, highest.interval), (lead, lead))
    sharper = width(interval) < width(found.interval) or p_value <= alpha
    if not sharper or found.charged_p < min(alpha, p_value):
        return found
    return replace(
        found,
        interval=interval,
        p_value=p_value,
        method=f"{worst.method} ({WHATEVER_FOLLOWS})",
        test=f"{worst.test} ({WHATEVER_FOLLOWS})",
        alpha_share=1.0,
    )


def _compare(
    a: Sample,
    b: Sample,
    order: Order | None,
    alpha: float,
    anytime: bool,
    budget: Budget | None,
) -> Comparison:
    match, graded = matched(a, b), a.graded or b.graded
    all_a, all_b, used_a, used_b = a.by_scene, b.by_scene, match.a, match.b
    noun = "condition" if match.by_condition else "task"
    counts = Comparison(
        difference=None,
        interval=(-1.0, 1.0),
        p_value=1.0,
        method=NO_DATA,
        test=NO_DATA,
        paired=match.paired or (order is not None and not (all_a and all_b)),
        pairs=len(used_a) if match.paired else 0,
        scenes=(len(used_a), len(used_b)),
        rollouts=(used_a.rollouts, used_b.rollouts),
        missing_a=len(all_b) - len(used_b),
        missing_b=len(all_a) - len(used_a),
        unit=a.unit,
    )
    if not all_a or not all_b:
        return counts
    if not used_a or not used_b:
        return replace(counts, warning=_NOTHING_IN_COMMON.format(noun), stratified_by=noun)
    size, anytime = min(counts.scenes), anytime or order is not None
    level = anytime_level(alpha, size) if anytime else alpha
    if match.paired:
        differences = used_a.means - used_b.means
        differences[np.abs(differences) < _ROUNDING] = 0.0
        counts = replace(
            counts,
            wins=int((differences > 0).sum()),
            losses=int((differences < 0).sum()),
        )
        if match.by_condition:
            counts = replace(counts, warning=_UNLIKE_MIX.format(noun), stratified_by=noun)
        if order is not None:
            differences = differences[used_a.in_order(order)]
            if budget and not graded and used_a.rollouts == used_b.rollouts == len(used_a):
                return _spending(counts, differences, alpha, budget)
            return _anytime(counts, differences, alpha)
        reach = intervals.OPEN_REACH if a.open_ended or b.open_ended else 1.0
        found = _paired(counts, used_a, used_b, differences, graded, reach, level)
    else:
        found = _unpaired(counts, used_a, used_b, graded, noun, level)
    if not anytime:
        return found
    return replace(
        found,
        p_value=anytime_p_value(found.p_value, size),
        method=f"anytime-valid {found.method}",
        test=f"anytime-valid {found.test}",
    )


def _paired(
    counts: Comparison,
    a: Scenes,
    b: Scenes,
    differences: Floats,
    graded: bool,
    reach: float,
    alpha: float,
) -> Comparison:
    binary = a.unanimous and b.unanimous and a.evenly_weighted
    if binary and not graded and a.rollouts == b.rollouts == len(a):
        return replace(
            counts,
            difference=a.average(differences),
            interval=intervals.tango(counts.wins, counts.losses, len(a), alpha),
            p_value=mcnemar(counts.wins, counts.losses),
            method="Tango",
            test="exact McNemar",
        )
    summary = moments(a, differences)
    # A small and steady lead may be paid for in scenes too rare to have been drawn.
    room = intervals.unseen_differences(a, differences, alpha)
    interval = hull(intervals.padded_t(summary, alpha), room)
    p_value = max(sign_flip(a.weights * differences), intervals.unseen_p_value(summary))
    if binary:
        # Repeats that never disagree must not buy a narrower interval than one rollout a scene.
        interval = hull(interval, intervals.tango(counts.wins, counts.losses, len(a), alpha))
    else:
        # Scores with equal means can differ in shape, and then signs are not coin tosses.
        p_value = max(p_value, intervals.skewed_p_value(summary, 0.0))
        interval, p_value = _for_skew(a, differences, summary, reach, alpha, interval, p_value)
    return replace(
        counts,
        difference=summary.mean,
        interval=interval,
        p_value=p_value,
        method="guarded padded t",
        test="guarded sign-flip",
    )


def _for_skew(
    scenes: Scenes,
    differences: Floats,
    summary: Moments,
    reach: float,
    alpha: float,
    interval: Interval,
    p_value: float,
) -> tuple[Interval, float]:
    """The interval lengthened and the p raised for skew, but never past Gaffke's. The correction
    knows no range, so alone it would take one tie among nine wins to start an endless tail."""
    each = skews(scenes, differences)
    low, high = reduce(hull, (intervals.skewed_t(summary, skew, alpha) for skew in each))
    raised = max(intervals.skewed_p_value(summary, skew) for skew in each)
    if scenes.evenly_weighted and hull(interval, (low, high)) != interval:
        least, most = intervals.gaffke(differences / reach, alpha)
        low, high = max(low, reach * least), min(high, reach * most)
    if scenes.evenly_weighted and raised > p_value:
        leads = np.unique(differences / math.copysign(reach, summary.mean), return_counts=True)
        raised = min(raised, float(intervals.gaffke_p_value(*leads)))
    return hull(interval, (low, high)), max(p_value, raised)


def _anytime(counts: Comparison, differences: Floats, alpha: float) -> Comparison:
    return replace(
        counts,
        difference=math.fsum(differences.tolist()) / len(differences),
        interval=confidence_sequence(differences, alpha),
        p_value=betting_p_value(differences),
        method=ANYTIME,
        test="paired betting",
    )


def _spending(counts: Comparison, differences: Floats, alpha: float, budget: Budget) -> Comparison:
    lead, p_value = float(differences.mean()), spending_p_value(differences, budget)
    if budget.ended:
        method = "sequential Tango"
        low, high = intervals.tango(
            counts.wins, counts.losses, counts.pairs, INTERVAL_SHARE * alpha
        )
    else:
        method, (low, high) = ANYTIME, confidence_sequence(differences, alpha)
    if p_value <= alpha:
        # The test has ruled out the other side of zero.
        low, high = (max(low, 0.0), high) if lead > 0 else (low, min(high, 0.0))
    return replace(
        counts,
        difference=lead,
        interval=(low, high),
        p_value=p_value,
        method=method,
        test=TEST,
    )


def _unpaired(
    counts: Comparison, a: Scenes, b: Scenes, graded: bool, noun: str, alpha: float
) -> Comparison:
    """`noun` says what the strata are."""
    gap = mix_gap(a, b)
    stratified = gap > _TOLERATED_BIAS * math.sqrt(1 / len(a) + 1 / len(b)) / 2
    # With no gap, the conditions' mixes differed within scenes, or some were left out.
    stratified |= noun == "condition" and bool(not gap or counts.missing_a or counts.missing_b)
    if stratified:
        # Otherwise a policy that is worse in every stratum could win by having met the easy ones.
        a, b = replace(a, groups=a.strata), replace(b, groups=b.strata)
    mean_a, mean_b = a.average(a.means), b.average(b.means)
    (name_a, around_a), (name_b, around_b) = (
        interval_rule(side, graded, exact=stratified) for side in (a, b)
    )

    def interval_at(level: float) -> Interval:
        return intervals.newcombe(mean_a, around_a(level), mean_b, around_b(level))

    def excludes_zero(log_level: float) -> bool:
        lower, upper = interval_at(math.exp(log_level))
        return lower > 0 or upper < 0

    if not graded and all(side.unanimous and side.evenly_weighted for side in (a, b)):
        table = int(a.means.sum()), len(a), int(b.means.sum()), len(b)
        if len(a) + len(b) <= boschloo.MOST_ROLLOUTS:
            test, p_value = "Boschloo", boschloo.boschloo(*table)
        else:
            test, p_value = "Fisher exact", boschloo.fisher(*table)
    else:
        test = "inverted Newcombe"
        p_value = math.exp(intervals.boundary(excludes_zero, math.log(_LEAST_INVERTED_P), 0.0, 18))
    warning = _UNLIKE_MIX if stratified else _SIMILAR_MIX if gap else None
    parts = " and ".join(sorted({name_a, name_b}))
    return replace(
        counts,
        difference=mean_a - mean_b,
        interval=interval_at(alpha),
        p_value=p_value,
        method="Newcombe" if parts == "Wilson" else f"Newcombe (from {parts})",
        test=f"{test} by {noun}" if stratified else test,
        warning=warning and warning.format(noun),
        stratified_by=noun if stratified else None,
    )
