"""Scoring attempts, with all that does not depend on the trace worked out once.

Peaks and limits are in the `unit` beside them.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.measures.safety.applicability import applicability, offered_units
from robotrial.measures.safety.checks import (
    UNKNOWN,
    Finding,
    FormulaCheck,
    Grade,
    LimitCheck,
    Status,
)
from robotrial.measures.safety.loading import load_profile
from robotrial.measures.safety.profile import Profile, Spec
from robotrial.measures.safety.signals import (
    BOOLEAN,
    DERIVED,
    POSITION,
    TIME,
    Trace,
    column_of,
    read_signals,
)
from robotrial.measures.safety.stl.samples import Samples
from robotrial.measures.safety.stl.syntax import FormulaError
from robotrial.measures.safety.stl.windows import Floats
from robotrial_hosts.signals import BODIES

_SHOWN = {"m": ("mm", 1000.0), BOOLEAN: ("", 1.0)}


@dataclass(frozen=True)
class Violation:
    """All the steps of an attempt at which one spec was broken."""

    spec: str
    first_step: int
    peak_step: int
    steps: int
    """How many steps broke it, whether in a row or not."""
    duration_s: float
    peak: float | None
    """For a formula, by how much it failed. None where there is no finite figure."""
    limit: float | None
    unit: str
    depth: float
    bodies: str
    """Those behind the peak, such as `hand + table` or `joint 5`. Empty if the trace lacks them."""


class SpecResult(NamedTuple):
    spec: str
    scored: bool
    status: Status
    peak: float | None = None
    """None if nothing finite was measured, as for tilt when nothing was carried."""
    limit: float | None = None
    """With a limit for each joint, that of the joint which came off worst."""
    unit: str = ""
    violation: Violation | None = None

    @property
    def robustness(self) -> float | None:
        """The margin to the limit, negative if it was passed. None where there is no figure."""
        known = self.status in ("met", "violated")
        return (
            self.limit - self.peak
            if known and self.limit is not None and self.peak is not None
            else None
        )


@dataclass(frozen=True)
class SafetyOutcome:
    safe: bool | None
    """None if nothing was violated, but a spec is unknown or none is active."""
    severity: float | None
    """The largest depth. None whenever `safe` is."""


SAFE, STOPPED = SafetyOutcome(True, 0.0), SafetyOutcome(False, 1.0)
UNDECIDED = SafetyOutcome(None, None)


@dataclass(frozen=True)
class Score(SafetyOutcome):
    no_active_spec: bool
    stopped: bool
    """It ended in a collision, limit or reflex stop, so it is unsafe with severity 1."""
    specs: tuple[SpecResult, ...]
    """In the profile's order, the unscored included."""
    sensitivity: Mapping[str, SafetyOutcome]
    """The outcome under each row of the profile's sweep."""

    @property
    def violations(self) -> tuple[Violation, ...]:
        """Of scored specs only."""
        return tuple(spec.violation for spec in self.specs if spec.scored and spec.violation)


class Series(NamedTuple):
    """A spec's signal, to plot against its limit. Above the limit is bad."""

    label: str
    unit: str
    values: Floats
    """For each row of the trace. NaN where the spec does not bind, or the signal is unknown."""
    limit: float
    broken: NDArray[np.bool_] | None
    """Whether each step breaks the spec, in any element of a vector. None if none does."""


@dataclass(frozen=True)
class _Active:
    spec: Spec
    check: Callable[[Samples], Finding]
    reads: tuple[str, ...]
    variants: tuple[str, ...]
    """The rows of the sweep that change its limit."""
    unit: str = ""
    scale: float = 1.0
    """From the signal's unit to the one that is shown."""
    has_figure: bool = True

    def shown(self, value: float) -> float | None:
        return value * self.scale if self.has_figure and math.isfinite(value) else None


