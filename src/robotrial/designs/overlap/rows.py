"""Which row is executed next, and when the policy is asked. No clock is read here.

The rules are those of LeRobot's `ChunkRuntime` for aligned chunks. Rows are dropped by how many
were executed since the observation, and not by the time that has passed. So a chunk of velocities
or changes of pose loses exactly the steps for which the chunk before it stood in.
"""

from collections import deque
from typing import NamedTuple

from robotrial.designs.overlap.keys import whole_steps

REFILL_S = 0.5
"""A query is sent when the rows that are left last no longer than this."""
_REMEMBERED = 100


class Row(NamedTuple):
    query: int
    """From 0, in the order that they were sent."""
    place: int
    """In its chunk."""


class Rows:
    """At each step: give a reply that has come to `receive`, `send` if that is `due`, and `pop`.

    With `overlap` the policy is asked once `rows` rows have been executed since it last was, or
    sooner if they would run out. Without it, the first `rows` are executed and then it is asked.
    """

    def __init__(self, rows: int, rate_hz: float, overlap: bool) -> None:
        self.queries = 0
        self.in_flight = False
        self._rows, self._period_s, self._overlap = rows, 1 / rate_hz, overlap
        self._left: deque[Row] = deque()
        self._since = 0
        """Rows executed since the latest query."""
        self._stale = False
        self._latencies_s: deque[float] = deque(maxlen=_REMEMBERED)
        self._replies = 0

    def __len__(self) -> int:
        return len(self._left)

    @property
    def delay(self) -> int:
        """How many steps a query that is sent now is expected to overlap."""
        return whole_steps(self._expected_s, 1 / self._period_s) if self._left else 0

    @property
    def _expected_s(self) -> float:
        """The longest latency of late."""
        return max(self._latencies_s, default=0.0)

    @property
    def due(self) -> bool:
        if self.in_flight or not self._left:
            return not self.in_flight
        refill_s = max(REFILL_S, self._expected_s + self._period_s)
        low = len(self._left) * self._period_s <= refill_s + 1e-9
        return self._overlap and self._since > 0 and (low or self._since >= self._rows)

    def send(self) -> None:
        self.queries += 1
        self.in_flight, self._since, self._stale = True, 0, False

    def receive(self, length: int, latency_s: float) -> bool:
        """Whether the reply's rows take the place of those that are left."""
        self.in_flight = False
        if self._stale:
            return False
        self._replies += 1
        if self._replies == 2:
            self._latencies_s.clear()  # The first may have been a cold start.
        self._latencies_s.append(latency_s)
        places = range(self._since, length if self._overlap else min(length, self._rows))
        if places:
            self._left = deque(Row(self.queries - 1, place) for place in places)
        return bool(places)

    def pop(self) -> Row | None:
        """None if the robot must hold. A reply to what it saw while moving is then of no use."""
        if not self._left:
            self._stale = self._since > 0
            return None
        self._since += 1
        return self._left.popleft()
