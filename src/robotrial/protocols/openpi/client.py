"""The client of openpi's server (π0, π0-FAST, π0.5): msgpack over a WebSocket."""

from functools import cached_property
from typing import Any

import msgpack
import numpy as np

from robotrial.core.policy import Briefing, Query
from robotrial.protocols.client import Client
from robotrial.protocols.description import described, replacement
from robotrial.protocols.transport.arrays import openpi_array, reply_map, unpack
from robotrial.protocols.transport.connection import ServerError
from robotrial.protocols.transport.websocket import WebSocket


class OpenpiClient(Client):
    """Each attempt has a connection of its own, opened by its first query.

    So none goes stale while the table is reset, and a server can tell where an attempt begins.
    """

    schemes = ("ws", "wss")
    default_port = 8000
    state_dtype = np.float64
    _socket: WebSocket | None = None
    _greeted: dict[str, str] | None = None

    @cached_property
    def _packer(self) -> Any:
        """Kept, since growing a new buffer to hold the images costs more than filling it."""
        return msgpack.Packer(default=openpi_array)

    def greet(self, deadline: float) -> dict[Any, Any]:
        metadata = self._open(deadline)[1]
        self.close()
        self._greeted = described(metadata, self.endpoint.quote)
        return metadata

    def reset(self, briefing: Briefing) -> None:
        self.close()

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        socket = self._socket
        if socket is None or socket.is_stale():
            socket, metadata = self._open(deadline)
            # A restart between two attempts causes no outage.
            said = described(metadata, self.endpoint.quote)
            before = said if self._greeted is None else self._greeted
            if change := replacement(self.heeded(before), self.heeded(said)):
                raise ServerError(f"the server holds another model than when greeted: {change}")
        socket.send(self._packer.pack(self.shown(query) | self.constants), deadline)
        return reply_map(unpack(socket.receive(deadline)))

    def close(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            socket.close()

    def _open(self, deadline: float) -> tuple[WebSocket, dict[Any, Any]]:
        """A new connection, and the metadata with which the server starts it."""
        self.close()
        self._socket = socket = WebSocket(self.endpoint, deadline)
        return socket, reply_map(unpack(socket.receive(deadline)))
