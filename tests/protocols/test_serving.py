"""`robotrial serve` as a process, seen by our clients, plain libraries and openpi's own client."""

import http.client
import json
import random
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import zmq
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.core.policy import Needs
from robotrial.protocols.client import protocol_named
from robotrial.protocols.images import fit
from robotrial.protocols.serving.listening import serve
from robotrial.protocols.state import eef_9d, split
from robotrial.protocols.transport import http as http_client
from robotrial.protocols.transport.websocket import WebSocket
from robotrial.protocols.transport.zeromq import RequestSocket
from tests import outside
from tests.mutation import mangled, mutants
from tests.protocols import fakes, upstream
from tests.protocols.echo import Needy
from tests.protocols.fakes import PRESETS, QUERY, begin, client_of

USUAL_PRESETS = {name: protocol_named(name).usual_preset for name in fakes.SCHEMES}
ECHO = "tests.protocols.echo:Echo"
COMMAND = """
import signal, typer
from robotrial.cli.serve import serve
signal.signal(signal.SIGINT, signal.default_int_handler)
typer.run(serve)
"""


@pytest.fixture(scope="module")
def port_of():
    """Starts each server once. Each must end on Ctrl-C."""
    started = {}

    def port_of(protocol, preset=None):
        if (protocol, preset) not in started:
            options = [
                "--protocol",
                protocol,
                "--port",
                "0",
                *(["--preset", preset] * bool(preset)),
            ]
            command = [sys.executable, "-P", "-c", COMMAND, ECHO, *options]
            process = subprocess.Popen(command, cwd=outside.ROOT, stdout=subprocess.PIPE, text=True)
            started[protocol, preset] = process, process.stdout.readline().split()[-1]
        scheme, _, port = started[protocol, preset][1].partition("://127.0.0.1:")
        assert scheme == fakes.SCHEMES[protocol]
        return int(port)

    yield port_of
    try:
        for process, _ in started.values():
            process.send_signal(signal.SIGINT)
        assert {process.wait(30) for process, _ in started.values()} <= {130}
    finally:
        for process, _ in started.values():
            process.kill()
            process.stdout.close()


@pytest.mark.parametrize(("protocol", "rows"), [("openpi", 15), ("groot", 40), ("molmoact2", 15)])
def test_a_policy_sees_the_query_and_is_reset_for_each_attempt(port_of, protocol, rows):
    with client_of(protocol, port_of(protocol)) as client:
        assert client.connect()["policy"] == ECHO
        client.warm_up(QUERY)
        for _ in range(2):
            begin(client)
            first, second = client.act(QUERY), client.act(QUERY)
            assert first[0].tolist() == [1, 69, 199, 0.125, 27, 0, 0, 0]
            assert second[0, 0] == 2
    assert first.shape == (rows, 8)
    held = [0] * 7 if protocol == "openpi" else first[1, :7].tolist()
    assert first[-1].tolist() == [*held, 1]


@pytest.mark.parametrize("protocol", PRESETS)
def test_a_crash_is_reported_bad_actions_are_passed_on_and_the_server_lives(port_of, protocol):
    with client_of(protocol, port_of(protocol)) as client:
        client.connect()
        with pytest.raises(Outage, match="told to crash"):
            client.act(replace(QUERY, instruction="crash"))
        with pytest.raises(PolicyFailure):
            client.act(replace(QUERY, instruction="ragged"))
        assert client.act(QUERY)[0, 1] == 69


@pytest.mark.parametrize("version", ["n15", "n16"])
def test_groot_on_libero_gives_one_for_an_open_gripper(port_of, tmp_path, version):
    preset = tmp_path / "old.yaml"
    preset.write_text(f"extends: groot_n17_libero\nstock: {{version: {version}}}")
    with client_of("groot_n17_libero", port_of("groot", str(preset))) as client:
        assert client.connect()["version"] == f"N1.{version[-1]}"
        rows = client.act(QUERY)
    assert (rows[0, 3], rows[:3, -1].tolist()) == (-0.0625, [1, 0, 0])


def test_a_gripper_that_is_not_last_on_the_wire_is_last_for_both_policy_and_host(port_of, tmp_path):
    preset = tmp_path / "early.yaml"
    preset.write_text("extends: pi05_droid\ngripper_column: 1")
    port = port_of("openpi", str(preset))
    with client_of("openpi", port) as plain, client_of(str(preset), port) as knowing:
        assert plain.act(QUERY)[1].tolist() == [1, 1, 69, 199, 0.125, 27, 0, 0]
        assert knowing.act(QUERY)[1].tolist() == [1, 69, 199, 0.125, 27, 0, 0, 1]


