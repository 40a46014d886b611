"""What the WebSocket servers share."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from robotrial.protocols.serving.served import MAX_REQUEST_BYTES


def run_conversations(
    converse: Callable[[ServerConnection], Awaitable[None]],
    listener: socket.socket,
    health_path: str,
    health_text: str,
) -> None:
    def health(connection: ServerConnection, request: Request) -> Response | None:
        asked = request.path == health_path
        return connection.respond(HTTPStatus.OK, health_text) if asked else None

    async def listen() -> None:
        async with serve(
            converse,
            sock=listener,
            process_request=health,
            compression=None,
            max_size=MAX_REQUEST_BYTES,
            ping_interval=None,
            close_timeout=1,
        ) as server:
            await server.wait_closed()

    with asyncio.Runner() as runner:
        # Not runner.run, which would hold Ctrl-C back until the policy has finished its answer.
        runner.get_loop().run_until_complete(listen())
