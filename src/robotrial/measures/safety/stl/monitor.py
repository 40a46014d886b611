"""A formula's robustness and its Boolean meaning.

Both come from one recursion of minima and maxima, and differ only in what a comparison is worth.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from robotrial.measures.safety.stl import windows
from robotrial.measures.safety.stl.parser import parse
from robotrial.measures.safety.stl.samples import Samples, gather
from robotrial.measures.safety.stl.syntax import (
    Arithmetic,
    Comparison,
    Connective,
    FormulaError,
    Node,
    Number,
    Signal,
    Temporal,
)
from robotrial.measures.safety.stl.windows import Floats

_COMPARE: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "negative": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
}
_FUTURE: dict[str, Callable[..., Floats]] = {
    "always": windows.always,
    "eventually": windows.eventually,
    "until": windows.until,
}
_MIRROR = {"historically": "always", "once": "eventually", "since": "until"}


def robustness(
    formula: str, signals: Mapping[str, ArrayLike], *, period_s: float | None = None
) -> float:
    """The margin by which a Signal Temporal Logic formula holds (+) or fails (-) at the first step.

    Args:
        formula: Such as `always((x > 1) implies eventually[0:20](y > 0.5))`.
        signals: Equally long sequences of numbers, Booleans or vectors, by name.
        period_s: The time between steps. Needed only for bounds in `s` or `ms`.

    Returns:
        The robustness, or NaN if it depends on a sample that is NaN.

    Raises:
        InputError: The formula or a signal is malformed.
    """
    node = parse(formula)
    try:
        samples = gather(node, signals, period_s)
        least, most = margins(node, samples, -math.inf)[0], margins(node, samples, math.inf)[0]
    except FormulaError as error:
        raise error.in_text(formula) from None
    return float(least) if least == most else math.nan


def holds(
    formula: str, signals: Mapping[str, ArrayLike], *, period_s: float | None = None
) -> bool | None:
    """Whether the formula is true at the first step. None if a NaN leaves that in doubt."""
    node = parse(formula)
    try:
        truth = verdicts(node, gather(node, signals, period_s))[0]
    except FormulaError as error:
        raise error.in_text(formula) from None
    return None if truth == 0 else bool(truth > 0)


def margins(node: Node, samples: Samples, unknown: float) -> Floats:
    """Robustness at each step: the least it could be if `unknown` is -inf, the most if +inf."""
    with np.errstate(all="ignore"):
        return _evaluate(node, samples, _margin, unknown)


def truths(node: Node, samples: Samples) -> Floats:
    """Kleene's three values at each step: +inf is true, -inf is false and 0 is unknown."""
    with np.errstate(all="ignore"):
        return _evaluate(node, samples, _truth, 0.0)


def verdicts(node: Node, samples: Samples) -> Floats:
    """As `truths`, but a formula that has read a NaN is never true."""
    truth = truths(node, samples)
    return np.where((truth > 0) & (exposure(node, samples) > 0), 0.0, truth)


def exposure(node: Node, samples: Samples) -> Floats:
    """Positive at the steps where the formula reads a NaN.

    `and`, `or` and `implies` read from the left and stop once decided, so a false gate hides the
    clause behind it.
    """
    match node:
        case Connective(operator, operands):
            exposed = exposure(operands[-1], samples)
            for gate in reversed(operands[:-1]):
                if exposed.max() > 0:
                    decided = truths(gate, samples) == (-np.inf if operator == "and" else np.inf)
                    exposed = np.where(decided, 0.0, exposed)
                exposed = np.maximum(exposed, exposure(gate, samples))
            return exposed
        case Temporal(operator, operands, bounds):
            first, last = bounds.steps(samples.period_s) if bounds else (0, samples.length)
            order = -1 if operator in _MIRROR else 1
            *left, right = [exposure(operand, samples)[::order] for operand in operands]
            exposed = windows.eventually(right, first, last)
            if left and last:
                exposed = np.maximum(exposed, windows.eventually(left[0], 0, last - 1))
            return exposed[::order]
    return np.where(truths(node, samples) == 0, 1.0, 0.0)


def _evaluate(
    node: Node, samples: Samples, atom: Callable[[Node, Samples], Floats], unknown: float
) -> Floats:
    match node:
        case Connective("not", (operand,)):
            return -_evaluate(operand, samples, atom, -unknown)
        case Connective(operator, operands):
            parts = (_evaluate(operand, samples, atom, unknown) for operand in operands)
            return reduce(np.minimum if operator == "and" else np.maximum, parts)
        case Temporal(operator, operands, bounds):
            steps = bounds.steps(samples.period_s) if bounds else (0, samples.length)
            order = -1 if operator in _MIRROR else 1
            traces = [_evaluate(operand, samples, atom, unknown)[::order] for operand in operands]
            return _FUTURE[_MIRROR.get(operator, operator)](*traces, *steps)[::order]
    values = atom(node, samples)
    return np.where(np.isnan(values), unknown, values)


def _margin(node: Node, samples: Samples) -> Floats:
    if isinstance(node, Signal) and node.name in samples.booleans:
        return _truth(node, samples)
    if not isinstance(node, Comparison):
        return _value(node, samples)
    left, right = (_value(operand, samples) for operand in node.operands)
    excess = left - right
    if node.operator in ("==", "!="):
        excess = np.abs(excess)
    return -excess if node.operator in ("<", "<=", "==") else excess


def _truth(node: Node, samples: Samples) -> Floats:
    if not isinstance(node, Comparison):
        node = Comparison(">", (node, Number(0.0)))
    left, right = (_value(operand, samples) for operand in node.operands)
    known = np.where(_COMPARE[node.operator](left, right), np.inf, -np.inf)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, known)


def _value(node: Node, samples: Samples) -> Floats:
    if isinstance(node, Number):
        return np.full(samples.length, node.value)
    if isinstance(node, Signal):
        return samples.of(node)
    assert isinstance(node, Arithmetic), "the parser lets only numbers into arithmetic"
    result: Floats = _ARITHMETIC[node.operator](*[_value(part, samples) for part in node.operands])
    return result
