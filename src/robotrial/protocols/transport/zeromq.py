"""A ZeroMQ request socket that notices a dead port or a lost server, as a plain one does not."""

import time
from typing import Any

import zmq

from robotrial.protocols.transport.connection import (
    IDLE_S,
    MAX_REPLY_BYTES,
    WAKE_S,
    Connection,
    WireError,
    remaining_s,
)

_LOST = zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED


class RequestSocket:
    def __init__(self, url: str, deadline: float) -> None:
        # ZeroMQ hides why a connection fails, so a plain one goes first and awaits the signature.
        with Connection(url, deadline) as connection:
            host, port = connection.socket.getpeername()[:2]
            if not connection.receive().startswith(b"\xff"):
                raise WireError("the answer is not ZeroMQ's greeting")
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.RECONNECT_IVL, -1)
        self._socket.set(zmq.MAXMSGSIZE, MAX_REPLY_BYTES)
        self._socket.set(zmq.IPV6, int(":" in host))
        self._monitor: zmq.Socket[bytes] = self._socket.get_monitor_socket(_LOST)
        self._poller = zmq.Poller()
        self._poller.register(self._monitor, zmq.POLLIN)
        self._socket.connect(f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}")
        self._used_at = time.monotonic()

    def is_stale(self) -> bool:
        """Whether it has been unused for long enough that a router may have forgotten it."""
        return time.monotonic() - self._used_at >= IDLE_S

    def exchange(self, request: bytes, deadline: float) -> bytes:
        self._await(zmq.POLLOUT, deadline)
        try:
            self._socket.send(request, zmq.NOBLOCK, copy=False)
            self._await(zmq.POLLIN, deadline)
            reply = self._socket.recv(zmq.NOBLOCK)
        except zmq.Again:
            raise ConnectionResetError from None
        if self._socket.rcvmore:
            raise WireError("the reply has several frames instead of one")
        self._used_at = time.monotonic()
        return reply

    def _await(self, event: int, deadline: float) -> None:
        self._poller.register(self._socket, event)
        ready: dict[Any, int] = {}
        while not ready:
            ready = dict(self._poller.poll(1 + int(1000 * min(WAKE_S, remaining_s(deadline)))))
        remaining_s(deadline)
        if self._socket not in ready:
            raise WireError(
                "the server dropped the connection, or its reply is larger than the limit of "
                f"{MAX_REPLY_BYTES // 2**20} MiB"
            )

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close()