@pytest.mark.parametrize(
    ("protocol", "preset", "shape", "gripper"),
    [
        ("openvla", "openvla_libero", (1, 7), 1),
        ("openvla", "openvla_oft_libero", (8, 7), 1),
        ("vla_eval", "vla_eval_libero", (1, 7), -1),
    ],
)
def test_the_libero_protocols_reset_and_survive_a_crash(port_of, protocol, preset, shape, gripper):
    with client_of(preset, port_of(protocol, preset)) as client:
        client.connect()
        with pytest.raises(Outage, match="the server reports"):
            client.act(replace(QUERY, instruction="crash"))
        for _ in range(2):
            begin(client)
            first, second = client.act(QUERY), client.act(QUERY)
            assert (first.shape, first[0, -1], first[0, 0], second[0, 0]) == (shape, gripper, 1, 2)


@pytest.mark.parametrize("protocol", USUAL_PRESETS)
def test_a_damaged_request_gets_an_answer_and_the_server_lives(port_of, protocol, monkeypatch):
    """Each is put in the place of a query, in our own client's transport."""
    scheme, rng, sent, damaged = fakes.SCHEMES[protocol], random.Random(6), [], []
    owner, name, at = {
        "ws": (WebSocket, "send", 1),
        "tcp": (RequestSocket, "exchange", 1),
        "http": (http_client, "request", 3),
    }[scheme]
    send = getattr(owner, name)

    def tampering(*arguments):
        body = (arguments[at:] and arguments[at]) or b""
        if QUERY.instruction.encode() in body and b"episode_start" not in body:
            sent.append(body)
            if damaged:
                arguments = (*arguments[:at], damaged.pop(), *arguments[at + 1 :])
        return send(*arguments)

    monkeypatch.setattr(owner, name, tampering)
    with client_of(USUAL_PRESETS[protocol], port_of(protocol), image_size=None) as client:
        client.connect()
        begin(client)
        good = client.act(QUERY)
        load, dump = (msgpack.unpackb, msgpack.packb)
        if scheme == "http":
            load, dump = json.loads, lambda message: json.dumps(message).encode()
        requests = [
            *map(dump, mutants(load(sent[0]))),
            *(mangled(sent[0], rng) for _ in range(200)),
        ]
        if protocol == "vla_eval":
            # Its protocol answers no message of a type that it does not know.
            kind = msgpack.packb("type") + msgpack.packb("observation")
            requests = [request for request in requests if kind in request]
        for request in rng.sample(requests, 40):
            damaged.append(request)
            try:
                with suppress(PolicyFailure):
                    client.act(QUERY)
            except Outage as outage:
                # An answer that repeats a changed `seq` is still an answer.
                assert re.search("the server reports|not vla-eval's answer", str(outage)), request
                client.connect()
        assert not damaged
        begin(client)
        np.testing.assert_array_equal(client.act(QUERY), good)


VLA_EVAL_CLIENT = """
import sys
import anyio
import numpy as np
from vla_eval.connection import Connection
from vla_eval.specs import GRIPPER_CLOSE_POS, DimSpec

async def main():
    connection = Connection(f"ws://127.0.0.1:{sys.argv[1]}")
    await connection.connect()
    gripper = DimSpec.from_dict(connection.server_info["action_spec"]["gripper"])
    assert gripper.is_compatible(GRIPPER_CLOSE_POS)[0]
    await connection.start_episode({"task": {}})
    image = np.full((8, 8, 3), (9, 8, 7), np.uint8)
    images = {"agentview": image, "wrist": image}
    observation = {"images": images, "states": np.arange(8.0), "task_description": "go"}
    reply = await connection.act(observation)
    await connection.close()
    print(reply["actions"].tolist())

anyio.run(main)
"""


def test_vla_evals_own_client_is_served(port_of):
    port = port_of("vla_eval", "vla_eval_libero")
    command = [outside.python_of("vla-eval"), "-c", VLA_EVAL_CLIENT, str(port)]
    assert json.loads(subprocess.check_output(command, timeout=120, env={})) == [
        1,
        9,
        7,
        5,
        2,
        0,
        -1,
    ]


def fetch(port, method, path, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, body)
    with connection.getresponse() as response:
        answer = response.status, response.read()
    connection.close()
    return answer


def test_openpi_health_and_errors_are_the_stock_servers(port_of):
    port = port_of("openpi")
    assert fetch(port, "GET", "/healthz") == (200, b"OK\n")
    assert fetch(port, "GET", "/")[0] == 426
    for request in (b"\xc1", "text", b"\x80"):
        with connect(f"ws://127.0.0.1:{port}", proxy=None) as connection:
            connection.recv(30)
            connection.send(request)
            assert connection.recv(30).startswith("Traceback")
            with pytest.raises(ConnectionClosed, match="1011"):
                connection.recv(30)


