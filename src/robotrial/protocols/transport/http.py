"""HTTP requests. Each has a connection of its own, which cannot go stale, unless one is kept."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from robotrial.protocols.transport.connection import (
    MAX_REPLY_BYTES,
    TOO_LARGE,
    Line,
    Reported,
    ServerError,
    WireError,
)
from robotrial.protocols.transport.endpoint import Endpoint

_NOT_THE_MODELS = {401, 403, 404, 407, 408, 425, 429, 502, 503, 504, *range(520, 531)}
"""Statuses that say busy, or that come from a gateway or a proxy on the way."""


class Kept:
    """A connection that stays open between requests, until it is closed or one fails."""

    def __init__(self) -> None:
        self._line: Line | None = None

    @contextmanager
    def line(self, url: str, deadline: float) -> Iterator[Line]:
        if self._line is None or self._line.closed:
            self._line = Line(url, deadline)
        self._line.deadline = deadline
        try:
            yield self._line
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._line is not None:
            self._line.close()


class _Reader(io.BufferedReader):
    def close(self) -> None:
        """Called once a body is read. The line is closed by its owner."""


class _Socket:
    """A line as `http.client` wants it. Its own timeout starts afresh with every byte."""

    def __init__(self, line: Line) -> None:
        self.reader: io.BufferedReader = _Reader(line)
        self.sendall = line.sendall

    def makefile(self, mode: str) -> io.BufferedReader:
        """Must not raise: Python prints a traceback when it collects a half-made response."""
        return self.reader

    def close(self) -> None:
        """Called before the body is read. The line is closed by its owner."""


def request(
    endpoint: Endpoint,
    route: str,
    deadline: float,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    kept: Kept | None = None,
) -> tuple[int, bytes]:
    """The status and body of a GET, or of a POST of JSON. Redirects are not followed."""
    url = urlsplit(endpoint.url)
    path = url.path.rstrip("/").removesuffix(route) + route + (f"?{url.query}" if url.query else "")
    headers = {"Content-Type": "application/json", **(headers or {})}
    headers["Connection"] = "keep-alive" if kept else "close"
    if endpoint.authorization:
        headers["Authorization"] = endpoint.authorization
    with (kept.line if kept else Line)(endpoint.url, deadline) as line:
        connection = HTTPConnection(url.netloc.rpartition("@")[2])
        connection.sock = socket = _Socket(line)
        try:
            # A server that refuses a request may hang up before its end, having said why.
            with suppress(ConnectionError):
                connection.request("GET" if body is None else "POST", path, body, headers)
            if socket.reader.peek(1)[:1] not in (b"H", b""):
                raise WireError("the answer is not HTTP")
            with connection.getresponse() as response:
                if (response.length or 0) > MAX_REPLY_BYTES:
                    raise WireError(TOO_LARGE)
                content = response.read(MAX_REPLY_BYTES + 1)
                if len(content) > MAX_REPLY_BYTES:
                    raise WireError(TOO_LARGE)
                if response.length:
                    raise ConnectionResetError
                if response.will_close:
                    line.close()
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
    kept: Kept | None = None,
) -> bytes:
    """The answer to POST /act, unless its status reports an error."""
    status, content = request(endpoint, "/act", deadline, body, headers, kept)
    if status != 200:
        kind = ServerError if status < 400 or status in _NOT_THE_MODELS else Reported
        raise kind(f"the server reports HTTP {status}: {content.decode(errors='replace')}")
    return content
