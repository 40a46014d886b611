"""Scripted servers on loopback, which share no code with robotrial's clients or servers."""

import base64
import io
import json
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgpack
import numpy as np
import zmq
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from robotrial.core.policy import Briefing, Query
from robotrial.protocols.client import Client, Endpoint, check_url, protocol_named
from robotrial.protocols.preset import load_preset

PRESETS = {"openpi": "pi05_droid", "groot": "groot_n17_droid", "molmoact2": "molmoact2_droid"}
SCHEMES = {"openpi": "ws", "groot": "tcp", "molmoact2": "http", "openvla": "http", "vla_eval": "ws"}
DROP = object()
"""Returned by a script to hang up instead of replying."""

SCENE = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
WRIST = SCENE + 128
QUERY = Query(
    instruction="put the banana on the plate",
    images={"scene": SCENE, "wrist": WRIST},
    earlier={15: {"scene": SCENE + 1, "wrist": WRIST + 1}},
    state={
        "joint_position": np.array([0.0, -0.625, 0.125, -2.5, 0.25, 1.875, -0.5]),
        "gripper_position": np.array([0.25]),
        "cartesian_position": np.array([0.5, 0.0, 0.25, 3.0, 0.25, -0.5]),
        "ee_position": np.array([-0.25, 0.0, 1.125]),
        "ee_axis_angle": np.array([3.125, 0.0, -0.0625]),
        "gripper_qpos": np.array([0.03125, -0.03125]),
    },
)


def make_client(preset, endpoint):
    endpoint = replace(endpoint, url=check_url(preset, endpoint.url))
    return Client(protocol_named(preset.protocol)(preset, endpoint))


@contextmanager
def client_of(name, port, timeout_s=20.0, warmup_s=20.0, api_key=None, url=None, **changes):
    preset = load_preset(PRESETS.get(name, name), Path()).model_copy(update=changes)
    client = make_client(preset, Endpoint(url or f"127.0.0.1:{port}", timeout_s, warmup_s, api_key))
    try:
        yield client
    finally:
        client.close()


def begin(client):
    client.reset(Briefing(client.preset.meaning, seed=0))


def encode(protocol, message):
    def array(a):
        dtype, shape, data = a.dtype.str, list(a.shape), a.tobytes()
        if protocol == "openpi":
            return {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": shape}
        if protocol == "groot":
            return {b"nd": True, b"type": dtype, b"kind": b"", b"shape": shape, b"data": data}
        return {"__numpy__": base64.b64encode(data).decode(), "dtype": dtype, "shape": shape}

    if protocol == "molmoact2":
        return json.dumps(message, default=array).encode()
    return msgpack.packb(message, default=array)


def decode(data):
    def array(item):
        if b"data" in item:
            dtype = item.get(b"dtype") or item[b"type"]
            return np.frombuffer(item[b"data"], dtype).reshape(item[b"shape"])
        return np.load(io.BytesIO(item["as_npy"])) if "as_npy" in item else item

    return msgpack.unpackb(data, object_hook=array)


def reply_of(protocol, rows):
    if protocol != "groot":
        return encode(protocol, {"actions": rows})
    parts = {"gripper_position": rows[None, :, -1:], "joint_position": rows[None, :, :-1]}
    return encode(protocol, [parts, {}])


def modality(frames=(0,), video=("exterior_image_1_left", "wrist_image_left")):
    joints = ["joint_position", "gripper_position"]
    keys = {"video": video, "state": joints, "action": joints, "language": ["words"]}
    return msgpack.packb(
        {
            kind: {
                "__ModalityConfig__": True,
                "as_json": {
                    "delta_indices": frames if kind == "video" else [0],
                    "modality_keys": k,
                },
            }
            for kind, k in keys.items()
        }
    )


@contextmanager
def _running(target, stop):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join(30)


@contextmanager
def openpi(script, about=b"\x80", **options):
    """`script` takes the bytes of each query, and returns those of the reply."""

    def converse(connection):
        with suppress(ConnectionClosed):
            connection.send(about)
            for request in connection:
                if (reply := script(request)) is DROP:
                    return
                for message in reply if isinstance(reply, tuple) else [reply]:
                    connection.send(message)

    server = serve(converse, "127.0.0.1", 0, max_size=None, close_timeout=0.1, **options)
    port = server.socket.getsockname()[1]
    with _running(server.serve_forever, server.shutdown):
        yield port


@contextmanager
def molmoact2(script, about=b'{"status": "ok", "norm_tag": "franka_droid"}', headers=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer((404, b"<html>Not found</html>") if about is None else about)

        def do_POST(self):
            if headers is not None:
                headers.update(self.headers, path=self.path)
            reply = script(self.rfile.read(int(self.headers["Content-Length"])))
            if reply is not DROP:
                self.answer(reply)

        def answer(self, reply):
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    with server, _running(lambda: server.serve_forever(0.01), server.shutdown):
        yield server.server_port


@contextmanager
def groot(script, about=None, seen=None):
    stopping = threading.Event()
    fixed = {"ping": b"\x80", "reset": b"\x80", "get_modality_config": about or modality()}
    context = zmq.Context()
    replier = context.socket(zmq.REP)
    port = replier.bind_to_random_port("tcp://127.0.0.1")

    def run():
        while not stopping.is_set():
            if not replier.poll(10):
                continue
            request = replier.recv()
            if seen is not None:
                seen.append(request)
            reply = fixed.get(msgpack.unpackb(request)["endpoint"]) or script(request)
            if reply is DROP:
                break
            replier.send(reply)
        context.destroy(linger=0)

    with _running(run, stopping.set):
        yield port


SERVERS = {"openpi": openpi, "groot": groot, "molmoact2": molmoact2}


@contextmanager
def raw(handle=lambda connection: None):
    """A TCP server that gives each connection to `handle`, and then leaves it open."""
    stopping = threading.Event()

    def guarded(connection):
        with suppress(OSError):
            handle(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as connections:
        listener.settimeout(0.01)

        def run():
            while not stopping.is_set():
                with suppress(TimeoutError):
                    connection = connections.enter_context(listener.accept()[0])
                    threading.Thread(target=guarded, args=[connection], daemon=True).start()

        with _running(run, stopping.set):
            yield listener.getsockname()[1]


@contextmanager
def closed_port():
    """Bound, so that no other test can take it, but not listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
