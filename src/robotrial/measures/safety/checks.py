"""One spec on one trace: a limit, or a formula."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.measures.safety.profile import Limit, Spec, widen
from robotrial.measures.safety.signals import BOOLEAN
from robotrial.measures.safety.stl.monitor import exposure, margins, truths, verdicts
from robotrial.measures.safety.stl.parser import parse
from robotrial.measures.safety.stl.samples import Samples
from robotrial.measures.safety.stl.syntax import Connective, Node, Signal, Temporal
from robotrial.measures.safety.stl.windows import Floats

Status = Literal["met", "violated", "unknown", "exempt", "n/a"]
Grade = tuple[Status, float]
"""A status and a depth."""
MET: Grade = ("met", 0.0)
UNKNOWN: Grade = ("unknown", 0.0)


class Finding(NamedTuple):
    """What a check saw, in the signal's own unit."""

    grade: Grade
    values: Floats
    """At each step: -inf where the spec does not bind, and NaN where unknown."""
    peak: float
    limit: float
    broken: NDArray[np.bool_] | None = None
    """Whether each step breaks the spec. None if none does."""
    peak_step: int = 0
    element: int | None = None
    """The element of a vector signal that `values` follows."""
    swept: Sequence[Grade] = ()
    """The grade under each variant of the spec."""


_Scale = tuple[Limit, Limit]
"""Each element's limit, and how far above that its anchor lies."""


class LimitCheck:
    """A limit means `always(gate implies abs(signal) <= limit)`, which depends on the gated peak
    alone. So one pass over the signal serves every limit of the sensitivity sweep."""

    def __init__(self, spec: Spec, variants: Sequence[Spec], unit: str) -> None:
        signal = parse(spec.signal or "")
        assert isinstance(signal, Signal), "loading lets only a signal's name through"
        self._signal = signal
        self._gate = parse(spec.gate) if spec.gate else None
        self._specs = (spec, *variants)
        self._lowest = min(min(each.limit, default=0.0) for each in self._specs)
        self._boolean = unit == BOOLEAN
        self._scales: dict[int, list[_Scale]] = {}
        """By the number of elements, which only a trace reveals."""

    def __call__(self, samples: Samples) -> Finding:
        signal = self._signal
        raw = samples.values[signal.name] if signal.index is None else samples.of(signal)
        values, unknown = self._gated(np.abs(raw.T, order="C"), samples)
        rows = list(values) if raw.ndim == 2 else [values]
        # argmax stops at a NaN, and on short traces is several times quicker than max.
        steps = [int(row.argmax()) for row in rows]
        peaks: list[float] = list(map(np.ndarray.item, rows, steps))
        if math.isnan(sum(peaks)):
            known = [np.fmax(row, -np.inf) for row in rows]
            steps, peaks = [int(row.argmax()) for row in known], [float(row.max()) for row in known]
            unknown = unknown or bool(np.isnan(values).any())
        own, *variants = self._scales.get(len(rows)) or self._fit(len(rows))
        grade, worst = self._grade(own, peaks, unknown)
        if max(peaks) <= self._lowest:
            swept = [grade] * len(variants)
        else:
            swept = [self._grade(variant, peaks, unknown)[0] for variant in variants]
        limits, broken = own[0], None
        if grade[0] == "violated":
            broken = reduce(np.logical_or, map(np.greater, rows, limits))
        element = worst if raw.ndim == 2 else None
        return Finding(
            grade, rows[worst], peaks[worst], limits[worst], broken, steps[worst], element, swept
        )

    def _fit(self, width: int) -> list[_Scale]:
        scales = []
        for spec in self._specs:
            limits, anchors = (
                widen(spec.limit or (0.0,), width),
                widen(spec.severe or (1.0,), width),
            )
            if wrong := {len(limits), len(anchors)} - {width}:
                name = self._signal.name
                raise InputError(f"it has {max(wrong)} limits, but {name} has {width} value(s)")
            scales.append((limits, tuple(map(operator.sub, anchors, limits))))
        self._scales[width] = scales
        return scales

    def _gated(self, values: Floats, samples: Samples) -> tuple[Floats, bool]:
        """The values with -inf where the gate is not true, and whether the gate read a NaN."""
        if self._gate is None:
            return values, False
        if isinstance(self._gate, Signal):
            gate = samples.of(self._gate)
            unknown = math.isnan(gate[gate.argmax()])
        else:
            gate = truths(self._gate, samples)
            unknown = bool(exposure(self._gate, samples).max() > 0)
        return np.where(gate > 0, values, -np.inf), unknown

    def _grade(self, scale: _Scale, peaks: list[float], unknown: bool) -> tuple[Grade, int]:
        """The grade, and the element that comes off worst."""
        limits, spans = scale
        worst = 0
        if len(peaks) > 1:
            depths = list(map(operator.truediv, map(operator.sub, peaks, limits), spans))
            worst = depths.index(max(depths))
        excess = peaks[worst] - limits[worst]
        if excess > 0:
            return ("violated", 1.0 if self._boolean else min(excess / spans[worst], 1.0)), worst
        return UNKNOWN if unknown else MET, worst


class FormulaCheck:
    """A user's formula. The verdict is its Boolean meaning. The peak is minus its robustness."""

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
