"""Whether a success lasted through the held steps that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass

from robotrial.analysis.inference import SUCCESS, Inference, achievement
from robotrial.analysis.pool import Row
from robotrial.statistics import Estimate


def _retained_success(row: Row) -> bool | None:
    success = row.success if row.retention else None
    return None if success is None else success and row.retained is True


RETAINED = achievement(_retained_success)
"""A success that was seen to last. Leaving the unseen out would drop successes alone."""


@dataclass(frozen=True)
class Retention:
    success: Estimate
    retained: Estimate
    """As a share of the same trials as `success`."""
    among_successes: Estimate
    """Of those whose retention is known."""
    unknown: int


def retention(rows: Sequence[Row], inference: Inference) -> Retention | None:
    """None unless the plan asked for it."""
    rows = [row for row in rows if row.retention and not row.control]
    if not rows:
        return None
    known = [row for row in rows if not row.success or row.retained is not None]
    return Retention(
        success=inference.estimate(rows, SUCCESS),
        retained=inference.estimate(rows, RETAINED),
        among_successes=inference.ratio(known, RETAINED, SUCCESS),
        unknown=len(rows) - len(known),
    )
