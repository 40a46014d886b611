"""One more outcome, worked out from each attempt's trace."""

import math

import numpy as np

import robotrial


class Travel(robotrial.Measure):
    name = "travel"
    title = "Distance travelled"
    scale = "number"
    bounds = (0, math.inf)
    unit = "m"
    higher_is_better = False

    def value(self, attempt):
        return float(abs(np.diff(attempt.trace["state.position_m"], axis=0)).sum())
