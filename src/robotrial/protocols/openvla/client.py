"""The client of OpenVLA's and OpenVLA-OFT's `deploy.py`: JSON over HTTP, with arrays in base64."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from robotrial.core.policy import Briefing, Query
from robotrial.protocols.protocol import ShippedProtocol
from robotrial.protocols.transport.arrays import as_chunk, pack_json, unpack_json
from robotrial.protocols.transport.connection import Reported, WireError
from robotrial.protocols.transport.http import NEW_ATTEMPT, description, inference

_FILTERED = "_no_noops"
"""Ends the name of a LIBERO dataset from which the idle steps were taken out."""


class OpenVla(ShippedProtocol):
    schemes = ("http", "https")
    default_port = 8000
    server_module = "robotrial.protocols.openvla.server"
    usual_preset = "openvla_libero"
    server_name = "a server like OpenVLA's"
    state_dtype = np.float64
    _starting = False
    _working: dict[str, Any] | None = None
    """The constants with which this server has answered."""

    def greet(self, deadline: float) -> dict[Any, Any]:
        """The server says nothing of itself, and takes only POST."""
        self._working = None
        status, _ = description(self.endpoint, deadline)
        if status != 405:
            raise WireError(f"GET /act gives HTTP {status}, where OpenVLA's server gives 405")
        return {}

    def reset(self, briefing: Briefing, deadline: float) -> None:
        self._starting = True

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        shown = self.shown(query)
        headers = {NEW_ATTEMPT: "1"} if self._starting else {}
        for constants in self._candidates():
            body = pack_json(shown | constants | self.session)
            content = inference(self.endpoint, body, deadline, headers)
            # Every failure is this one word, with the status 200.
            if content.strip() != b'"error"':
                self._starting, self._working = False, constants
                if isinstance(reply := unpack_json(content), str | dict):
                    raise WireError("the reply is not a bare array, as OpenVLA's is")
                return {self.preset.parts[0].key: as_chunk(reply, self.preset.rows)}
        raise Reported(
            'the server reports "error", and only its own log says why. The usual causes are a '
            "checkpoint without the preset's 'unnorm_key', and mixing up the presets of OpenVLA "
            "and OpenVLA-OFT"
        )

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        return get("/act").startswith((b"HTTP/1.1 405", b"HTTP/1.0 405"))

    def ignored(self) -> Iterator[str]:
        if self.preset.reply:
            yield "OpenVLA's reply is one bare array, with no keys; take 'reply' out of the preset"
        yield from super().ignored()

    def _candidates(self) -> list[dict[str, Any]]:
        """Upstream's evaluation looks for a suite's statistics under two names, in this order."""
        if self._working is not None:
            return [self._working]
        constants = self.preset.constants
        key = constants.get("unnorm_key")
        if isinstance(key, str) and key.startswith("libero_") and not key.endswith(_FILTERED):
            return [constants, constants | {"unnorm_key": key + _FILTERED}]
        return [constants]
