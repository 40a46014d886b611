"""A server that answers as GR00T's does, except that nothing on the wire can stop it."""

import json
import socket
from typing import Any

import numpy as np
import zmq

from robotrial.protocols.groot.modality import ENCODERS, MARKERS, Modality
from robotrial.protocols.serving.served import MAX_REQUEST_BYTES, BadRequest, Served, log
from robotrial.protocols.transport.arrays import pack, unpack
from robotrial.protocols.transport.connection import WAKE_S


def run(served: Served, listener: socket.socket) -> None:
    modality = Modality.of_preset(served.preset)
    host, port = listener.getsockname()[:2]
    with zmq.Context() as context, context.socket(zmq.REP) as replier:
        replier.linger = 0
        replier.maxmsgsize = MAX_REQUEST_BYTES
        replier.ipv6 = ":" in host
        listener.setblocking(False)
        replier.setsockopt(zmq.USE_FD, listener.detach())
        replier.bind(f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}")
        while True:
            if not replier.poll(int(1000 * WAKE_S)):
                continue
            message = replier.recv_multipart()[0]
            try:
                reply = _handle(served, modality, unpack(message))
            except Exception as error:
                log.error("cannot answer: %s", error, exc_info=not isinstance(error, BadRequest))
                reply = {"error": str(error) or type(error).__name__}
            replier.send(pack(reply, ENCODERS[modality.version]))


def _handle(served: Served, modality: Modality, request: Any) -> Any:
    if not isinstance(request, dict):
        raise BadRequest("a request must be a msgpack map")
    endpoint, early = request.get("endpoint", "get_action"), modality.version == "n15"
    if endpoint == "ping":
        return {"status": "ok", "message": "Server is running", **served.facts}
    if endpoint == "get_modality_config":
        return _modality_config(served, modality)
    if endpoint == "reset" and not early:
        served.reset()
        return {}
    if endpoint != "get_action":
        raise BadRequest(f"Unknown endpoint: {endpoint}")
    try:
        observation = request["data"] if early else request["data"]["observation"]
        flat = "video" not in observation
        fields, earlier = _fields(observation, modality, flat)
    except KeyError as error:
        raise BadRequest(f"missing required field: {error}") from None
    parts = served.answer(fields, earlier)
    prefix = "action." if flat else ""
    actions = {prefix + key: rows if early else rows[np.newaxis] for key, rows in parts.items()}
    return actions if early else [actions, {}]


def _fields(
    observation: dict[str, Any], modality: Modality, flat: bool
) -> tuple[dict[str, Any], dict[int, dict[str, Any]]]:
    """The present's fields, and the images by steps back. Takes either layout of keys."""
    batch = () if modality.version == "n15" else (1,)

    def take(kind: str, key: str, dtype: type, times: int, rank: int) -> Any:
        array = observation[f"{kind}.{key}"] if flat else observation[kind][key]
        lead = (*batch, times)
        if not isinstance(array, np.ndarray) or array.dtype != dtype or array.shape[:-rank] != lead:
            shape = ", ".join([*map(str, lead), "H, W, 3" if kind == "video" else "D"])
            raise BadRequest(f"{kind}.{key} must be a {dtype.__name__} array of shape ({shape})")
        return array[0] if batch else array

    times = len(modality.steps_back)
    video = {key: take("video", key, np.uint8, times, 3) for key in modality.video}
    frames = {
        back: {key: video[key][index] for key in video}
        for index, back in enumerate(modality.steps_back)
    }
    state = {key: take("state", key, np.float32, 1, 1)[0] for key in modality.state}
    text = (observation if flat else observation["language"])[modality.language]
    while isinstance(text, list) and len(text) == 1:
        (text,) = text
    text = text.item() if isinstance(text, np.ndarray) else text
    return {**frames[0], **state, modality.language: text}, frames


def _modality_config(served: Served, modality: Modality) -> dict[str, Any]:
    kinds = {
        "video": ([-back for back in modality.steps_back], modality.video),
        "state": ([0], modality.state),
        "action": (list(range(served.rows)), tuple(part.key for part in served.preset.parts)),
        "language": ([0], (modality.language,)),
    }
    unused = dict.fromkeys(("sin_cos_embedding_keys", "mean_std_embedding_keys", "action_configs"))
    config = {}
    for kind, (deltas, keys) in kinds.items():
        body: Any = {"delta_indices": deltas, "modality_keys": keys, **unused}
        if modality.version == "n15":
            named = keys if kind == "language" else [f"{kind}.{key}" for key in keys]
            body = json.dumps({"delta_indices": deltas, "modality_keys": named})
        config[kind] = {MARKERS[modality.version]: True, "as_json": body}
    return config
