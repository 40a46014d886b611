"""One thread for all the calls to a client that cannot be shared between threads."""

from __future__ import annotations

import queue
import threading
import time
from contextlib import contextmanager
from typing import Any, Callable, Iterator, TypeVar

from robotrial_hosts.errors import RigFault

T = TypeVar("T")

_TICK_S = 0.1


class Overdue(RigFault):
    """The thread hung past a deadline. It is given up, and does nothing more if it wakes."""


class OwnThread:
    """Runs calls in order, and `idle` whenever there has been none for `idle_s`."""

    def __init__(self, idle: Callable[[], None], idle_s: float) -> None:
        self._idle, self._idle_s = idle, idle_s
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._deadline: tuple[float, str] | None = None
        self._given_up = ""
        threading.Thread(target=self._work, daemon=True).start()

    def run(self, call: Callable[[], T]) -> T:
        """The call's result. An interrupt ends the wait, and the call still finishes."""
        outcome: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._calls.put((call, outcome))
        result: T
        while True:
            # Read first, so that the thread has a tick in which to answer even if both were frozen.
            deadline, now_s = self._deadline, time.monotonic()
            try:
                result, error = outcome.get(timeout=_TICK_S)
                break
            except queue.Empty:
                if deadline and deadline is self._deadline and now_s > deadline[0]:
                    self._given_up = deadline[1]
                    self.end()
                    raise Overdue(self._given_up) from None
        if error is not None:
            raise error
        return result

    @contextmanager
    def within(self, seconds: float, problem: str) -> Iterator[None]:
        """For code on the thread. If this takes longer, `run` raises `Overdue(problem)`."""
        self._check()
        self._deadline = time.monotonic() + seconds, problem
        try:
            yield
        finally:
            self._deadline = None
            self._check()

    def end(self) -> None:
        self._calls.put((None, None))

    def _check(self) -> None:
        if self._given_up:
            raise Overdue(self._given_up)

    def _work(self) -> None:
        while not self._given_up:
            try:
                call, outcome = self._calls.get(timeout=self._idle_s)
            except queue.Empty:
                self._idle()
                continue
            if call is None:
                return
            try:
                outcome.put((call(), None))
            except BaseException as error:
                outcome.put((None, error))
