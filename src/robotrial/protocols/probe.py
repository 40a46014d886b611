"""Finding out what is listening at an address where the expected server is not."""

import time
from contextlib import suppress
from functools import cache, partial
from urllib.parse import urlsplit

from robotrial.core.errors import InputError
from robotrial.core.registry import PROTOCOLS
from robotrial.protocols.protocol import Protocol
from robotrial.protocols.transport.connection import Connection, WireError

_BANNER_S = 0.3
_PROBE_S = 1.5
_SILENT = "Something accepts connections on that port but stays silent"


def identify(ours: Protocol) -> str:
    """A sentence that says what answers at its address and what to do. None if nothing is reached,
    or if it cannot tell its own server from another."""
    if not ours.server_name:
        return ""
    known = {ours.preset.protocol: type(ours)}
    for name in PROTOCOLS.names():
        with suppress(InputError):
            known.setdefault(name, PROTOCOLS.load(name, Protocol))
    get = cache(partial(_listen, ours.endpoint.url, deadline=time.monotonic() + _PROBE_S))
    try:
        answer = get("/act")
        found = next((name for name, each in known.items() if each.recognises(get)), None)
    except (OSError, WireError):
        return ""
    remedy = f"correct 'url' to the port of the {ours.preset.protocol} server"
    if found == ours.preset.protocol:
        return ""
    if found:
        preset = f"{_a(found)} preset with {_a(known[found].schemes[0])}:// URL"
        return f"That port has {known[found].server_name}: use {preset}, or {remedy}"
    if answer.startswith(b"HTTP/"):
        return f"That port has some other HTTP server: {remedy}"
    if answer:
        return f"That port speaks some other protocol: {remedy}"
    return f"{_SILENT}, like a busy server or a tunnel with nothing behind it: wait, or {remedy}"


def may_be_busy(ours: Protocol) -> bool:
    """Whether the port accepts a connection, and shows no sign of being another kind of server."""
    parts = urlsplit(ours.endpoint.url)
    plain = f"tcp://{parts.netloc.rpartition('@')[2]}"
    if parts.port is None and parts.scheme in ("https", "wss"):
        plain += ":443"
    try:
        Connection(plain, time.monotonic() + _PROBE_S).close()
    except (OSError, WireError):
        return False
    found = identify(ours)
    return not found or found.startswith(_SILENT)


def _a(word: str) -> str:
    return f"an {word}" if word.startswith((*"aeio", "http")) else f"a {word}"


def _listen(url: str, page: str, deadline: float) -> bytes:
    """ZeroMQ speaks first. Anything else is asked for a page that has no side effects."""
    host = urlsplit(url).netloc.rpartition("@")[2]
    with Connection(url, deadline) as connection:
        connection.deadline = time.monotonic() + _BANNER_S
        with suppress(TimeoutError):
            return connection.receive()
        connection.deadline = deadline
        connection.sendall(
            f"GET {page} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode()
        )
        answer = b""
        with suppress(OSError):
            while len(answer) < 4096 and (data := connection.receive()):
                answer += data
        return answer