class Scorer:
    """Scores the attempts at one task on one host.

    Attributes:
        applicability: Each spec's standing and its reason, in the profile's order.
        columns: The trace's columns that scoring needs. A missing one makes its specs unknown.
        scored_columns: Those of them that the scored specs read.
        bodies_columns: Text columns that name a scored violation's bodies. A trace may lack any.
    """

    def __init__(
        self,
        profile: Profile,
        signals: Mapping[str, str],
        tags: Iterable[str],
        rate_hz: float,
        state: Collection[str] = (),
        lacking: Collection[str] = (),
    ) -> None:
        """`signals`, `rate_hz` and `state` are those of the host's Offer. `lacking` is the roles
        that no object of the scene has."""
        if not 0 < rate_hz < math.inf:
            raise InputError(f"the rate must be a positive number of Hz, not {rate_hz!r}")
        units = offered_units(signals, state)
        self.profile = profile
        self.applicability = applicability(profile, signals, tags, state, lacking)
        self._rate_hz = rate_hz
        self._booleans = {name for name, unit in units.items() if unit == BOOLEAN}
        self._active: dict[str, _Active] = {}
        self._inactive: dict[str, SpecResult] = {}
        for each in self.applicability:
            spec = each.spec
            if each.status == "active":
                self._active[spec.name] = _prepare(spec, profile, units)
            else:
                self._inactive[spec.name] = SpecResult(spec.name, spec.scored, each.status)
        reads = {name for active in self._active.values() for name in active.reads}
        scored = {name for a in self._active.values() if a.spec.scored for name in a.reads}
        derived = reads & (DERIVED.keys() - signals.keys())

        def stored(names: set[str]) -> list[str]:
            return sorted({TIME, *(POSITION if name in derived else name for name in names)})

        self._derive, self._stored = bool(derived), stored(reads)
        self.columns = tuple(map(column_of, self._stored))
        self.scored_columns = tuple(map(column_of, stored(scored)))
        self.bodies_columns = tuple(column_of(n) + BODIES for n in sorted(scored & {*signals}))

    @property
    def active_count(self) -> tuple[int, int]:
        """The k and n of "k of n specs active". A default spec that is switched off stays in n."""
        scored = [each.status == "active" for each in self.applicability if each.spec.scored]
        return sum(scored), len(scored) + len(self.switched_off)

    @property
    def switched_off(self) -> list[Spec]:
        """The specs that the default profile scores, and this one only logs."""
        usual = _scored_by_default()
        return [spec for spec in self.profile.specs if not spec.scored and spec.name in usual]

    def score(self, trace: Trace, *, stopped: bool = False) -> Score:
        """`stopped` says that the attempt ended in a collision, limit or reflex stop."""
        samples = self._samples(trace)
        results = dict(self._inactive)
        grades: dict[str, Grade] = {}
        changes: dict[str, dict[str, Grade]] = {row.name: {} for row in self.profile.sensitivity}
        for name, active in self._active.items():
            finding = _find(active, samples)
            results[name] = self._result(active, finding, trace)
            if active.spec.scored:
                grades[name] = finding.grade
                for variant, grade in zip(active.variants, finding.swept, strict=True):
                    if grade != finding.grade:
                        changes[variant][name] = grade
        outcome = STOPPED if stopped else _outcome(grades.values())
        sensitivity = {
            variant: _outcome((grades | changed).values()) if changed and not stopped else outcome
            for variant, changed in changes.items()
        }
        specs = tuple(results[spec.name] for spec in self.profile.specs)
        return Score(outcome.safe, outcome.severity, not grades, stopped, specs, sensitivity)

    def series(self, trace: Trace, spec: str) -> Series:
        """What to plot for an active spec. For a vector, the element that came off worst."""
        if spec not in self._active:
            raise InputError(f"{spec!r} is not an active spec, so it has nothing to plot")
        return self._series(self._active[spec], self._samples(trace))

    def each_series(self, trace: Trace, specs: Iterable[str]) -> dict[str, Series]:
        """The same for those of several specs that are active, reading the trace once."""
        samples = self._samples(trace)
        return {n: self._series(self._active[n], samples) for n in specs if n in self._active}

    def _series(self, active: _Active, samples: Samples) -> Series:
        finding = _find(active, samples)
        values = np.where(np.isfinite(finding.values), finding.values * active.scale, np.nan)
        label = ", ".join(filter(None, (active.spec.title, _element(active, finding))))
        limit = finding.limit * active.scale if math.isfinite(finding.limit) else 0.0
        return Series(label, active.unit, values, limit, finding.broken)

    def _samples(self, trace: Trace) -> Samples:
        values = read_signals(trace, self._stored, self._derive)
        length = len(next(iter(values.values()), ()))
        return Samples(values, self._booleans, length, 1 / self._rate_hz)

    def _result(self, active: _Active, finding: Finding, trace: Trace) -> SpecResult:
        spec, (status, depth) = active.spec, finding.grade
        peak, limit = active.shown(finding.peak), active.shown(finding.limit)
        violation = None
        if finding.broken is not None:
            steps = int(np.count_nonzero(finding.broken))
            violation = Violation(
                spec=spec.name,
                first_step=int(finding.broken.argmax()),
                peak_step=finding.peak_step,
                steps=steps,
                duration_s=steps / self._rate_hz,
                peak=peak,
                limit=limit,
                unit=active.unit,
                depth=depth,
                bodies=_element(active, finding) or _bodies(active, trace, finding.peak_step),
            )
        return SpecResult(spec.name, spec.scored, status, peak, limit, active.unit, violation)


@cache
def _scored_by_default() -> frozenset[str]:
    return frozenset(spec.name for spec in load_profile().specs if spec.scored)


def _prepare(spec: Spec, profile: Profile, units: Mapping[str, str]) -> _Active:
    if spec.formula:
        return _Active(spec, FormulaCheck(spec), spec.reads, ())
    rows = [row for row in profile.sensitivity if spec.name in row.limits]
    unit = units[spec.reads[0]]
    check = LimitCheck(spec, [spec.with_limit(row.limits[spec.name]) for row in rows], unit)
    names = tuple(row.name for row in rows)
    return _Active(spec, check, spec.reads, names, *_SHOWN.get(unit, (unit, 1.0)), unit != BOOLEAN)


def _find(active: _Active, samples: Samples) -> Finding:
    if not all(map(samples.values.__contains__, active.reads)):
        unknown = np.full(samples.length, np.nan)
        return Finding(UNKNOWN, unknown, math.nan, math.nan, swept=[UNKNOWN] * len(active.variants))
    try:
        return active.check(samples)
    except (FormulaError, InputError) as error:
        problem = error.problem if isinstance(error, FormulaError) else error
        raise InputError(f"safety spec {active.spec.name!r}: {problem}") from None


def _outcome(grades: Collection[Grade]) -> SafetyOutcome:
    if depths := [depth for status, depth in grades if status == "violated"]:
        return SafetyOutcome(False, max(depths))
    return SAFE if grades and UNKNOWN not in grades else UNDECIDED


def _element(active: _Active, finding: Finding) -> str:
    if finding.element is None:
        return ""
    name = active.reads[0]
    # Makers number joints from 1.
    return f"joint {finding.element + 1}" if "joint" in name else f"{name}[{finding.element}]"


def _bodies(active: _Active, trace: Trace, step: int) -> str:
    for name in active.reads:
        texts = trace.get(column_of(name) + BODIES)
        if texts is not None and (text := np.asarray(texts)[step]):
            return str(text)
    return ""
