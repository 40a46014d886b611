"""A WebSocket connection driven from the calling thread.

The library's own client hands each message between threads and puts no deadline on sending. This
one answers pings only during a call, and sends none: a server that is busy inferring cannot pong.
"""

import time
from collections import deque
from contextlib import suppress

from websockets.client import ClientProtocol
from websockets.exceptions import InvalidStatus, PayloadTooBig
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from robotrial.protocols.transport.connection import (
    IDLE_S,
    MAX_REPLY_BYTES,
    TOO_LARGE,
    Connection,
    Reported,
    WireError,
    remaining_s,
)
from robotrial.protocols.transport.endpoint import Endpoint


class Unasked(WireError):
    def __init__(self, message: bytes | str | None) -> None:
        super().__init__("the server sent a message that answers no request")
        self.message = message
        """None if it has not all arrived."""


class WebSocket:
    def __init__(self, endpoint: Endpoint, deadline: float) -> None:
        query = endpoint.url.partition("?")[2]
        uri = parse_uri(f"{endpoint.address}?{query}")
        self._protocol = ClientProtocol(uri, max_size=MAX_REPLY_BYTES)
        self._messages: deque[bytes | str] = deque()
        self._fragments = bytearray()
        self._is_text = False
        self._used_at = time.monotonic()
        self._connection = Connection(endpoint.url, deadline)
        try:
            self._shake_hands(endpoint.authorization)
        except BaseException:
            self.close()
            raise

    def _shake_hands(self, authorization: str | None) -> None:
        request = self._protocol.connect()
        if authorization:
            request.headers["Authorization"] = authorization
        self._protocol.send_request(request)
        self._flush()
        data = self._connection.receive()
        if not b"HTTP/".startswith(data[:5]):
            raise WireError("the answer is not a WebSocket handshake")
        self._feed(data)
        while self._protocol.state is State.CONNECTING and not self._protocol.handshake_exc:
            self._feed(self._connection.receive())
        error = self._protocol.handshake_exc
        if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
            raise WireError(f"{error}; if this is the right server, check the API key")
        if error:
            raise WireError(f"the WebSocket handshake failed: {error}")

    def is_stale(self) -> bool:
        """Whether the server gave up on this connection during a long pause."""
        if time.monotonic() - self._used_at < IDLE_S:
            return False
        self._connection.deadline = time.monotonic() + 1.0
        try:
            self._catch_up()
        except OSError:
            return True
        return self._protocol.state is not State.OPEN

    def send(self, message: bytes, deadline: float) -> None:
        self._connection.deadline = deadline
        self._catch_up()
        if self._messages or self._fragments:
            raise Unasked(self._messages[0] if self._messages else None)
        self._check_open()
        self._protocol.send_binary(message)
        self._flush()

    def receive(self, deadline: float) -> bytes:
        """The next binary message. A text message is taken for the server's account of an error."""
        self._connection.deadline = deadline
        while not self._messages:
            self._check_open()
            self._feed(self._connection.receive())
        self._used_at = time.monotonic()
        message = self._messages.popleft()
        if isinstance(message, str):
            raise Reported(f"the server reports: {message}")
        return message

    def close(self) -> None:
        """Says goodbye if that takes no waiting, so that the server logs no error."""
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(1000)
            with suppress(OSError):
                self._connection.socket.settimeout(0)
                self._connection.socket.send(b"".join(self._protocol.data_to_send()))
        self._connection.close()

    def _catch_up(self) -> None:
        while self._protocol.state is State.OPEN and not self._messages:
            remaining_s(self._connection.deadline)
            if (data := self._connection.waiting()) is None:
                return
            self._feed(data)

    def _check_open(self) -> None:
        if isinstance(self._protocol.parser_exc, PayloadTooBig):
            raise WireError(TOO_LARGE)
        if self._protocol.state is not State.OPEN:
            why = self._protocol.close_rcvd
            # The library closes so for a handler that raised, and for a ping that went unanswered.
            if why and why.code == CloseCode.INTERNAL_ERROR and "ping" not in why.reason.split():
                raise Reported(f"the server reports: {why}")
            raise WireError("the server dropped the connection" + (f": {why}" if why else ""))

    def _feed(self, data: bytes) -> None:
        if data:
            self._protocol.receive_data(data)
        else:
            self._protocol.receive_eof()
        for event in self._protocol.events_received():
            if isinstance(event, Frame) and event.opcode <= Opcode.BINARY:
                self._assemble(event)
        if self._protocol.state is State.OPEN:
            self._flush()

    def _assemble(self, frame: Frame) -> None:
        if frame.opcode is not Opcode.CONT:
            self._is_text = frame.opcode is Opcode.TEXT
        self._fragments += frame.data
        if frame.fin:
            whole, self._fragments = bytes(self._fragments), bytearray()
            self._messages.append(whole.decode(errors="replace") if self._is_text else whole)

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._connection.sendall(data)
