"""The signals that a formula reads, checked and turned into floats."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.measures.safety.stl.syntax import FormulaError, Node, Signal, walk
from robotrial.measures.safety.stl.windows import Floats


@dataclass(frozen=True)
class Samples:
    values: Mapping[str, Floats]
    """A row for each step. NaN is unknown."""
    booleans: Collection[str]
    """The signals whose 0 and 1 stand for false and true."""
    length: int
    period_s: float | None

    def of(self, signal: Signal) -> Floats:
        values, name = self.values[signal.name], signal.name
        if signal.index is None and values.ndim == 1:
            return values
        if values.ndim == 1:
            raise FormulaError(signal.column, f"{name!r} is not a vector; leave out the index")
        width = values.shape[1]
        if signal.index is None or signal.index >= width:
            choices = f"choose from {name}[0] to {name}[{width - 1}]"
            raise FormulaError(signal.column, f"{name!r} has {width} values a step; {choices}")
        return values[:, signal.index]


def gather(formula: Node, signals: Mapping[str, ArrayLike], period_s: float | None) -> Samples:
    """The signals that the formula names. The others are not looked at."""
    if period_s is not None and not (isinstance(period_s, Real) and 0 < period_s < math.inf):
        raise InputError(f"period_s must be a positive number of seconds, not {period_s!r}")
    # A data frame is welcome, though it is no Mapping.
    if not hasattr(signals, "keys"):
        raise InputError("signals must map each name to its values, as in {'x': [0.1, 0.2]}")
    values, booleans = {}, set()
    for node in walk(formula):
        if isinstance(node, Signal) and node.name not in values:
            if node.name not in signals:
                raise _unknown(node, [str(name) for name in signals])
            values[node.name], boolean = as_floats(node.name, signals[node.name])
            if boolean:
                booleans.add(node.name)
    if not values:
        raise InputError("the formula names no signal")
    length = common_length(values)
    if length == 0:
        raise InputError(f"signal {next(iter(values))!r} is empty; give at least one step")
    return Samples(values, booleans, length, None if period_s is None else float(period_s))


def common_length(values: Mapping[str, Floats]) -> int:
    lengths = {len(array): name for name, array in values.items()}
    if len(lengths) > 1:
        listed = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise InputError(f"signals must have equally many steps, but {listed}")
    return next(iter(lengths), 0)


def as_floats(name: str, given: ArrayLike) -> tuple[Floats, bool]:
    """A signal's values, with None, NA and masked values as NaN, and whether it is Boolean."""
    if type(given) is np.ndarray and given.dtype.kind == "f" and given.ndim == 1:
        return given.astype(np.float64, copy=False), False
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"signal {name!r} has rows of unequal length") from None
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(f"signal {name!r} must be a sequence with a value or vector for each step")
    boolean, numeric = array.dtype.kind == "b", array.dtype.kind in "biuf"
    if array.dtype.kind == "O":
        # pandas' NA is told by its name, since importing pandas is slow.
        absent = [type(item).__name__ == "NAType" for item in array.flat]
        array = np.where(np.array(absent, bool).reshape(array.shape), np.array(None), array)
        known = [item for item in array.flat if item is not None]
        numeric = all(isinstance(item, Real | np.bool_) for item in known)
        boolean = numeric and all(isinstance(x, bool | np.bool_) or x != x for x in known)
    if not numeric:
        raise InputError(f"signal {name!r} must hold numbers or Booleans only")
    values = array.astype(np.float64, copy=False)
    if isinstance(given, np.ma.MaskedArray):
        values = np.where(given.mask, np.nan, values)
    return values, boolean


def _unknown(signal: Signal, names: list[str]) -> FormulaError:
    try:
        near = pick(signal.name, names, "signal")
    except InputError as error:
        return FormulaError(signal.column, str(error))
    return FormulaError(signal.column, f"unknown signal {signal.name!r}; did you mean {near!r}?")
