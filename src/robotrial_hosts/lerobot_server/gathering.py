"""Gathering the queries of several attempts into one batch, on one thread.

A query that comes to its policy's network stops there and serves the next request, which may do the
same. The innermost runs the batch, and each returns with its own row. All the rest of a query, with
its memory, is then just as it is without batching.
"""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass
from typing import Any, Callable, Hashable, Iterable, List, Sequence
from weakref import WeakKeyDictionary

MOST_QUERIES = 32
_MOST_WAIT_S = 0.25

Run = Callable[[Sequence[Any]], List[Any]]


@dataclass(eq=False)
class _Call:
    attempt: object
    kind: Hashable
    item: Any
    done: bool = False
    result: Any = None
    error: Exception | None = None


@dataclass
class _Pace:
    answered_s: float
    gap_s: float = 0.0
    """From its last batch but one to its next query."""


class Gathering:
    """A batch waits for each attempt that is due, going by its last gap, and for no longer than the
    last batch took. A worker that is resetting or done has no attempt, so none waits for it."""

    def __init__(
        self,
        serve_one: Callable[[float], bool],
        beside: Callable[[object], Iterable[object]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`serve_one` handles a request if one comes within so many seconds, and says if one did.
        `beside` gives the attempts under way that share an attempt's model."""
        self._serve_one, self._beside, self._clock = serve_one, beside, clock
        self._calls: list[_Call] = []
        self._paces: WeakKeyDictionary[object, _Pace] = WeakKeyDictionary()
        self._open = False
        self._busy_s = self._wait_s = self._deadline_s = 0.0

    def call(self, attempt: object, kind: Hashable, item: Any, run: Run) -> Any:
        """What `run` makes of the item, among others of its kind. Only its own error is raised."""
        call, pace = _Call(attempt, kind, item), self._pace(attempt)
        pace.gap_s = self._now_s() - pace.answered_s
        if not self._calls:
            self._open, self._deadline_s = True, self._now_s() + self._wait_s
        self._calls.append(call)
        try:
            while self._open and len(self._calls) < MOST_QUERIES and self._serve_next():
                pass
            self._open = False
            if not call.done:
                began_s = self._clock()
                _run([each for each in self._calls if each.kind == kind], run)
                took_s = self._clock() - began_s
                self._busy_s, self._wait_s = self._busy_s + took_s, min(took_s, _MOST_WAIT_S)
        finally:
            self._calls.remove(call)
        pace.answered_s = self._now_s()
        if call.error:
            raise call.error
        return call.result

    def _serve_next(self) -> bool:
        """Requests that have come already are taken even when none is awaited, but not for ever."""
        left_s = self._deadline_s - self._now_s()
        if left_s < -_MOST_WAIT_S:
            return False
        held = {each.attempt for each in self._calls}
        absent = {other for each in held for other in self._beside(each)} - held
        return self._serve_one(max(left_s, 0) if any(map(self._is_due, absent)) else 0)

    def _is_due(self, attempt: object) -> bool:
        pace = self._pace(attempt)
        return self._now_s() - self._wait_s <= pace.answered_s + pace.gap_s <= self._deadline_s

    def _pace(self, attempt: object) -> _Pace:
        return self._paces.setdefault(attempt, _Pace(self._now_s()))

    def _now_s(self) -> float:
        """It stands still during a batch, so an attempt that queued behind one seems no slower."""
        return self._clock() - self._busy_s


def _run(calls: Sequence[_Call], run: Run) -> None:
    """A batch that fails is halved, until a bad query is alone or the rest fit in memory."""
    try:
        for call, result in zip(calls, run([each.item for each in calls])):
            call.done, call.result = True, result
        return
    except Exception as error:
        if len(calls) == 1:
            calls[0].done, calls[0].error = True, error
            return
        print(f"A batch of {len(calls)} is split: {type(error).__name__}: {error}", file=sys.stderr)
    # Outside the handler, whose traceback holds the batch's memory.
    _run(calls[: len(calls) // 2], run)
    _run(calls[len(calls) // 2 :], run)
