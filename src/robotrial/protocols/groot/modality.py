"""What a GR00T server says of itself: its version, and the keys and frames that it takes."""

import json
import operator
from dataclasses import dataclass
from typing import Any

from robotrial.protocols.preset import MAX_HISTORY_STEPS, Preset
from robotrial.protocols.transport.arrays import Encoder, msgpack_numpy_array, npy_array
from robotrial.protocols.transport.connection import ServerError, WireError

MARKERS = {
    "n15": "__ModalityConfig_class__",
    "n16": "__ModalityConfig_class__",
    "n17": "__ModalityConfig__",
}
ENCODERS: dict[str, Encoder] = {"n15": npy_array, "n16": npy_array, "n17": msgpack_numpy_array}


@dataclass(frozen=True)
class Modality:
    """Keys are bare: N1.5's prefixes, such as `video.`, are taken off."""

    version: str
    video: tuple[str, ...]
    steps_back: tuple[int, ...]
    """One for each frame of video, in the order sent. 0 is the present."""
    state: tuple[str, ...]
    language: str

    @classmethod
    def of_preset(cls, preset: Preset) -> "Modality":
        steps_back = (*sorted(set(preset.stock.history), reverse=True), 0)
        version = preset.stock.version
        return cls(version, tuple(preset.images), steps_back, tuple(preset.state), preset.text)


def read_modality(reply: dict[Any, Any], preset: Preset) -> Modality:
    """The server's reply to `get_modality_config`, if the preset can give it what it takes."""
    try:
        version, keys, deltas = _parse(reply)
        language = keys["language"][0]
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise WireError("the ZeroMQ server there gives no GR00T modality config") from None
    remedy = "use the preset made for this checkpoint, or write one that has its keys"
    for kind, known in (("video", preset.images), ("state", preset.state)):
        if lacking := [key for key in keys[kind] if key not in known]:
            raise ServerError(
                f"the server takes {kind} {lacking}, which the preset lacks; {remedy}"
            )
    if lacking := [part.key for part in preset.parts if part.key not in keys["action"]]:
        raise ServerError(f"the server gives actions {keys['action']}, not {lacking}; {remedy}")
    if keys["state"] and deltas["state"] != [0]:
        raise ServerError("the server takes earlier states, and robotrial sends only the present")
    frames = deltas["video"]
    if not 0 < len(frames) <= MAX_HISTORY_STEPS or not all(
        -MAX_HISTORY_STEPS <= delta <= 0 for delta in frames
    ):
        raise ServerError(f"the server takes video from outside the last {MAX_HISTORY_STEPS} steps")
    steps_back = tuple(-delta for delta in frames)
    return Modality(version, tuple(keys["video"]), steps_back, tuple(keys["state"]), language)


def _parse(reply: dict[Any, Any]) -> tuple[str, dict[str, list[str]], dict[str, list[int]]]:
    video = reply["video"]
    is_text = isinstance(video["as_json"], str)
    version = "n15" if is_text else "n17" if MARKERS["n17"] in video else "n16"
    keys, deltas = {}, {}
    for kind in ("video", "state", "action", "language"):
        body = json.loads(reply[kind]["as_json"]) if is_text else reply[kind]["as_json"]
        keys[kind] = [key.removeprefix(f"{kind}.") for key in body["modality_keys"]]
        deltas[kind] = [operator.index(delta) for delta in body["delta_indices"]]
    return version, keys, deltas
