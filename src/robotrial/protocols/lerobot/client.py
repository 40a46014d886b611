"""The client of our own server for LeRobot policies, `robotrial_hosts.lerobot_server`."""

import socket
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from robotrial.core.policy import Briefing, Query
from robotrial.protocols.lerobot import server
from robotrial.protocols.preset import Preset
from robotrial.protocols.protocol import CheckpointProtocol
from robotrial.protocols.transport.arrays import pack_json, reply_map, unpack_json
from robotrial.protocols.transport.connection import Mismatch, ServerError, WireError
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.protocols.transport.http import KeepAlive, description, inference

_SIGNATURE = b'"protocol": "lerobot"'


class LeRobot(CheckpointProtocol):
    """An attempt has one connection, for which the server keeps the policy's memory. Each query
    says which turn of which seed it is, and that decides its noise."""

    schemes = ("http", "https")
    default_port = 8000
    server_name = "a LeRobot policy"
    _seed = asked = 0
    _weights: str | None = None
    rtc: dict[str, int] | None = None
    """For real-time chunking, what the next query says of the chunk before it."""

    def __init__(self, preset: Preset, endpoint: Endpoint) -> None:
        super().__init__(preset, endpoint)
        self.kept = KeepAlive()

    def greet(self, deadline: float) -> dict[Any, Any]:
        status, content = description(self.endpoint, deadline)
        if _SIGNATURE not in content:
            raise WireError(
                f"GET /act gives HTTP {status}, and not from `robotrial serve --protocol lerobot`"
            )
        facts = reply_map(unpack_json(content, arrays=False))
        self.asked, self._weights = 0, facts.get("weights_sha256")
        meaning, size = self.preset.meaning, facts.get("action_size")
        if meaning and size != meaning.size:
            raise Mismatch(
                f"the checkpoint's actions have {size} values, and {self.preset.action} has "
                f"{meaning.size}; serve a checkpoint that was trained for this host"
            )
        return facts

    def reset(self, briefing: Briefing, deadline: float) -> None:
        self.close()
        self._seed, self.asked = briefing.seed, 0

    def close(self) -> None:
        self.kept.close()

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        observation = self.shown(query) | self.constants
        request = {"observation": observation, "seed": self._seed, "query": self.asked}
        body = pack_json(request | ({"rtc": self.rtc} if self.rtc else {}))
        self.asked, self.rtc = self.asked + 1, None
        answer = unpack_json(inference(self.endpoint, body, deadline, kept=self.kept))
        if isinstance(answer, dict) and "mismatch" in answer:
            raise Mismatch(str(answer["mismatch"]))
        reply = reply_map(answer)
        # A restart between two attempts would otherwise pass unnoticed.
        if self._weights is not None and str(self._weights) != str(reply.get("weights_sha256")):
            raise ServerError("the server now holds other weights than when it was greeted")
        # Anything but a table of actions is the policy's failure, as on the other protocols.
        actions = reply.get("actions")
        is_table = isinstance(actions, np.ndarray) and actions.ndim == 2
        if is_table and 0 < (rows := len(reply["actions"])) < self.preset.rows:
            raise Mismatch(
                f"the checkpoint gives {rows} row(s) a query, and the preset executes "
                f"{self.preset.rows}; give the policy 'rows: {rows}' or fewer"
            )
        return reply

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        return _SIGNATURE in get("/act")

    @classmethod
    def serve_checkpoint(
        cls, checkpoint: str, python: str | None, listener: socket.socket, url: str
    ) -> NoReturn:
        server.become_server(server.interpreter(python), checkpoint, listener, url)
