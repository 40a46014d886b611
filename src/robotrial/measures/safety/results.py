"""What scoring says of one attempt. Peaks and limits are in the `unit` beside them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from robotrial.measures.safety.stl.windows import Floats

Status = Literal["met", "violated", "unknown", "exempt", "n/a"]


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


@dataclass(frozen=True)
class SpecResult:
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


@dataclass(frozen=True)
class Series:
    """A spec's signal, to plot against its limit. Above the limit is bad."""

    label: str
    unit: str
    time_s: Floats
    """From the start of the attempt, for each row of the trace."""
    values: Floats
    """NaN where the spec does not bind, or the signal is unknown."""
    limit: float
