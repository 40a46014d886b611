"""Finding out what is listening at an address where the expected server is not."""

import time
from contextlib import suppress
from urllib.parse import urlsplit

from robotrial.protocols.transport.connection import Line, WireError

_BANNER_S = 0.3
_PROBE_S = 1.5
_SILENT = "Something accepts connections on that port but stays silent"

_KINDS = {
    "groot": ("a ZeroMQ server, as GR00T's is", "a groot preset with a tcp:// URL"),
    "openpi": ("a WebSocket server, as openpi's is", "an openpi preset with a ws:// URL"),
    "vla_eval": ("a vla-eval server", "a vla_eval preset with a ws:// URL"),
    "molmoact2": ("a MolmoAct2 server", "a molmoact2 preset with an http:// URL"),
    "openvla": ("a server like OpenVLA's", "an openvla preset with an http:// URL"),
    "lerobot": ("a LeRobot policy", "a lerobot preset with an http:// URL"),
}


def identify(url: str, protocol: str) -> str:
    """A sentence that says what answers there and what to do, or none if nothing is reached."""
    deadline = time.monotonic() + _PROBE_S
    try:
        kind = _kind(answer := _listen(url, "/act", deadline))
        # Of the two WebSocket servers, only vla-eval's has this page.
        if kind == "openpi" and _listen(url, "/health", deadline).startswith(b"HTTP/1.1 200"):
            kind = "vla_eval"
    except (OSError, WireError):
        return ""
    remedy = f"correct 'url' to the port of the {protocol} server"
    if kind == protocol:
        return ""
    if kind:
        return f"That port has {_KINDS[kind][0]}: use {_KINDS[kind][1]}, or {remedy}"
    if answer.startswith(b"HTTP/"):
        return f"That port has some other HTTP server: {remedy}"
    if answer:
        return f"That port speaks some other protocol: {remedy}"
    return f"{_SILENT}, like a busy server or a tunnel with nothing behind it: wait, or {remedy}"


def may_be_busy(url: str, protocol: str) -> bool:
    """Whether the port accepts a connection, and shows no sign of being another kind of server."""
    parts = urlsplit(url)
    plain = f"tcp://{parts.netloc.rpartition('@')[2]}"
    if parts.port is None and parts.scheme in ("https", "wss"):
        plain += ":443"
    try:
        Line(plain, time.monotonic() + _PROBE_S).close()
    except (OSError, WireError):
        return False
    found = identify(url, protocol) if protocol in _KINDS else ""
    return not found or found.startswith(_SILENT)


def _listen(url: str, page: str, deadline: float) -> bytes:
    """ZeroMQ speaks first. Anything else is asked for a page that has no side effects."""
    host = urlsplit(url).netloc.rpartition("@")[2]
    with Line(url, deadline) as line:
        line.deadline = time.monotonic() + _BANNER_S
        with suppress(TimeoutError):
            return line.receive()
        line.deadline = deadline
        line.sendall(f"GET {page} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode())
        answer = b""
        with suppress(OSError):
            while len(answer) < 4096 and (data := line.receive()):
                answer += data
        return answer


def _kind(answer: bytes) -> str | None:
    if answer.startswith(b"\xff"):
        return "groot"
    if answer.startswith(b"HTTP/1.1 426"):
        return "openpi"
    if answer.startswith((b"HTTP/1.1 405", b"HTTP/1.0 405")):
        return "openvla"
    if b'"protocol": "lerobot"' in answer:
        return "lerobot"
    return "molmoact2" if b'"norm_tag"' in answer else None
