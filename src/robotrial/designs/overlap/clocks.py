"""How a query passes the time: on a thread beside a real rig, or in a simulator's steps."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, wait

from robotrial.core.errors import Outage
from robotrial.designs.overlap.keys import whole_steps
from robotrial.protocols.transport.connection import WAKE_S, abandoned

Answer = tuple[object, float]
"""A policy's reply, and the seconds that it really took."""

_LOOK_S = 0.05
"""While a rig waits, this often it looks again and heeds the stop key."""


class Clock(ABC):
    """Of one attempt, with one query in flight."""

    @abstractmethod
    def now_s(self) -> float: ...

    @abstractmethod
    def send(self, ask: Callable[[], Answer]) -> None: ...

    @abstractmethod
    def arrived(self, idle: bool) -> tuple[Answer, float] | None:
        """The answer and its whole latency, once it has come. Raises what the query raised.
        `idle` says that there is nothing to execute meanwhile."""

    def close(self) -> None:  # noqa: B027
        """Gives up a query that is in flight."""


class SimulatedClock(Clock):
    """Inference takes the set latency and no more, however long it really takes."""

    def __init__(self, latency_s: float, rate_hz: float, steps: Callable[[], int]) -> None:
        self._latency_s, self._rate_hz, self._steps = latency_s, rate_hz, steps
        self.due_step = 0

    def now_s(self) -> float:
        return self._steps() / self._rate_hz

    def send(self, ask: Callable[[], Answer]) -> None:
        self._answer = ask()
        # A rollout begins with its first action, as on a real rig.
        if steps := self._steps():
            self.due_step = steps + whole_steps(self._latency_s, self._rate_hz)

    def arrived(self, idle: bool) -> tuple[Answer, float] | None:
        return (self._answer, self._latency_s) if self._steps() >= self.due_step else None


class RealClock(Clock):
    def __init__(self, added_s: float, timeout_s: float) -> None:
        self._added_s, self._timeout_s = added_s, timeout_s
        self._over = threading.Event()
        self._thread: threading.Thread | None = None

    def now_s(self) -> float:
        return time.monotonic()

    def send(self, ask: Callable[[], Answer]) -> None:
        self._sent_s = self.now_s()
        self._reply: Future[tuple[Answer, float]] = Future()
        # A daemon, as nothing can interrupt a Python policy that hangs.
        self._thread = threading.Thread(target=self._ask, args=(ask,), daemon=True)
        self._thread.start()

    def arrived(self, idle: bool) -> tuple[Answer, float] | None:
        if wait([self._reply], _LOOK_S if idle else 0).done:
            return self._reply.result()
        # A server's own deadline has the time to pass first, and says more.
        if self.now_s() - self._sent_s > self._timeout_s + self._added_s + WAKE_S:
            raise Outage(f"no reply had come, and timeout_s is {self._timeout_s:g}")
        return None

    def close(self) -> None:
        self._over.set()
        if self._thread:
            self._thread.join(4 * WAKE_S)

    def _ask(self, ask: Callable[[], Answer]) -> None:
        abandoned.set(self._over.is_set)
        try:
            answer = ask()
            self._over.wait(self._added_s)
            self._reply.set_result((answer, self.now_s() - self._sent_s))
        except BaseException as error:
            self._reply.set_exception(error)
