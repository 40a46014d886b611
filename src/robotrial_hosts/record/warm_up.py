"""Tells a script's own warm-up from a first episode whose policy failed unseen.

Both settle a start and give it up. It was a warm-up if it was the process's first, no exception
reached the code that reset it, and the next start comes from another place in the script. A loop
over episodes would have come back to the same place.
"""

from __future__ import annotations

from typing import Callable

from robotrial_hosts.record import link

possible = True
"""Until the process's first start is played or given up."""
_deferred: tuple[object, Callable[[], None]] | None = None


def defer(place: object, deliver: Callable[[], None]) -> None:
    """Puts off the delivery of the first start, which was reset from `place`."""
    global possible, _deferred
    possible, _deferred = False, (place, deliver)


def decide(place: object = None) -> None:
    """As a start from `place` is taken for an episode or, with none, as the process ends."""
    global possible, _deferred
    possible, first, _deferred = False, _deferred, None
    if first and place in (None, first[0]):
        first[1]()
    elif first:
        link.tell("count", "warm_up")


def disown() -> None:
    global _deferred
    _deferred = None
