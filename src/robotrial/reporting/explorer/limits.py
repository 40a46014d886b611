"""What a part of the report tells the explorer of the limits that it holds attempts to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robotrial.analysis.pool import Row
from robotrial.store.attempts.attempt import Attempt

DEPTH = (
    "Depth is how far a peak passed its limit: from 0 at the limit to 1 at the level that the "
    "profile calls severe, or beyond it. Where it names no such level, every violation has depth 1."
)


class Breach(NamedTuple):
    """A spec that an attempt broke."""

    spec: str
    title: str
    depth: float | None = None
    """None for a spec that is only logged, which has none of what follows."""
    first_step: int = 0
    facts: str = ""


class Signal(NamedTuple):
    spec: str
    label: str
    unit: str
    values: NDArray[np.float64]
    """For each row of the trace. NaN where the limit does not bind."""
    limit: float
    broken: NDArray[np.bool_] | None


class Limits(ABC):
    """A `ReportPart` derives from this too, to have its violations listed and plotted."""

    @abstractmethod
    def breaches(self, attempt: Attempt) -> Iterable[Breach]: ...

    @abstractmethod
    def trace_columns(self, row: Row) -> Sequence[str]:
        """Those that `signals` reads."""

    @abstractmethod
    def signals(
        self, row: Row, attempt: Attempt, trace: Mapping[str, NDArray[Any]]
    ) -> Iterable[Signal]: ...
