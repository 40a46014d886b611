"""The client of vla-eval's model servers: numbered msgpack messages over a WebSocket."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.core.policy import Query
from robotrial.protocols.protocol import ShippedProtocol
from robotrial.protocols.state import shortest
from robotrial.protocols.transport.arrays import as_chunk, pack, reply_map, unpack, vla_eval_array
from robotrial.protocols.transport.connection import ServerError, WireError
from robotrial.protocols.transport.websocket import Unasked, WebSocket
from robotrial.protocols.vla_eval.terms import Terms, agree, declared_actions

HELLO = {"harness_version": "robotrial", "protocol_version": 1}

_FAREWELL_S = 0.2


def message(kind: str, payload: Mapping[str, Any], seq: int) -> bytes:
    fields = {"type": kind, "payload": payload, "seq": seq, "timestamp": time.time()}
    return pack(fields, vla_eval_array)


class VlaEval(ShippedProtocol):
    """Each attempt is one episode on a connection of its own, opened by its first query.

    The server keeps an episode's chunk and history with the connection, so one that is lost is
    never replaced within an attempt.
    """

    schemes = ("ws", "wss")
    default_port = 8000
    server_module = "robotrial.protocols.vla_eval.server"
    usual_preset = "vla_eval_libero"
    server_name = "a vla-eval server"
    state_dtype = np.float64
    _socket: WebSocket | None = None
    _hello: dict[Any, Any] | None = None
    _terms = Terms()
    _seq = _steps = 0
    _began_s: float | None = None
    """When the episode began, while one is open."""

    def greet(self, deadline: float) -> dict[Any, Any]:
        self._hello = None
        hello = self._open(deadline)
        self.close()
        return {
            "model_server": hello.get("model_server"),
            "harness_version": hello.get("harness_version"),
            "clients": hello.get("clients"),
            "action_spec": declared_actions(hello) or "not declared, so not checked",
            "observation_params": str(hello.get("observation_params") or ""),
        }

    def shown(self, query: Query) -> dict[str, NDArray[Any] | str]:
        preset, terms = self.preset, self._terms
        if terms.shortest_rotation and "ee_axis_angle" in query.state:
            turned = {"ee_axis_angle": shortest(query.state["ee_axis_angle"])}
            query = replace(query, state={**query.state, **turned})
        unwanted = {
            key for key, name in preset.images.items() if name == "wrist" and not terms.wrist
        }
        unwanted.update(() if terms.state else preset.state)
        return {key: value for key, value in super().shown(query).items() if key not in unwanted}

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        if self._socket is None:
            self._open(deadline)
            task = {"name": query.instruction, **self.constants}
            self._send("episode_start", {"task": task}, deadline)
            self._began_s, self._steps = time.monotonic(), 0
        reply = self._ask("observation", self._observation(query), "action", deadline)
        self._steps += 1
        keys = {part.key for part in self.preset.parts}
        if "action" in reply:  # vla-eval's benchmarks take this spelling too.
            reply.setdefault("actions", reply["action"])
        return reply | {key: as_chunk(reply[key], self.preset.rows) for key in reply.keys() & keys}

    def close(self) -> None:
        began_s, self._began_s = self._began_s, None
        try:
            if began_s is not None:
                # No metrics: a policy is never told how it did.
                elapsed_s = round(time.monotonic() - began_s, 3)
                result = {"metrics": {}, "steps": self._steps, "elapsed_sec": elapsed_s}
                with suppress(WireError, OSError):
                    self._send("episode_end", result, time.monotonic() + _FAREWELL_S)
        finally:
            opened, self._socket = self._socket, None
            if opened:
                opened.close()

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        upgrades = get("/act").startswith(b"HTTP/1.1 426")
        return upgrades and get("/health").startswith(b"HTTP/1.1 200")

    def _observation(self, query: Query) -> dict[str, Any]:
        shown, cameras = self.shown(query), self.preset.images
        # Most models take images by position, and a frozen preset does not keep its keys' order.
        order = sorted(shown.keys() & cameras, key=lambda key: (cameras[key] != "scene", key))
        observation: dict[str, Any] = {"images": {key: shown.pop(key) for key in order}}
        for key, value in shown.items():
            outer, _, inner = key.rpartition("/")
            (observation.setdefault(outer, {}) if outer else observation)[inner] = value
        return observation

    def _open(self, deadline: float) -> dict[Any, Any]:
        self.close()
        self._socket, self._seq = WebSocket(self.endpoint, deadline), 0
        hello = self._ask("hello", HELLO, "hello", deadline)
        if self._hello is not None and repr(hello) != repr(self._hello):
            raise ServerError("the server now declares another model than when it was greeted")
        self._terms, self._hello = agree(hello, self.preset), hello
        return hello

    def _send(self, kind: str, payload: Mapping[str, Any], deadline: float) -> None:
        assert self._socket
        self._seq += 1
        self._socket.send(message(kind, payload, self._seq), deadline)

    def _ask(
        self, kind: str, payload: Mapping[str, Any], answer: str, deadline: float
    ) -> dict[Any, Any]:
        assert self._socket
        try:
            self._send(kind, payload, deadline)
        except Unasked as error:
            # A failed episode_start is reported whenever the server gets to it.
            if kind == "observation" and isinstance(error.message, bytes):
                _fields(error.message, arrays=False)
            raise
        reply = _fields(self._socket.receive(deadline), arrays=answer == "action")
        if (str(reply.get("type")), str(reply.get("seq"))) != (answer, str(self._seq)):
            raise WireError(f"the server's message is not vla-eval's answer to this {kind}")
        return reply_map(reply.get("payload"))


def _fields(data: bytes, arrays: bool) -> dict[Any, Any]:
    """A message's fields, unless it reports an error."""
    fields = reply_map(unpack(data, arrays))
    if str(fields.get("type")) == "error":
        reply_map(fields.get("payload"))
    return fields