def test_molmoact2_health_and_errors_are_the_stock_servers(port_of):
    port = port_of("molmoact2")
    assert json.loads(fetch(port, "GET", "/healthz")[1]) == {"status": "ok"}
    assert fetch(port, "GET", "/health")[0] == 404
    assert [fetch(port, "POST", "/act", body)[0] for body in (b"{", b"[]", b"{}")] == [400] * 3
    images = dict.fromkeys(("external_cam", "wrist_cam"), fakes.SCENE)
    body = fakes.encode("molmoact2", {**images, "instruction": "go", "state": np.zeros(7)})
    status, reply = fetch(port, "POST", "/act", body)
    assert (status, "must hold 8" in json.loads(reply)["error"]) == (500, True)


def test_groot_survives_kill_and_rubbish_and_answers_upstreams_request(port_of):
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo, socket.linger = 30_000, 0
        socket.connect(f"tcp://127.0.0.1:{port_of('groot')}")

        def ask(request):
            socket.send(request)
            return fakes.decode(socket.recv())

        for request in (b"\xc1", b"\x80", msgpack.packb({"endpoint": "kill"})):
            assert list(ask(request)) == ["error"]
        actions, _ = ask(upstream.groot_request("n17"))
        config = ask(msgpack.packb({"endpoint": "get_modality_config"}))
    joints = actions["joint_position"]
    assert (joints.shape, joints.dtype, joints[0, 0, 1]) == ((1, 40, 7), np.float32, 69)
    stock = msgpack.unpackb(upstream.groot_modality("n17"))
    assert all(config[kind] == stock[kind] for kind in ("video", "state", "language"))


OPENPI_CLIENT = """
import sys
import numpy as np
from openpi_client import image_tools, websocket_client_policy

images = np.load(sys.argv[2])
resized = {
    f"{key} {h} {w}": image_tools.resize_with_pad(images[key], h, w)
    for key in images for h, w in [(224, 224), (180, 320)]
}
policy = websocket_client_policy.WebsocketClientPolicy("127.0.0.1", int(sys.argv[1]))
reply = policy.infer({
    "observation/exterior_image_1_left": np.full((224, 224, 3), (9, 8, 7), np.uint8),
    "observation/wrist_image_left": np.full((224, 224, 3), (3, 2, 1), np.uint8),
    "observation/joint_position": np.arange(7.0),
    "observation/gripper_position": np.float32(0.5),
    "prompt": "wave",
})
assert "infer_ms" in reply["server_timing"]
np.savez(sys.argv[3], actions=reply["actions"], **resized)
"""


def test_openpis_own_client_is_served_and_resizes_as_we_do(port_of, tmp_path):
    sizes = [(720, 1280), (180, 320), (256, 256), (481, 333), (224, 224), (7, 11)]
    random = np.random.default_rng(0)
    images = {f"{h}x{w}": random.integers(0, 256, (h, w, 3), np.uint8) for h, w in sizes}
    np.savez(tmp_path / "in.npz", **images)
    command = [outside.python_of("openpi"), "-c", OPENPI_CLIENT, str(port_of("openpi"))]
    subprocess.run([*command, "in.npz", "out.npz"], cwd=tmp_path, check=True, timeout=60, env={})
    with np.load(tmp_path / "out.npz") as theirs:
        assert theirs["actions"].shape == (15, 8)
        assert theirs["actions"][0].tolist() == [1, 9, 1, 2, 4, 0, 0, 0]
        for key, image in images.items():
            for h, w in [(224, 224), (180, 320)]:
                np.testing.assert_array_equal(fit(image, (h, w)), theirs[f"{key} {h} {w}"])


def test_a_served_policy_gets_droids_pose_back_from_groots():
    pose = QUERY.state["cartesian_position"]
    state = split({"pose": ["eef_9d"]}, {"pose": eef_9d(pose)})
    np.testing.assert_allclose(state["cartesian_position"], pose, atol=1e-12)


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        (Needy.declared, "answers in joint_velocity"),
        (Needs(None, privileged=True), "true object poses"),
        (Needs(None, cameras=("overhead",)), "overhead"),
        (Needs(None, state=("cartesian_position",)), "cartesian_position"),
        (Needs(None, history=(3,)), "steps back"),
    ],
)
def test_needs_that_the_preset_cannot_meet_are_refused(monkeypatch, needs, message):
    monkeypatch.setattr(Needy, "declared", needs)
    with pytest.raises(InputError, match=message):
        serve("tests.protocols.echo:Needy", "molmoact2", None, "127.0.0.1", 0, pytest.fail)


@pytest.mark.parametrize("protocol", PRESETS)
def test_a_port_in_use_is_named(protocol):
    with fakes.raw() as port, pytest.raises(InputError, match=f"port {port} is already in use"):
        serve(ECHO, protocol, None, "127.0.0.1", port, pytest.fail)


def test_a_preset_of_another_protocol_is_refused():
    with pytest.raises(InputError, match="speaks openpi, not groot"):
        serve(ECHO, "groot", "pi05_droid", "127.0.0.1", 0, pytest.fail)
