"""The client of NVIDIA's GR00T server (N1.7, N1.6, later N1.5): msgpack over ZeroMQ."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.core.policy import Briefing, Needs, Query
from robotrial.protocols.groot.modality import ENCODERS, Modality, read_modality
from robotrial.protocols.images import prepare
from robotrial.protocols.preset import Preset
from robotrial.protocols.protocol import ShippedProtocol
from robotrial.protocols.state import fields_of, join
from robotrial.protocols.transport.arrays import pack, reply_map, unpack
from robotrial.protocols.transport.connection import Mismatch, Reported, ServerError
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.protocols.transport.zeromq import RequestSocket

_TORCH_SAVE = (
    "an early GR00T N1 or N1.5 server, whose messages are pickles (torch.save), is not supported; "
    "serve the checkpoint from a later revision of Isaac-GR00T"
)


class Groot(ShippedProtocol):
    schemes = ("tcp",)
    default_port = 5555
    server_module = "robotrial.protocols.groot.server"
    usual_preset = "groot_n17_droid"
    server_name = "a ZeroMQ server, as GR00T's is"
    takes_history = True

    def __init__(self, preset: Preset, endpoint: Endpoint) -> None:
        super().__init__(preset, endpoint)
        self._socket: RequestSocket | None = None
        self._modality = replace(Modality.of_preset(preset), steps_back=(0,))
        self._flat: bool | None = None
        """Whether the server runs with its simulation wrapper. Only trying reveals it."""

    def needs(self) -> Needs:
        modality = self._modality
        return replace(
            super().needs(),
            cameras=tuple(dict.fromkeys(self.preset.images[key] for key in modality.video)),
            state=fields_of(self.preset.state[key] for key in modality.state),
            history=tuple(dict.fromkeys(back for back in modality.steps_back if back)),
        )

    def greet(self, deadline: float) -> dict[str, str]:
        said = reply_map(self._ask({"endpoint": "ping"}, deadline))
        reply = reply_map(self._ask({"endpoint": "get_modality_config"}, deadline))
        self.close()
        self._modality, self._flat = read_modality(reply, self.preset), None
        if self.preset.own_text and self.preset.text != self._modality.language:
            raise Mismatch(
                f"the server takes the instruction under {self._modality.language!r}, and the "
                f"preset's 'text' is {self.preset.text!r}; correct 'text'"
            )
        if self._modality.version == "n15" and (self.preset.constants or self.preset.session_id):
            raise Mismatch(
                "a GR00T N1.5 server takes no options, so 'constants' and 'session_id' cannot be "
                "sent; take them out of the preset"
            )
        return {
            "version": f"N1.{self._modality.version[-1]}",
            "video_steps_back": ", ".join(map(str, self._modality.steps_back)),
        } | said

    def reset(self, briefing: Briefing, deadline: float) -> None:
        self.close()
        if self._modality.version != "n15":
            self._ask({"endpoint": "reset", "data": {"options": None}}, deadline)
            # The first query may come minutes later, once a person has set the table.
            self.close()

    def shown(self, query: Query) -> dict[str, NDArray[Any] | str]:
        """Under the flat keys, a frame at a time: `video.KEY[-15]` is from 15 steps back."""
        preset, modality = self.preset, self._modality
        shown: dict[str, NDArray[Any] | str] = {}
        for key in modality.video:
            for back in modality.steps_back:
                images = query.earlier.get(back, query.images) if back else query.images
                shown[_frame_key(key, back)] = prepare(images[preset.images[key]], preset)
        for key in modality.state:
            shown[f"state.{key}"] = join(preset.state[key], query.state).astype(np.float32)
        shown[modality.language] = preset.worded(query.instruction)
        return shown

    def infer(self, query: Query, deadline: float) -> dict[Any, Any]:
        shown = self.shown(query)
        if self._modality.version == "n15":
            return self._get_action(shown, True, deadline)
        if self._flat is not None:
            return self._get_action(shown, self._flat, deadline)
        # The observation is the same either way, so the order of trying affects no outcome.
        likely = self._modality.version == "n16" or self.preset.stock.flat
        errors, kind = [], ServerError
        for flat in (likely, not likely):
            try:
                reply = self._get_action(shown, flat, deadline)
            except ServerError as error:
                errors.append(f"to {'flat' if flat else 'nested'} keys, {error}")
                kind = type(error)
            else:
                self._flat = flat
                return reply
        raise kind("; ".join(errors))

    def close(self) -> None:
        opened, self._socket = self._socket, None
        if opened:
            opened.close()

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        return get("/act").startswith(b"\xff")

    def _as_in_format_1(self) -> None:
        unheeded = {"resize": "pad", "crop_area": 1.0}
        unheeded |= {"constants": {}} if self.preset.stock.version == "n15" else {}
        self.preset = self.preset.model_copy(update=unheeded)

    def _get_action(self, shown: dict[str, Any], flat: bool, deadline: float) -> dict[Any, Any]:
        batched = self._modality.version != "n15"
        data = self._observation(shown, flat, batched)
        if batched:
            data = {"observation": data, "options": self.constants or None}
        reply = self._ask({"endpoint": "get_action", "data": data}, deadline)
        actions = reply_map(reply[0] if isinstance(reply, list) and len(reply) == 2 else reply)
        return {str(key).removeprefix("action."): _rows(v, batched) for key, v in actions.items()}

    def _observation(self, shown: dict[str, Any], flat: bool, batched: bool) -> dict[str, Any]:
        """Video is (batch, time, height, width, 3) and state (batch, time, size)."""
        modality = self._modality
        batch = np.newaxis if batched else ...
        video = {
            key: np.stack([shown[_frame_key(key, back)] for back in modality.steps_back])[batch]
            for key in modality.video
        }
        state = {key: shown[f"state.{key}"][np.newaxis][batch] for key in modality.state}
        text = [shown[modality.language]]
        if not flat:
            return {"video": video, "state": state, "language": {modality.language: [text]}}
        return {
            **{f"video.{key}": frames for key, frames in video.items()},
            **{f"state.{key}": values for key, values in state.items()},
            modality.language: text,
        }

    def _ask(self, request: dict[str, Any], deadline: float) -> Any:
        if self._socket is None or self._socket.is_stale():
            self.close()
            self._socket = RequestSocket(self.endpoint.url, deadline)
        if self.endpoint.api_key:
            request["api_token"] = self.endpoint.api_key
        data = self._socket.exchange(pack(request, ENCODERS[self._modality.version]), deadline)
        if data.startswith(b"PK\x03\x04"):
            raise ServerError(_TORCH_SAVE)
        if data == b"ERROR":
            raise Reported(f"the server says only ERROR; see its log. Note that {_TORCH_SAVE}")
        reply = unpack(data)
        if isinstance(reply, dict) and str(reply.get("error")).startswith("Unauthorized"):
            raise ServerError(f"the server reports: {reply['error']}; check the API key")
        return reply_map(reply) if isinstance(reply, dict) else reply


def _frame_key(key: str, steps_back: int) -> str:
    return f"video.{key}[-{steps_back}]" if steps_back else f"video.{key}"


def _rows(value: Any, batched: bool) -> Any:
    """Takes off the batch of one. N1.5 has none, and squeezes a single column flat."""
    if not isinstance(value, np.ndarray):
        return value[0] if batched and isinstance(value, list) and len(value) == 1 else value
    if value.ndim == 3 and len(value) == 1:
        return value[0]
    return value[:, np.newaxis] if value.ndim == 1 and not batched else value
