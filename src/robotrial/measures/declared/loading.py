"""Finding and checking a declared measure.

A stored plan may be a stranger's, so it never has a module imported by name. Its measure is used
only if a package here offers it as an entry point, or if this process has imported it already.
"""

import math
import os
import re
import sys
from collections.abc import Collection
from numbers import Real
from typing import get_args

from robotrial.core.errors import InputError
from robotrial.core.measure import Measure, Scale
from robotrial.core.registry import MEASURES
from robotrial.measures.declared.keys import DeclaredAnalysis
from robotrial.study.plan import PlanSettings

_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_ENDINGS = ("_low", "_high", "_trials", "_ci")
_WIDEST = 1e7
"""A value is analysed as a share of its bounds, so wider ones would round a small mean to 0."""
LARGEST = 1e100
"""Beyond this, sums of squares overflow."""


def load(reference: str, taken: Collection[str]) -> Measure:
    """Imports it, so `reference` must be the user's own word. `taken` has the names in use."""
    cls = MEASURES.load(reference, Measure)
    try:
        measure: Measure = cls()
    except Exception as error:
        raise InputError(f"cannot build {reference}: {type(error).__name__}: {error}") from error
    if problem := _problem(measure, taken):
        raise InputError(f"the measure {reference} {problem}")
    return measure


def load_stored(reference: str, taken: Collection[str]) -> Measure:
    """For a reference in a stored plan."""
    module, _, name = reference.partition(":")
    if not name and reference not in MEASURES.names():
        raise InputError("no package here offers it; install its package and report again")
    imported = name in getattr(sys.modules.get(module), "__dict__", ())
    if name and not imported and not MEASURES.plugin(reference):
        raise InputError(
            "a report runs no code that a stored plan names; if you trust it, report again with "
            f"--measure {reference}, or import it first in Python"
        )
    return load(reference, taken)


def declared(plan: PlanSettings) -> tuple[str, ...]:
    return DeclaredAnalysis.of(plan.analysis).measures


def permit(reference: str, plan: PlanSettings) -> None:
    """Imports a stored plan's measure, which the user has named again."""
    if reference not in declared(plan):
        known = ", ".join(declared(plan)) or "none"
        raise InputError(f"the run does not declare the measure {reference}; it has {known}")
    sys.path.append(os.getcwd())
    load(reference, ())


def bounds(measure: Measure) -> tuple[float, float]:
    low, high = measure.bounds if measure.scale == "number" else (0, 1)
    return float(low), float(high)


def _problem(measure: Measure, taken: Collection[str]) -> str:
    name, scale = getattr(measure, "name", None), getattr(measure, "scale", None)
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        return "needs a `name` of at most 40 lower-case letters, digits and underscores"
    if name.endswith(_ENDINGS):
        return f"has the name {name!r}, whose ending is kept for other columns; give it another"
    if name == "basis" or any(name + ending in taken for ending in ("", *_ENDINGS)):
        return f"has the name {name!r}, which is in use; give it another"
    if scale not in get_args(Scale):
        return f"needs a `scale`: one of {', '.join(get_args(Scale))}"
    if scale != "number" and (measure.bounds != Measure.bounds or measure.unit):
        return "has `bounds` or a `unit`, which only the scale 'number' takes"
    ends = measure.bounds if isinstance(measure.bounds, tuple | list) else ()
    usable = all(isinstance(e, Real) and (math.isinf(e) or math.fabs(e) <= LARGEST) for e in ends)
    if not (len(ends) == 2 and usable and ends[0] < ends[1]):
        return "needs `bounds` of two numbers, the lower first; either may be infinite"
    if _WIDEST < ends[1] - ends[0] < math.inf:
        return f"has `bounds` too far apart, over {_WIDEST:,.0f}; use math.inf, or a larger unit"
    if not isinstance(measure.higher_is_better, bool):
        return "needs True or False for `higher_is_better`"
    if not (isinstance(measure.title, str) and isinstance(measure.unit, str)):
        return "needs text for its `title` and `unit`"
    return ""
