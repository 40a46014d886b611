"""A TCP connection on which every wait ends at one deadline."""

import io
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

MAX_REPLY_BYTES = 8 * 2**20
TOO_LARGE = f"the reply is larger than the limit of {MAX_REPLY_BYTES // 2**20} MiB"
IDLE_S = 10.0
"""After this long unused, a closed connection has gone stale rather than been dropped."""

WAKE_S = 0.25
"""Ctrl-C that lands just before a wait begins is seen only when it ends, so waits are short."""

_LONGEST_WAIT_S = 2e6
"""The system's timers overflow at 2**31 ms."""

T = TypeVar("T")

abandoned: ContextVar[Callable[[], bool]] = ContextVar("abandoned", default=lambda: False)
"""Whether nobody wants this thread's exchange any more. It then ends as at its deadline."""


class WireError(Exception):
    """The exchange with a server failed, and not for its actions. Voids the attempt."""


class ServerError(WireError):
    """The right kind of server is there, and it refuses or does not suit the preset."""


class Reported(ServerError):
    """The server took the request, and answered it with an error. Being busy is none.

    It is the policy's failure if the server then still answers its warm-up, and else an outage.
    """


class Mismatch(ServerError):
    """The server and the preset disagree on what is sent or meant, which no retry will mend."""


def remaining_s(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0 or abandoned.get()():
        raise TimeoutError
    return min(left, _LONGEST_WAIT_S)


class Connection(io.RawIOBase):
    """Goes straight to the URL's host: no proxy setting is read. Set `deadline` for each call."""

    def __init__(self, url: str, deadline: float) -> None:
        parts = urlsplit(url)
        host, secure = parts.hostname or "", parts.scheme in ("https", "wss")
        self.deadline = deadline
        self.socket = _connect(host, parts.port or (443 if secure else 80), deadline)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if secure:
            context = _tls()
            self.socket.settimeout(remaining_s(deadline))
            self.socket = context.wrap_socket(self.socket, server_hostname=host)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._in_time(self.socket.recv_into, buffer)

    def receive(self) -> bytes:
        """The next bytes, or none at the end of the stream."""
        return self._in_time(self.socket.recv, 2**16)

    def waiting(self) -> bytes | None:
        """What has arrived already, if anything."""
        self.socket.settimeout(0)
        try:
            return self.socket.recv(2**16)
        except (BlockingIOError, ssl.SSLWantReadError):
            return None

    def sendall(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._in_time(self.socket.send, unsent) :]

    def _in_time(self, operation: Callable[[Any], T], argument: Any) -> T:
        while True:
            self.socket.settimeout(min(WAKE_S, remaining_s(self.deadline)))
            with suppress(TimeoutError):
                return operation(argument)

    def close(self) -> None:
        if hasattr(self, "socket"):
            self.socket.close()
        super().close()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _connect(host: str, port: int, deadline: float) -> socket.socket:
    addresses = _resolve(host, port, deadline)
    while True:
        family, kind, protocol, _, address = addresses.pop(0)
        # A name can have an address that swallows packets, so each gets a share of the time.
        share_s = remaining_s(deadline) / (len(addresses) + 1)
        connection = None
        try:
            connection = socket.socket(family, kind, protocol)
            connection.settimeout(share_s)
            connection.connect(address)
            return connection
        except OSError:
            if connection:
                connection.close()
            if not addresses:
                raise


def _resolve(host: str, port: int, deadline: float) -> list[Any]:
    found: Future[list[Any]] = Future()

    def look_up() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except OSError as error:
            found.set_exception(ServerError(f"cannot find {host} ({error}); correct 'url'"))

    try:
        ipaddress.ip_address(host)
    except ValueError:
        # The system's resolver takes no deadline, and Ctrl-C does not interrupt it.
        threading.Thread(target=look_up, daemon=True).start()
    else:
        look_up()
    return found.result(remaining_s(deadline))
