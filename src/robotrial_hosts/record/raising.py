"""Notices an exception that a script catches between a reset and its first action.

Nothing else tells a start at which the policy raised from a reset that was never meant as an
episode. Only the frames that called the reset are traced, and only until that action.
"""

from __future__ import annotations

import queue
import sys
from types import FrameType
from typing import Any, Callable, Iterator

_ORDINARY = (StopIteration, StopAsyncIteration, ImportError, EOFError, queue.Empty)
"""How loops end, optional imports fail, and a vector environment's workers wait."""

_listener: Callable[[], None] | None = None


def listen(listener: Callable[[], None]) -> None:
    """In place of any earlier listener. A debugger's or profiler's own tracing is left alone."""
    global _listener
    if sys.gettrace() in (None, _pass_over):
        _listener = listener
        for frame in _callers():
            frame.f_trace = _trace
        sys.settrace(_pass_over)


def quiet() -> bool:
    """Whether it is listening, and has heard nothing."""
    return _listener is not None and sys.gettrace() is _pass_over


def place() -> list[tuple[str, int]]:
    """Where in the script the call under way was made."""
    return [(frame.f_code.co_filename, frame.f_lineno) for frame in _callers()]


def stop() -> None:
    global _listener
    _listener = None
    if sys.gettrace() is _pass_over:
        sys.settrace(None)


def within_a_reset() -> bool:
    """Whether the step under way is one that a wrapper takes inside its own `reset`."""
    return any(frame.f_code.co_name == "reset" for frame in _callers())


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _pass_over(frame: FrameType, event: str, argument: Any) -> None:
    """Leaves the frames of new calls untraced."""


def _trace(frame: FrameType, event: str, argument: Any) -> Any:
    raised = event == "exception" and issubclass(argument[0], Exception)
    if raised and _listener and not issubclass(argument[0], _ORDINARY):
        listener = _listener
        stop()
        listener()
    return _trace
