"""The clock of a real rig: commands a full period apart, each after as late a look as fits."""

from __future__ import annotations

import time
from collections import deque
from contextlib import contextmanager
from typing import Iterator

_MEASURE_SPARE_S = 0.003
_LOOK_SPARE_S = 0.012
_ROUNDING_S = 0.0003
"""Added to each period, so that the scatter of a command's delivery does not shorten one."""


class _Durations:
    """How long one part of the cycle has taken lately."""

    def __init__(self) -> None:
        self.recent_s: deque[float] = deque(maxlen=45)

    @contextmanager
    def timed(self) -> Iterator[None]:
        began_s = time.monotonic()
        yield
        self.recent_s.append(time.monotonic() - began_s)

    def long_s(self, unknown_s: float) -> float:
        """The second longest, so that one hiccup does not set the pace."""
        return sorted(self.recent_s)[-2] if len(self.recent_s) > 2 else unknown_s

    def short_s(self) -> float:
        """Safely less than the next will take."""
        return 0.75 * min(self.recent_s) if len(self.recent_s) > 4 else 0.0


class Pacer:
    """Times the cycle: measure the joints, send a command, look, and wait for the caller.

    Each period starts from the command before it, not from a fixed grid. A late command therefore
    delays all that follow, and none is cut short to catch up.
    """

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._due_s = 0.0
        self._returned_s = float("-inf")
        self._measures, self._sends = _Durations(), _Durations()
        self._looks, self._absences = _Durations(), _Durations()

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Read the joints just before the next command is due, and leave when it is."""
        absence_s = time.monotonic() - self._returned_s
        self._returned_s = float("-inf")
        # No early look makes up for an absence longer than this, such as an inference.
        if absence_s < self._period_s / 2:
            self._absences.recent_s.append(absence_s)
        _sleep_until(self._due_s - self._measures.long_s(0.01) - _MEASURE_SPARE_S)
        with self._measures.timed():
            yield
        _sleep_until(self._due_s)

    @contextmanager
    def sending(self) -> Iterator[None]:
        # The command may have arrived at any moment of the call, so the period starts at its end,
        # less what the next call is sure to take.
        certain_s = self._sends.short_s()
        try:
            with self._sends.timed():
                yield
        finally:
            self._due_s = time.monotonic() - certain_s + self._period_s + _ROUNDING_S

    @contextmanager
    def looking(self) -> Iterator[None]:
        """Look as late as still lets the caller's next command arrive in time."""
        parts = (self._looks, self._absences, self._measures)
        _sleep_until(self._due_s - sum(part.long_s(0.02) for part in parts) - _LOOK_SPARE_S)
        with self._looks.timed():
            yield
        self._returned_s = time.monotonic()

    @contextmanager
    def measuring_ahead(self) -> Iterator[None]:
        """After the look, read the joints so late that the next command needs no other reading."""
        parts = (self._absences, self._measures)
        _sleep_until(self._due_s - sum(part.long_s(0.02) for part in parts) - _MEASURE_SPARE_S)
        with self._measures.timed():
            yield
        self._returned_s = time.monotonic()

    def next_command_s(self) -> float:
        """The soonest that it can go."""
        return max(self._due_s, time.monotonic())


def _sleep_until(moment_s: float) -> None:
    remaining_s = moment_s - time.monotonic()
    if remaining_s > 0:
        time.sleep(remaining_s)
