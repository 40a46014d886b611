"""A server that answers as vla-eval's model servers do."""

import io
import socket
from collections.abc import Container
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from robotrial.protocols.serving.served import BadRequest, Served, log
from robotrial.protocols.serving.websocket import run_conversations
from robotrial.protocols.transport.arrays import MAX_ARRAY_VALUES, unpack
from robotrial.protocols.vla_eval.client import HELLO, message
from robotrial.protocols.vla_eval.terms import action_spec


def run(served: Served, listener: socket.socket) -> None:
    run_conversations(partial(_converse, served), listener, "/health", '{"status": "ok"}\n')


async def _converse(served: Served, connection: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        async for data in connection:
            seq = 0
            try:
                request = unpack(data) if isinstance(data, bytes) else None
                if not isinstance(request, dict):
                    raise BadRequest("a request must be a msgpack map in a binary frame")
                seq = request["seq"]
                answer = _answer(served, request["type"], request["payload"])
            except Exception as error:
                log.exception("cannot answer a request")
                answer = "error", {"error": f"{type(error).__name__}: {error}"}
            if answer:
                await connection.send(message(*answer, seq))


def _answer(served: Served, kind: str, payload: Any) -> tuple[str, dict[str, Any]] | None:
    if kind == "hello":
        return "hello", _hello(served)
    if kind == "episode_start":
        served.reset()
    elif kind == "observation":
        parts = served.answer(_flattened(payload, served.preset.images))
        return "action", {
            key: rows[0] if rows.ndim == 2 and len(rows) == 1 else rows
            for key, rows in parts.items()
        }
    return None


def _hello(served: Served) -> dict[str, Any]:
    preset = served.preset
    return {
        **HELLO,
        **served.facts,
        "model_server": served.facts["server"],
        "capabilities": {},
        "observation_params": {
            "send_wrist_image": "wrist" in preset.images.values(),
            "send_state": bool(preset.state),
            "quat_no_antipodal": True,
        },
        "action_spec": {
            name: {"name": name, "dims": size, "format": form}
            for name, (size, form) in action_spec(preset).items()
        },
    }


def _flattened(observation: dict[str, Any], cameras: Container[str]) -> dict[str, Any]:
    """Under the preset's wire keys."""
    images = observation.pop("images", {})
    fields = {key: _image(value) for key, value in images.items() if key in cameras}
    for key, value in observation.items():
        nested = isinstance(value, dict)
        fields |= {f"{key}/{k}": each for k, each in value.items()} if nested else {key: value}
    return fields


def _image(value: Any) -> Any:
    """vla-eval's own client sends PNG or JPEG files unless it is told otherwise."""
    if not isinstance(value, dict):
        return value
    with PIL.Image.open(io.BytesIO(value["data"]), formats=("PNG", "JPEG")) as image:
        if image.width * image.height * len(image.getbands()) > MAX_ARRAY_VALUES:
            raise BadRequest(f"an image has more values than the limit of {MAX_ARRAY_VALUES:,}")
        return np.asarray(image)
