"""HTTP requests. Each has a connection of its own, which cannot go stale, unless one is kept.

These are a policy's queries, which may come at every step. httpx takes two to three times the CPU
for one (benchmarks/http_clients.py), and has no deadline for a whole request.
"""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from robotrial.protocols.transport.connection import (
    MAX_REPLY_BYTES,
    TOO_LARGE,
    Connection,
    Reported,
    ServerError,
    WireError,
)
from robotrial.protocols.transport.endpoint import Endpoint

NEW_ATTEMPT = "Robotrial-New-Attempt"
"""A header for protocols that have no reset. Stock servers ignore it, and `serve` resets on it."""
_NOT_THE_MODELS = {401, 403, 404, 407, 408, 425, 429, 502, 503, 504, *range(520, 531)}
"""Statuses that say busy, or that come from a gateway or a proxy on the way."""


class KeepAlive:
    """A connection that stays open between requests, until it is closed or one fails."""

    def __init__(self) -> None:
        self._connection: Connection | None = None

    @contextmanager
    def connection(self, url: str, deadline: float) -> Iterator[Connection]:
        if self._connection is None or self._connection.closed:
            self._connection = Connection(url, deadline)
        self._connection.deadline = deadline
        try:
            yield self._connection
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()


class _Reader(io.BufferedReader):
    def close(self) -> None:
        """Called once a body is read. The connection is closed by its owner."""


class _Socket:
    """A connection as `http.client` wants it. Its own timeout starts afresh with every byte."""

    def __init__(self, connection: Connection) -> None:
        self.reader: io.BufferedReader = _Reader(connection)
        self.sendall = connection.sendall

    def makefile(self, mode: str) -> io.BufferedReader:
        """Must not raise: Python prints a traceback when it collects a half-made response."""
        return self.reader

    def close(self) -> None:
        """Called before the body is read. The connection is closed by its owner."""


def request(
    endpoint: Endpoint,
    route: str,
    deadline: float,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    kept: KeepAlive | None = None,
) -> tuple[int, bytes]:
    """The status and body of a GET, or of a POST of JSON. Redirects are not followed."""
    url = urlsplit(endpoint.url)
    path = url.path.rstrip("/").removesuffix(route) + route + (f"?{url.query}" if url.query else "")
    headers = {"Content-Type": "application/json", **(headers or {})}
    headers["Connection"] = "keep-alive" if kept else "close"
    if endpoint.authorization:
        headers["Authorization"] = endpoint.authorization
    with (kept.connection if kept else Connection)(endpoint.url, deadline) as connection:
        client = HTTPConnection(url.netloc.rpartition("@")[2])
        client.sock = socket = _Socket(connection)
        try:
            # A server that refuses a request may hang up before its end, having said why.
            with suppress(ConnectionError):
                client.request("GET" if body is None else "POST", path, body, headers)
            if socket.reader.peek(1)[:1] not in (b"H", b""):
                raise WireError("the answer is not HTTP")
            with client.getresponse() as response:
                if (response.length or 0) > MAX_REPLY_BYTES:
                    raise WireError(TOO_LARGE)
                content = response.read(MAX_REPLY_BYTES + 1)
                if len(content) > MAX_REPLY_BYTES:
                    raise WireError(TOO_LARGE)
                if response.length:
                    raise ConnectionResetError
            if response.will_close:
                connection.close()
            return response.status, content
        except ConnectionError:
            raise
        except (HTTPException, ValueError) as error:
            raise WireError(f"the answer is not valid HTTP ({type(error).__name__})") from None


def description(endpoint: Endpoint, deadline: float) -> tuple[int, bytes]:
    """The answer to GET /act, which each of the HTTP servers gives without side effects."""
    status, content = request(endpoint, "/act", deadline)
    if status in (401, 403):
        raise ServerError(f"the server refuses with HTTP {status}; check the API key")
    return status, content


def inference(
    endpoint: Endpoint,
    body: bytes,
    deadline: float,
    headers: Mapping[str, str] | None = None,
    kept: KeepAlive | None = None,
) -> bytes:
    """The answer to POST /act, unless its status reports an error."""
    return checked(*request(endpoint, "/act", deadline, body, headers, kept))


def checked(status: int, content: bytes) -> bytes:
    if status != 200:
        kind = ServerError if status < 400 or status in _NOT_THE_MODELS else Reported
        raise kind(f"the server reports HTTP {status}: {content.decode(errors='replace')}")
    return content
