"""Looking more than once: midway through a study, or again after adding to it.

A fixed-size statistic z on n scenes grows like a random walk. Robbins's normal mixture of its
likelihood ratios, sqrt(m / (n + m)) exp(z² n / (2 (n + m))), ever reaches 1 / alpha with chance
at most alpha. So any fixed-size method holds at every look if it is run at the stricter level
that this implies. Unlike betting it needs no pairs and no random order, and it is as accurate as
the method is in its tails.
"""

import math
from enum import IntEnum

from scipy import special

LATER_SHARE = 0.2
"""Of alpha, for all unplanned looks together. The planned test has already been given alpha."""
WHATEVER_FOLLOWS = "for any outcome of the missing trials"

_PRIOR_SCENES = 5
"""m, which makes the boundary lowest from about 20 to 200 scenes."""


class Look(IntEnum):
    """Where figures of two kinds meet, the greater stands for both."""

    PLANNED = 0
    """The one test at the plan's end, or any look in a study that planned to stop early."""
    MIDWAY = 1
    """The planned test is still to come, and a sample's `awaited` says what it waits for."""
    UNPLANNED = 2
    """Any other: the number of scenes could depend on the results."""


def anytime_level(alpha: float, scenes: int) -> float:
    """The fixed-size alpha whose interval holds, at 1 - alpha, at every look at once."""
    growth = 1 + scenes / _PRIOR_SCENES
    squared = (1 + _PRIOR_SCENES / scenes) * math.log(growth / alpha**2)
    return 2 * float(special.ndtr(-math.sqrt(squared)))


def anytime_p_value(p_value: float, scenes: int) -> float:
    """The inverse of `anytime_level`."""
    growth = 1 + scenes / _PRIOR_SCENES
    squared = float(special.ndtri(max(p_value, 1e-300) / 2)) ** 2
    return min(1.0, math.sqrt(growth) * math.exp(-squared / 2 / (1 + _PRIOR_SCENES / scenes)))
