"""What the HTTP servers share."""

import socket
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response

from robotrial.protocols.serving.served import MAX_REQUEST_BYTES, BadRequest
from robotrial.protocols.transport.arrays import pack_json, unpack_json


def run_app(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1
    )
    uvicorn.Server(config).run(sockets=[listener])


async def read_fields(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_REQUEST_BYTES:
            raise BadRequest(f"larger than the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
    if not isinstance(fields := unpack_json(bytes(body)), dict):
        raise BadRequest("the body must be a JSON object")
    return fields


def reply(status: int, content: Any) -> Response:
    return Response(pack_json(content), status, media_type="application/json")
