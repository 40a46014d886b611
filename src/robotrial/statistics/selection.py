"""The winner's curse: the highest of several close figures is probably above its true value."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from robotrial.statistics.estimation import ALPHA
from robotrial.statistics.results import Estimate

_FEWEST_RIVALS = 2
"""With one rival, what selection adds to one tail it takes from the other."""


def selected(
    estimates: Mapping[str, Estimate],
    at: Callable[[str, float], Estimate],
    alpha: float = ALPHA,
    lowest: bool = False,
) -> dict[str, Estimate]:
    """The estimates, with the highest one's lower end at alpha / K if it could have won by luck.

    Args:
        at: A name's estimate at another alpha.
        lowest: Whether the lowest is picked out instead, and its upper end moved.
    """
    found = dict(estimates)
    values = {name: each.value for name, each in found.items() if each.value is not None}
    if len(values) <= _FEWEST_RIVALS:
        return found
    best = (min if lowest else max)(values.values())
    for name in (name for name, value in values.items() if value == best):
        (low, high), wider = found[name].interval, at(name, alpha / len(values)).interval
        low, high = (low, max(high, wider[1])) if lowest else (min(low, wider[0]), high)
        others = (estimates[other].interval for other in values if other != name)
        rivals = sum(lower <= high and upper >= low for lower, upper in others)
        if rivals >= _FEWEST_RIVALS and (low, high) != found[name].interval:
            found[name] = replace(found[name], interval=(low, high), selected_among=len(values))
    return found
