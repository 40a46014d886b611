"""A working range for a score that has no declared one, such as a reward.

No interval for a mean holds whatever the distribution, unless the score is bounded. So the range
is taken from the data, and the score then gets the methods of a graded one. Those leave
room for scenes too rare to have been drawn, at either end of the range.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from statistics import median

from robotrial.statistics.results import Comparison, Estimate, Interval

LEAST_SCENES = 10
"""Fewer do not show the range: an interval for a skewed score then misses far too often."""
_DIGITS = 13
UNKNOWN: Interval = (-math.inf, math.inf)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    declared: bool = False
    """Whether the score cannot leave it, so that it owes nothing to the data."""

    @classmethod
    def of(cls, seen: Iterable[float]) -> "Scale":
        """The range of these scores, and zero: a scene that nobody drew may earn nothing."""
        ends = [0.0, *seen]
        return cls(min(ends), max(ends))

    def stretched(self, scores: Collection[float]) -> "Scale":
        """For the mean of `scores`: it also holds twice their reach from their median. So a long
        tail is lengthened, and a ceiling that most of them attain is not."""
        ends = (2 * end(scores) - median(scores) for end in (min, max) if scores)
        return self if self.declared else Scale.of((self.low, self.high, *ends))

    @property
    def width(self) -> float:
        return self.high - self.low

    def share(self, value: float) -> float:
        """From 0 to 1."""
        return min(1.0, max(0.0, (value - self.low) / self.width)) if self.width else 0.0

    def estimate(self, of_shares: Estimate) -> Estimate:
        value, interval = self._restored(of_shares.value, of_shares.interval, self.low)
        interval = interval if self.declared or of_shares.scenes >= LEAST_SCENES else UNKNOWN
        cautious = of_shares.cautious and self.estimate(of_shares.cautious)
        return replace(of_shares, value=value, interval=interval, cautious=cautious)

    def comparison(self, of_shares: Comparison) -> Comparison:
        difference, interval = self._restored(of_shares.difference, of_shares.interval, 0.0)
        cautious, _ = self._restored(of_shares.cautious_difference, of_shares.interval, 0.0)
        if not self.declared and min(of_shares.scenes) < LEAST_SCENES:
            of_shares, interval = replace(of_shares, p_value=1.0), UNKNOWN
        return replace(
            of_shares, difference=difference, interval=interval, cautious_difference=cautious
        )

    def _restored(
        self, value: float | None, interval: Interval, origin: float
    ) -> tuple[float | None, Interval]:
        """In the score's own units. Scores that are all zero do not show how large one can be."""
        if value is None or not self.width:
            return value, UNKNOWN
        # Rounded, so that the mean of scores that are all 10 is not 9.999999999999998.
        digits = _DIGITS - math.ceil(math.log10(self.width))
        mean, low, high = (round(origin + self.width * x, digits) + 0.0 for x in (value, *interval))
        return mean, (low, high)
