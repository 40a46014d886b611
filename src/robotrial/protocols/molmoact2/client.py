"""The client of MolmoAct2's server: JSON over HTTP, with arrays in base64."""

from collections.abc import Callable
from typing import Any

from robotrial.core.policy import Briefing, Query
from robotrial.protocols.protocol import ShippedProtocol
from robotrial.protocols.transport.arrays import pack_json, reply_map, unpack_json
from robotrial.protocols.transport.connection import WireError
from robotrial.protocols.transport.http import NEW_ATTEMPT, description, inference


class MolmoAct2(ShippedProtocol):
    schemes = ("http", "https")
    default_port = 8000
    server_module = "robotrial.protocols.molmoact2.server"
    usual_preset = "molmoact2_droid"
    server_name = "a MolmoAct2 server"
    _starting = False

    def greet(self, deadline: float) -> dict[Any, Any]:
        """Its `repo_id` is the same whatever is loaded, and so confirms no checkpoint."""
        status, content = description(self.endpoint, deadline)
        if status != 200:
            raise WireError(f"GET /act gives HTTP {status}, where MolmoAct2 describes itself")
        facts = reply_map(unpack_json(content))
        if "status" not in facts:
            raise WireError("GET /act does not give MolmoAct2's description of itself")
        return facts

    def reset(self, briefing: Briefing, deadline: float) -> None:
        self._starting = True

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        preset, shown = self.preset, self.shown(query)
        fields = {key: shown[key] for key in (*preset.images, preset.text, *preset.state)}
        headers = {NEW_ATTEMPT: "1"} if self._starting else {}
        content = inference(self.endpoint, pack_json(fields | self.constants), deadline, headers)
        self._starting = False
        return reply_map(unpack_json(content))

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        return b'"norm_tag"' in get("/act")
