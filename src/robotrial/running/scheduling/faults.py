"""The limits on trying again, and what is said of a fault. An operator decides for themselves, so
the limits hold only without one, and each invocation counts afresh."""

from collections import Counter
from collections.abc import Hashable, Sequence

from robotrial.running.scheduling.backlog import Where
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End

MOST_VOIDS = 3
"""Of one trial, with the faults that came before an attempt could begin."""
MOST_RIG_FAULTS = 6
"""In a row, after which a worker gets no more trials."""


class Tries:
    def __init__(self, attended: bool) -> None:
        self._attended, self._used = attended, Counter[Hashable]()

    def use(self, of: Hashable) -> None:
        self._used[of] += not self._attended

    def are_left(self, of: Hashable) -> bool:
        return self._used[of] < MOST_VOIDS


def is_broken(faults: Sequence[Where | None]) -> bool:
    """Of faults in a row. Those of a single scene may be its own, and must not hold up the rest."""
    return len(faults) >= MOST_RIG_FAULTS and (None in faults or len(set(faults)) > 1)


def of_the_rig(problem: str) -> str:
    return f"The rig has a fault: {problem}"


def remark(attempt: Attempt, policy: str | None) -> str | None:
    """What is worth saying of how it ended. `policy` is None if blinded."""
    assert attempt.result
    detail = f" ({policy}: {attempt.result.detail})" if policy else ""
    return {
        End.OUTAGE: f"Attempt {attempt.code} is void: a server outage{detail}.",
        End.POLICY_FAULT: f"Attempt {attempt.code} fails by a fault of the policy{detail}.",
        End.RIG_FAULT: of_the_rig(attempt.result.detail),
    }.get(attempt.end)
