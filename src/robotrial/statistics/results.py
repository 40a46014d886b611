"""What an analysis returns. Numbers are plain Python ones, and never NaN."""

from dataclasses import dataclass

Interval = tuple[float, float]

NO_DATA = "no data"


@dataclass(frozen=True)
class Estimate:
    """A rate, a graded mean or a ratio.

    Attributes:
        value: None if nothing was scored; the interval is then all of [0, 1].
        method: The interval's name, as it reads in "a 95% ... interval".
        successes: Rollouts with a 1, or None for a graded outcome.
        warning: A sentence to show beside the figure, if it needs one.
        unit: What `scenes` counts: scenes, or participants.
        selected_among: How many figures it was picked out from, if its interval allows for that.
        cautious: The same with voids as failures, where that is another figure.
    """

    value: float | None
    interval: Interval
    method: str
    scenes: int
    rollouts: int
    successes: int | None
    warning: str | None = None
    unit: str = "scene"
    selected_among: int | None = None
    cautious: "Estimate | None" = None


@dataclass(frozen=True)
class Comparison:
    """The difference a - b. Neither the interval nor the p-value is adjusted for multiplicity.

    Attributes:
        difference: None if there is nothing to compare; the interval is then [-1, 1], and p is 1.
        method: The interval's name, as it reads in "a 95% ... interval".
        test: The test's name, as it reads in "the ... test".
        pairs: Scenes that both policies have, under a condition that both met. Zero if unpaired.
        scenes: How many of a's and of b's were used, and likewise `rollouts`.
        missing_a: Scenes of b that were left out because a lacks them (if unpaired, because a
            lacks their task or condition), and likewise `missing_b`.
        wins: Pairs in which a did better, and `losses` those in which b did.
        warning: A sentence to show beside the figure, if it needs one.
        unit: What `pairs`, `scenes`, `wins` and `losses` count: scenes, or participants.
        stratified_by: "task" or "condition", if the policies met those in unlike proportions and
            so are compared within each.
        alpha_share: The share of alpha that `p_value` must reach: less at an unplanned look.
        added_later: Whether it is less because one policy was added in sight of others' results.
        cautious_difference: With the leader's voids as failures, where that changes anything. The
            interval and `p_value` then hold for both.
    """

    difference: float | None
    interval: Interval
    p_value: float
    method: str
    test: str
    paired: bool
    pairs: int
    scenes: tuple[int, int]
    rollouts: tuple[int, int]
    missing_a: int
    missing_b: int
    wins: int = 0
    losses: int = 0
    warning: str | None = None
    unit: str = "scene"
    stratified_by: str | None = None
    alpha_share: float = 1.0
    added_later: bool = False
    cautious_difference: float | None = None

    @property
    def charged_p(self) -> float:
        """The p-value to set against the whole of alpha."""
        return min(1.0, self.p_value / self.alpha_share)


def width(interval: Interval) -> float:
    return interval[1] - interval[0]


def hull(first: Interval, second: Interval) -> Interval:
    return min(first[0], second[0]), max(first[1], second[1])
