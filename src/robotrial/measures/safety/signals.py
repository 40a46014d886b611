"""From a stored trace's columns to the signals that specs name, some of them derived."""

from collections.abc import Collection, Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from robotrial.core.errors import InputError
from robotrial.measures.safety.stl.samples import as_floats, common_length
from robotrial.measures.safety.stl.windows import Floats
from robotrial_hosts import signals

Trace = Mapping[str, ArrayLike]
"""Columns by name. Row 0 is the start, and row k the state after action k."""

TIME = "time_s"
STATE = "state."
POSITION = "ee_position_m"
DERIVED = {"ee_speed_m_s": "m/s", "ee_acceleration_m_s2": "m/s²", "ee_jerk_m_s3": "m/s³"}
"""The magnitudes of the first, second and third derivative of POSITION, with their units."""
UNITS = signals.UNITS | signals.SERVO_UNITS | DERIVED
BOOLEAN = "boolean"


@cache
def column_of(name: str) -> str:
    return name if name == TIME or name.startswith(STATE) else f"signal.{name}"


def read_signals(trace: Trace, stored: Collection[str], derive: bool) -> dict[str, Floats]:
    """Those of the `stored` signals that have rows in the trace. The clock starts at 0."""
    columns = {name: column for name in stored if (column := column_of(name)) in trace}
    values = {name: as_floats(column, trace[column])[0] for name, column in columns.items()}
    if common_length(values) == 0:
        return {}
    if TIME in values:
        values[TIME] = values[TIME] - values[TIME][0]
        if derive and POSITION in values:
            values = _motion(values[POSITION], values[TIME]) | values
    return values


def _motion(position_m: Floats, time_s: Floats) -> dict[str, Floats]:
    """Backward divided differences, which are exact for a polynomial on an uneven clock too.

    The nth derivative needs n earlier rows, and is 0 until it has them.
    """
    if position_m.ndim != 2:
        raise InputError(f"signal {POSITION!r} must have a vector for each step")
    derived = {}
    rate = np.ascontiguousarray(position_m.T)
    with np.errstate(all="ignore"):
        for order, name in enumerate(DERIVED, start=1):
            span_s = time_s[order:] - time_s[:-order]
            span_s[span_s <= 0] = np.nan
            rate = (rate[:, 1:] - rate[:, :-1]) * (order / span_s)
            derived[name] = np.zeros(len(time_s))
            np.sqrt(np.add.reduce(rate * rate), out=derived[name][order:])
    return derived
