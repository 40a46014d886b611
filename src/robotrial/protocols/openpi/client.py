"""The client of openpi's server (π0, π0-FAST, π0.5): msgpack over a WebSocket."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgpack
import numpy as np

from robotrial.core.policy import Query
from robotrial.protocols.protocol import ShippedProtocol
from robotrial.protocols.transport.arrays import openpi_array, reply_map, unpack
from robotrial.protocols.transport.websocket import WebSocket


class Openpi(ShippedProtocol):
    """Each attempt has a connection of its own, opened by its first query.

    So none goes stale while the table is reset, and a server can tell where an attempt begins.
    """

    schemes = ("ws", "wss")
    default_port = 8000
    server_module = "robotrial.protocols.openpi.server"
    usual_preset = "pi05_droid"
    server_name = "a WebSocket server, as openpi's is"
    state_dtype = np.float64
    _socket: WebSocket | None = None

    @cached_property
    def _packer(self) -> Any:
        """Kept, since growing a new buffer to hold the images costs more than filling it."""
        return msgpack.Packer(default=openpi_array)

    def greet(self, deadline: float) -> dict[Any, Any]:
        metadata = self._open(deadline)
        self.close()
        return metadata

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        if self._socket is None or self._socket.is_stale():
            self.confirm(self._open(deadline))
        assert self._socket
        self._socket.send(self._packer.pack(self.shown(query) | self.constants), deadline)
        return reply_map(unpack(self._socket.receive(deadline)))

    def close(self) -> None:
        opened, self._socket = self._socket, None
        if opened:
            opened.close()

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        upgrades = get("/act").startswith(b"HTTP/1.1 426")
        return upgrades and not get("/health").startswith(b"HTTP/1.1 200")

    def _open(self, deadline: float) -> dict[Any, Any]:
        """The metadata with which the server starts a new connection."""
        self.close()
        self._socket = WebSocket(self.endpoint, deadline)
        return reply_map(unpack(self._socket.receive(deadline)))
