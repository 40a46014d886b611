"""The client of our own server for LeRobot policies, `robotrial_hosts.lerobot_server`."""

from typing import Any

import numpy as np

from robotrial.policies.arrays import pack_json, reply_map, unpack_json
from robotrial.policies.client import Client
from robotrial.policies.http import description, inference
from robotrial.policies.line import Mismatch, ServerError, WireError
from robotrial.policy import Briefing, Query


class LeRobotClient(Client):
    """The server keeps nothing between queries, so each says whose turn of which seed it is."""

    schemes = ("http", "https")
    default_port = 8000
    _seed = _asked = 0
    _weights: str | None = None

    def greet(self, deadline: float) -> dict[Any, Any]:
        status, content = description(self.endpoint, deadline)
        if b'"protocol": "lerobot"' not in content:
            raise WireError(
                f"GET /act gives HTTP {status}, and not from `robotrial serve --protocol lerobot`"
            )
        facts = reply_map(unpack_json(content, arrays=False))
        self._weights = facts.get("weights_sha256")
        meaning, size = self.preset.meaning, facts.get("action_size")
        if meaning and size != meaning.size:
            raise Mismatch(
                f"the checkpoint's actions have {size} values, and {self.preset.action} has "
                f"{meaning.size}; serve a checkpoint that was trained for this host"
            )
        return facts

    def reset(self, briefing: Briefing) -> None:
        self._seed, self._asked = briefing.seed, 0

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        observation = self.shown(query) | self.preset.constants
        body = pack_json({"observation": observation, "seed": self._seed, "query": self._asked})
        self._asked += 1
        answer = unpack_json(inference(self.endpoint, body, deadline))
        if isinstance(answer, dict) and "mismatch" in answer:
            raise Mismatch(str(answer["mismatch"]))
        reply = reply_map(answer)
        # No connection is kept, so a restart between two queries would pass unnoticed.
        if self._weights is not None and str(self._weights) != str(reply.get("weights_sha256")):
            raise ServerError("the server now holds other weights than when it was greeted")
        # Anything but a table of actions is the policy's failure, as on the other protocols.
        actions = reply.get("actions")
        is_table = isinstance(actions, np.ndarray) and actions.ndim == 2
        if is_table and 0 < (rows := len(reply["actions"])) < self.preset.rows:
            raise Mismatch(
                f"the checkpoint's chunks have {rows} rows, and the preset executes "
                f"{self.preset.rows}; give the policy 'rows: {rows}' or fewer"
            )
        return reply
