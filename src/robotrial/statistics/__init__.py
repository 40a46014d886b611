"""Intervals and tests, chosen from the design: the scene is the unit, and tasks are strata."""

from robotrial.statistics.bootstrap import ratio
from robotrial.statistics.comparison import compare
from robotrial.statistics.estimation import ALPHA, estimate
from robotrial.statistics.looks import LATER_SHARE, Look
from robotrial.statistics.multiplicity import holm, letters
from robotrial.statistics.planning import (
    Assumptions,
    detectable_difference,
    power,
    scenes_needed,
)
from robotrial.statistics.results import Comparison, Estimate
from robotrial.statistics.sample import Sample
from robotrial.statistics.selection import selected
from robotrial.statistics.spending import Budget

__all__ = [
    "ALPHA",
    "LATER_SHARE",
    "Assumptions",
    "Budget",
    "Comparison",
    "Estimate",
    "Look",
    "Sample",
    "compare",
    "detectable_difference",
    "estimate",
    "holm",
    "letters",
    "power",
    "ratio",
    "scenes_needed",
    "selected",
]
