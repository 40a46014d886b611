"""A server that answers as OpenVLA's does or, for a preset of several rows, as OpenVLA-OFT's."""

import socket

from fastapi import FastAPI, Request, Response

from robotrial.protocols.serving.http import read_fields, reply, run_app
from robotrial.protocols.serving.served import Served, log
from robotrial.protocols.transport.http import NEW_ATTEMPT


def run(served: Served, listener: socket.socket) -> None:
    app = FastAPI(openapi_url=None)

    @app.post("/act")
    async def act(request: Request) -> Response:
        try:
            fields = await read_fields(request)
            if NEW_ATTEMPT in request.headers:
                served.reset()
            chunk, *_ = served.answer(fields).values()
        except Exception:
            log.exception("cannot answer a request")
            return reply(200, "error")
        if chunk.ndim != 2:
            return reply(200, chunk)
        return reply(200, chunk[0] if len(chunk) == 1 else list(chunk))

    run_app(app, listener)
