"""Whether robotrial still waits for the call in hand, which a long motion asks as it goes."""

from __future__ import annotations

from robotrial_hosts.wire import now_s

LEFT = b"!"
"""Sent among the pulses by a parent that has stopped waiting, as on Ctrl-C."""

_at_s = {"called": 0.0, "left": float("-inf")}


def called(sent_s: float) -> None:
    _at_s["called"] = sent_s


def leave() -> None:
    """It was interrupted, froze or died. That holds for every call that it had sent by now."""
    _at_s["left"] = now_s()


def has_left() -> bool:
    return _at_s["left"] >= _at_s["called"]
