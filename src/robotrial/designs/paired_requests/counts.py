"""One policy's trials on one fixture, and the shares of them that attained each goal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from robotrial.analysis.pool import Row, grouped
from robotrial.designs.paired_requests.keys import CONTROLS, REQUESTS, Donor

REQUESTED = "requested"
"""Stands for both requests where conditions are listed."""
DONOR_KINDS = ("same_text", "names_target", "names_present", "names_nothing")
"""A donor is of the first kind that fits. The first two overlap with the fixture's own requests."""


@dataclass(frozen=True)
class Counts:
    """Trials by what they attained. Under a control, A stands for the target, and B the other."""

    target_only: int
    other_only: int
    both: int
    neither: int

    @property
    def trials(self) -> int:
        return self.target_only + self.other_only + self.both + self.neither

    @property
    def target(self) -> float:
        return (self.target_only + self.both) / self.trials

    @property
    def other(self) -> float:
        return (self.other_only + self.both) / self.trials

    @property
    def either(self) -> float:
        """The mean of the two goals' rates."""
        return (self.target_only + self.other_only + 2 * self.both) / (2 * self.trials)


@dataclass(frozen=True)
class Fixture:
    """All four conditions, with every seed."""

    rows: Sequence[Row]

    @property
    def complete(self) -> bool:
        return all(row.marks for row in self.rows)

    @property
    def donors(self) -> list[Donor]:
        return [donor for row in self.rows if (donor := Donor.of(row.trial))]

    def under(self, condition: str) -> list[Row]:
        wanted = REQUESTS if condition == REQUESTED else (condition,)
        return [row for row in self.rows if row.trial.condition in wanted]


CONDITIONS = (REQUESTED, *CONTROLS)


def fixtures_of(rows: Iterable[Row]) -> list[Fixture]:
    parts = grouped((row for row in rows if row.rivals), lambda row: (row.task, row.scene))
    return [Fixture(part) for part in parts.values()]


def counts(rows: Iterable[Row], horizon: int, retained: bool = False) -> Counts:
    """With `retained`, a goal counts only if it was also seen to hold through retention."""
    found: Counter[tuple[bool, bool]] = Counter()
    for row in rows:
        a, b = row.attained
        result = row.counted.result if row.counted else None
        late = result is not None and (result.steps or 0) > horizon
        if late or (retained and not row.retained):
            a = b = False
        found[(b, a) if row.trial.condition == REQUESTS[1] else (a, b)] += 1
    return Counts(found[True, False], found[False, True], found[True, True], found[False, False])


def donor_audit(rows: Iterable[Row]) -> dict[str, int]:
    """How many fixtures got each kind of shuffled request. All policies share them."""
    donors = {(row.task, row.scene, Donor.of(row.trial)) for row in rows}
    kinds = Counter(_kind(donor) for _, _, donor in donors if donor)
    return {kind: kinds[kind] for kind in DONOR_KINDS}


def _kind(donor: Donor) -> str:
    return next((kind for kind in DONOR_KINDS[:-1] if getattr(donor, kind)), DONOR_KINDS[-1])
