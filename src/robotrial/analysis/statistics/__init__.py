"""Intervals and tests, chosen from the design: the scene is the unit, and tasks are strata."""

from robotrial.analysis.statistics.bootstrap import ratio
from robotrial.analysis.statistics.comparison import compare
from robotrial.analysis.statistics.estimation import ALPHA, estimate
from robotrial.analysis.statistics.looks import LATER_SHARE, Look
from robotrial.analysis.statistics.multiplicity import holm, letters
from robotrial.analysis.statistics.planning import (
    Design,
    detectable_difference,
    power,
    scenes_needed,
)
from robotrial.analysis.statistics.results import Comparison, Estimate
from robotrial.analysis.statistics.sample import Sample
from robotrial.analysis.statistics.selection import selected
from robotrial.analysis.statistics.stopping import StoppingRule

__all__ = [
    "ALPHA",
    "LATER_SHARE",
    "Comparison",
    "Design",
    "Estimate",
    "Look",
    "Sample",
    "StoppingRule",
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
