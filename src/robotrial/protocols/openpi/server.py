"""A server that answers as openpi's does."""

import socket
import time
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from robotrial.protocols.serving.served import BadRequest, Served, log
from robotrial.protocols.serving.websocket import run_conversations
from robotrial.protocols.transport.arrays import openpi_array, pack, unpack


def run(served: Served, listener: socket.socket) -> None:
    run_conversations(partial(_converse, served), listener, "/healthz", "OK\n")


async def _converse(served: Served, connection: ServerConnection) -> None:
    timing: dict[str, float] = {}
    with suppress(ConnectionClosed):
        await connection.send(pack(served.facts, openpi_array))
        async for message in connection:
            began = time.monotonic()
            try:
                # Not on connecting: a client that only looks must not reset another's attempt.
                if not timing:
                    served.reset()
                reply: dict[str, Any] = served.answer(_fields(message))
            except Exception:
                log.exception("cannot answer a request")
                await connection.send(traceback.format_exc())
                await connection.close(CloseCode.INTERNAL_ERROR, "see the previous message")
                return
            inference = {"infer_ms": 1000 * (time.monotonic() - began)}
            reply |= {"policy_timing": inference, "server_timing": inference | timing}
            await connection.send(pack(reply, openpi_array))
            timing = {"prev_total_ms": 1000 * (time.monotonic() - began)}


def _fields(message: bytes | str) -> dict[str, Any]:
    if isinstance(message, bytes) and isinstance(fields := unpack(message), dict):
        return fields
    raise BadRequest("a request must be a msgpack map in a binary frame")
