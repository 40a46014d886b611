"""Where every planned trial went: counted, void, unscored or pending."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from robotrial.analysis.inference import Variable
from robotrial.analysis.pool import Pool, Row, attempts_of
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import FAILURES, End

CRASH = "a crash or unusable actions"
NO_MODE = "not recorded"
OTHER_GOAL = "attained the other goal"
OTHER_MODES = "all other modes"
_MOST_MODES = 15
_FAULTS = {
    End.POLICY_FAULT: CRASH,
    End.NUMERICAL: "physics diverged",
    End.SAFETY_STOP: "safety stop",
}


@dataclass(frozen=True)
class Tally:
    """Planned trials are scored, unscored or pending. The rest count attempts."""

    planned: int
    scored: int
    unscored: int
    pending: int
    spared: int
    """Those of the pending that an early stop made needless."""
    attempts: int
    void: int
    controls: int
    """Those of the scored that asked for no goal, and so are in no success rate."""

    @property
    def repeated(self) -> int:
        """Attempts at a trial that another run had already counted."""
        return self.attempts - self.void - self.scored - self.unscored


@dataclass(frozen=True)
class Voids:
    """The void attempts of one cause."""

    count: int
    held_against: int
    """Those that the cautious result counts as failures."""
    unsafe: int | None
    """Those with a safety violation inside. None if safety is not measured."""


def tally(rows: Sequence[Row]) -> Tally:
    statuses = Counter(row.status for row in rows)
    return Tally(
        planned=len(rows),
        scored=statuses["scored"],
        unscored=statuses["unscored"],
        pending=statuses["pending"],
        spared=sum(row.spared for row in rows),
        attempts=sum(len(row.attempts) for row in rows),
        void=sum(attempt.void for _, attempt in attempts_of(rows)),
        controls=sum(row.control for row in rows if row.marks),
    )


def voids(rows: Sequence[Row], unsafe: Callable[[Row, Attempt], bool] | None) -> dict[End, Voids]:
    found = [(row, attempt) for row, attempt in attempts_of(rows) if attempt.void]
    causes = {end: [(row, each) for row, each in found if each.end == end] for end in End}
    return {
        end: Voids(
            count=len(part),
            held_against=sum(void.end == end for row in rows for void in row.charged),
            unsafe=sum(unsafe(*each) for each in part) if unsafe else None,
        )
        for end, part in causes.items()
        if part
    }


def failure_modes(pool: Pool) -> dict[str, Variable]:
    """A variable for each mode, the commonest first. A table can hold free text, so the rarest of
    very many are taken together."""
    mode = partial(failure_mode, pool.fault_modes)
    counts = Counter(filter(None, map(mode, pool.rows)))
    names = dict.fromkeys(counts, OTHER_MODES) | {m: m for m, _ in counts.most_common(_MOST_MODES)}

    def variable(name: str) -> Variable:
        return Variable(lambda r: None if r.success is None else names.get(mode(r) or "") == name)

    return {
        name: variable(name) for name in dict.fromkeys(names[m] for m, _ in counts.most_common())
    }


def failure_mode(fault_modes: Mapping[str, str], row: Row) -> str | None:
    """None unless the trial is a scored failure."""
    if row.marks is None or row.counted is None or row.success is not False:
        return None
    end = row.counted.end
    if end == End.POLICY_FAULT and row.policy in fault_modes:
        return fault_modes[row.policy]
    if end in FAILURES:
        return _FAULTS[end]
    return row.marks.failure_mode or (OTHER_GOAL if any(row.attained) else NO_MODE)
