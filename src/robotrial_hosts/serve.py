"""The child's side of a host that runs in its own Python.

The main thread alone touches the host, since robot clients and OpenGL contexts are bound to a
thread. It never touches a socket, so it is free to hold the arm however the parent has stalled.
One thread carries requests and replies, and another listens for the parent's pulse.
"""

from __future__ import annotations

import os
import queue
import signal
import socket
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from robotrial_hosts import caller, errors, wire
from robotrial_hosts.api import Host, Offer
from robotrial_hosts.errors import RigFault
from robotrial_hosts.loading import build_host, missing_package

PULSE_S = 0.2
SILENCE_S = 2.0
"""With no pulse for this long, the parent counts as frozen."""
STALE_S = 1.0
"""A real rig is not moved by a command that was sent longer ago than this."""
GRACE_S = 10.0
"""How long a call may go on once the parent is gone."""

_SILENT, _GONE = "silent", "gone"


class Service:
    """A host, and the rules on when a command may move it."""

    def __init__(self) -> None:
        self._host: Host | None = None
        self._target = ""
        self._physical = True
        self._refusal: str | None = "the host has not been reset since its process started"

    def answer(self, method: str, arguments: list[Any], sent_s: float) -> list[Any]:
        """An encoded reply: the name of an error's class and its message, or None and a result."""
        caller.called(sent_s)
        try:
            return wire.encode([None, self._call(method, arguments, sent_s)])
        except errors.RobotrialError as error:
            known = next(c for c in type(error).__mro__ if c.__module__ == errors.__name__)
            return wire.encode([known.__name__, str(error)])
        except ImportError as error:
            return wire.encode(["InputError", str(missing_package(self._target, error))])
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            problem = f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})"
            return wire.encode(["RigFault", f"the host failed in {method}: {problem}"])

    def halt(self, reason: str) -> None:
        """Hold the arm. A real rig then takes no step until it is reset; a simulator can go on."""
        if self._physical:
            self._refusal = reason
        if self._host is not None:
            with suppress(Exception):
                self._host.hold()

    def close(self) -> None:
        self.halt("the host is closed")
        host, self._host = self._host, None
        if host is not None:
            host.close()

    def _call(self, method: str, arguments: list[Any], sent_s: float) -> Any:
        if method == "open":
            return self._open(*arguments)
        if method == "close":
            return self.close()
        age_s = wire.now_s() - sent_s
        if method in ("reset", "step") and self._physical and age_s > STALE_S:
            self.halt(f"a command arrived {age_s:.1f} s late and was dropped")
            raise RigFault(self._refusal)
        if method == "step" and self._refusal:
            raise RigFault(f"{self._refusal}; it takes no step until it is reset")
        result = getattr(self._host, method)(*arguments)
        if method == "reset":
            self._refusal = None
        return list(result) if method == "native_tasks" else result

    def _open(self, target: str, options: dict[str, Any], folder: str, root: str = "") -> Offer:
        self._target = target
        self._host = build_host(target, options, folder, root)
        offer = self._host.offer()
        self._physical = offer.physical
        return offer


def serve(link_fd: int, pulse_fd: int) -> None:
    """Answer the parent's requests until it closes the host or is gone."""
    link, pulse = socket.socket(fileno=link_fd), socket.socket(fileno=pulse_fd)
    for end in (link, pulse):
        end.set_inheritable(False)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
    gone = threading.Event()
    threading.Thread(target=_carry, args=(link, inbox, replies), daemon=True).start()
    threading.Thread(target=_listen, args=(pulse, inbox, gone), daemon=True).start()
    service = Service()
    try:
        for request in iter(inbox.get, _GONE):
            if gone.is_set():
                break
            if request == _SILENT:
                service.halt(f"robotrial was silent for over {SILENCE_S:g} s, so the arm was held")
            else:
                replies.put(service.answer(*request))
    finally:
        service.close()


def _carry(
    link: socket.socket, inbox: queue.SimpleQueue[Any], replies: queue.SimpleQueue[Any]
) -> None:
    with suppress(EOFError, OSError, wire.WireError):
        while True:
            inbox.put(wire.receive(link))
            wire.send(link, replies.get())
    inbox.put(_GONE)


def _listen(pulse: socket.socket, inbox: queue.SimpleQueue[Any], gone: threading.Event) -> None:
    parent, silent = os.getppid(), False
    pulse.settimeout(SILENCE_S)
    # A fork of the parent can keep the socket open after the parent itself has died.
    while os.getppid() == parent:
        try:
            beats = pulse.recv(4096)
            if not beats:
                break
            if caller.LEFT in beats:
                caller.leave()
            silent = False
        except socket.timeout:
            if not silent:
                caller.leave()
                inbox.put(_SILENT)
            silent = True
        except OSError:
            break
    caller.leave()
    gone.set()
    inbox.put(_GONE)
    time.sleep(GRACE_S)
    os.kill(os.getpid(), signal.SIGKILL)
