"""A server that answers as MolmoAct2's does."""

import socket
import time

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from robotrial.protocols.serving.http import read_fields, reply, run_app
from robotrial.protocols.serving.served import BadRequest, Served, log
from robotrial.protocols.transport.connection import WireError
from robotrial.protocols.transport.http import NEW_ATTEMPT


def run(served: Served, listener: socket.socket) -> None:
    run_app(_app(served), listener)


def _app(served: Served) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    async def health() -> Response:
        return reply(200, {"status": "ok"})

    @app.get("/act")
    async def describe() -> Response:
        stock = {"repo_id": "", "norm_tag": "franka_droid", "device": "cpu", "dtype": "float32"}
        return reply(200, {"status": "ok", **stock, **served.facts})

    @app.post("/act")
    async def act(request: Request) -> Response:
        try:
            fields = await read_fields(request)
            began = time.monotonic()
            if NEW_ATTEMPT in request.headers:
                served.reset()
            parts = served.answer(fields)
        except (BadRequest, WireError, ClientDisconnect) as error:
            return reply(400, {"error": str(error)})
        except Exception as error:
            log.exception("cannot answer a request")
            return reply(500, {"error": f"inference failed: {error}"})
        return reply(200, {**parts, "dt_ms": 1000 * (time.monotonic() - began)})

    return app
