"""A second chance must never win.

A void attempt's trial is run again, and whether it is void can depend on how it was going. So a
comparison holds only as far as it also does when the voids of the side that leads are failures.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from robotrial.statistics.results import Comparison, hull
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End
from robotrial.study.plan import Plan


def could_flatter(void: Attempt, plan: Plan) -> bool:
    """Whether the policy, or someone who saw how it was doing, could have brought it about."""
    result = void.result
    if void.end == End.INTERRUPTED:
        return plan.attended
    if void.end == End.KILLED:
        # A worker that ends while its run goes on has a cause on record, which may be its policy.
        # So may the end of a recorded script.
        return plan.attended or plan.imported or bool(result and result.detail)
    if void.end == End.RIG_FAULT and result and not plan.imported:
        return bool(result.steps) or result.unfinished_action is not None
    return True


def charged_voids(attempts: Iterable[Attempt], plan: Plan) -> tuple[Attempt, ...]:
    """Of one trial's attempts, those before the counted one that could flatter it."""
    voids = takewhile(lambda attempt: attempt.void, attempts)
    return tuple(void for void in voids if could_flatter(void, plan))


def surviving(counted: Comparison, lowest: Comparison, highest: Comparison) -> Comparison:
    """`counted`, with a p and an interval that also hold for the two ways that voids can fall:
    on the side that makes the difference `lowest`, and on that which makes it `highest`."""
    if counted.difference is None or counted == lowest == highest:
        return counted
    worst = lowest if counted.difference >= 0 else highest
    counted = replace(
        counted, interval=hull(counted.interval, hull(lowest.interval, highest.interval))
    )
    if (worst.difference, worst.p_value) == (counted.difference, counted.p_value):
        return counted
    holds = (worst.difference or 0) * (counted.difference or 0) > 0
    weaker = max(counted, worst, key=lambda each: each.p_value / each.alpha_share)
    return replace(
        counted,
        p_value=weaker.p_value if holds else 1.0,
        alpha_share=weaker.alpha_share,
        cautious_difference=worst.difference,
    )
