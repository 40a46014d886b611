"""What a script tells robotrial, over one connection for each episode.

| Message | Carries |
|---|---|
| `begin` | The process's id and daemon flag, an Offer, a NativeTask, a Start and an Observation. |
| `step` | An action and the Observation after it. |
| `end` | One of the endings below, and a detail. |
| `count` | The name of something that the closing notes count. |
| `warn` | A sentence to show at once. |
| `refuse` | Why this environment cannot be recorded. |

Only `begin` is answered, with one byte.
"""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from typing import Any, Iterable

from robotrial_hosts import wire
from robotrial_hosts.record import LINK

SUCCEEDED, FINISHED, DIVERGED = "succeeded", "finished", "diverged"
LEFT = "left"
"""The environment was closed or dropped, or its process ended, with no sign of trouble."""
CRASHED = "crashed"
"""Its process ended on an exception, which may have come long after the episode."""
BROKEN = "broken"
"""An exception cut this very episode short."""
INTERRUPTED = "interrupted"

_ADDRESS = os.environ.get(LINK, "")
# A script may have asked to die of SIGPIPE.
_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)


class Link:
    """If robotrial is gone, this says so once and the script goes on."""

    _said_gone = False

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        try:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.settimeout(None)
            self._socket.connect(_ADDRESS)
        except OSError as error:
            self._lose(error)

    def send(self, *message: Any) -> None:
        if self._socket is not None:
            self.write(wire.encode(list(message)))

    def write(self, buffers: Iterable[Any]) -> None:
        if self._socket is None:
            return
        try:
            for buffer in buffers:
                self._socket.sendall(buffer, _FLAGS)
        except OSError as error:
            self._lose(error)
        except BaseException:
            # Half a message may have gone, and nothing after it could be read.
            self.drop()
            raise

    def wait(self) -> None:
        """Until robotrial answers or hangs up, so that it sees episodes in their true order."""
        if self._socket is not None:
            with suppress(OSError):
                self._socket.recv(1)

    def close(self) -> None:
        try:
            if self._socket is not None:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_WR)
            self.wait()
        finally:
            self.drop()

    def drop(self) -> None:
        link, self._socket = self._socket, None
        if link is not None:
            link.close()

    def _lose(self, error: OSError) -> None:
        self.drop()
        if not Link._said_gone:
            Link._said_gone = True
            print(f"robotrial: no longer recording ({error}); the script goes on", file=sys.stderr)


class Draft(Link):
    """Keeps the opening of an episode that may never be one, and holds on to no environment."""

    def __init__(self) -> None:
        self._socket = None
        self._buffers: list[bytes] = []

    def send(self, *message: Any) -> None:
        self._buffers += map(bytes, wire.encode(list(message)))

    def deliver(self, ending: str, detail: str) -> None:
        link = Link()
        link.write(self._buffers)
        link.wait()
        link.send("end", ending, detail)
        link.close()


def tell(*message: Any) -> None:
    """One message that belongs to no episode."""
    link = Link()
    link.send(*message)
    link.close()
