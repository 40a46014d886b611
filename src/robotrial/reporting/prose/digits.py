"""Numbers in a measure's own units."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from robotrial.reporting.prose import phrases
from robotrial.statistics import Estimate


@dataclass(frozen=True)
class Digits:
    """Spells the numbers of one table or sentence to one number of decimals."""

    decimals: int

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> "Digits":
        ends = (abs(end or 0) for each in estimates for end in (each.value, *each.interval))
        largest = max(filter(math.isfinite, ends), default=0) or 1
        return cls(max(0, 3 - math.floor(math.log10(largest * 2))))

    def amount(self, value: float, sign: str = "") -> str:
        rounded = round(value, self.decimals) + 0.0
        return f"{rounded:{sign if rounded else ''},.{self.decimals}f}".replace("-", "−")

    def signed(self, value: float) -> str:
        return self.amount(value, "+") if math.isfinite(value) else phrases.NOTHING

    def cautious(self, estimate: Estimate) -> str:
        other = estimate.cautious.value if estimate.cautious else None
        return "" if other is None else f"{self.amount(other)} {phrases.AS_FAILURES}"
