"""A user's formula on one trace."""

import math

import numpy as np

from robotrial.measures.safety.limit_check import MET, UNKNOWN, Finding
from robotrial.measures.safety.profile import Spec
from robotrial.measures.safety.stl.monitor import margins, verdicts
from robotrial.measures.safety.stl.parser import parse
from robotrial.measures.safety.stl.samples import Samples
from robotrial.measures.safety.stl.syntax import Connective, Node, Temporal
from robotrial.measures.safety.stl.windows import Floats


class FormulaCheck:
    """The verdict is the formula's Boolean meaning. The peak is minus its robustness."""

    def __init__(self, spec: Spec) -> None:
        self._formula = parse(spec.formula or "")
        self._severe = spec.severe[0] if spec.severe else None

    def __call__(self, samples: Samples) -> Finding:
        truth, margin = _by_step(self._formula, samples)
        values = np.where(truth == 0, np.nan, -margin)
        peak, least = 0.0 - float(margin.min()), truth.min()
        if least >= 0:
            return Finding(MET if least > 0 else UNKNOWN, values, peak, 0.0)
        depth = min(peak / self._severe, 1.0) if self._severe else 1.0
        peak_step = int(np.where(truth < 0, margin, np.inf).argmin())
        return Finding(("violated", depth), values, peak, 0.0, truth < 0, peak_step)


def _by_step(node: Node, samples: Samples) -> tuple[Floats, Floats]:
    """Truth and margin at each step, whose minima are the formula's own at the first step.

    An outer `always` is opened, to find the steps at fault. Anything else is a claim about the
    whole attempt. Unknown samples count in the attempt's favour, so a depth is never overstated.
    """
    if isinstance(node, Connective) and node.operator == "and":
        parts = np.min([_by_step(operand, samples) for operand in node.operands], axis=0)
        return parts[0], parts[1]
    opened = isinstance(node, Temporal) and node.operator == "always"
    clause = node.operands[0] if opened and isinstance(node, Temporal) else node
    both = np.stack([verdicts(clause, samples), margins(clause, samples, math.inf)])
    if not opened:
        both[:, 1:] = both[:, :1]
    elif isinstance(node, Temporal) and node.bounds:
        first, last = node.bounds.steps(samples.period_s)
        both[:, :first] = both[:, last + 1 :] = np.inf
    return both[0], both[1]
