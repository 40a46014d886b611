"""Whatever a server sends, and however slowly, each client ends in one of its own errors."""

import random
import socket
import time
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import pytest

from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.protocols import client
from robotrial.protocols.groot import client as groot
from robotrial.protocols.openpi import client as openpi
from robotrial.protocols.preset import load_preset
from robotrial.protocols.transport import arrays, http
from robotrial.protocols.transport.connection import WireError
from robotrial.protocols.vla_eval import client as vla_eval
from tests.mutation import ODD_ARRAYS, ODD_VALUES, mangled, mutants
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, begin, client_of

PRESETS = {
    "openpi": "pi05_droid",
    "groot": "groot_n17_droid",
    "molmoact2": "molmoact2_droid",
    "openvla": "openvla_libero",
    "vla_eval": "vla_eval_libero",
    "lerobot": "smolvla_libero",
}
each_protocol = pytest.mark.parametrize("protocol", PRESETS)
OWN = (Outage, PolicyFailure, InputError)


def conversation(protocol):
    """What a good server says, from the greeting to its first actions."""
    preset = load_preset(PRESETS[protocol], Path())
    rows = np.zeros((preset.rows, preset.meaning.size))
    spec = {"position": {"dims": 3, "format": "delta_xyz"}}
    hello = {
        "model_server": "m",
        "action_spec": spec,
        "observation_params": {"send_state": True},
        "observation_spec": {"state": {"dims": 8, "format": "raw"}},
    }
    parts = {"gripper_position": rows[None, :, -1:], "joint_position": rows[None, :, :-1]}
    return {
        "openpi": [{"name": "m"}, {"name": "m"}, {"actions": rows, "error": None}],
        "groot": [
            {"status": "ok", "error": None},
            msgpack.unpackb(fakes.modality()),
            {},
            [parts, {}],
        ],
        "molmoact2": [{"status": "ok"}, {"actions": rows.tolist(), "error": None}],
        "openvla": [{}, rows[0].tolist()],
        "vla_eval": [
            *[{"type": "hello", "seq": 1, "payload": hello}] * 2,
            {"type": "action", "seq": 3, "payload": {"actions": rows[0]}},
        ],
        "lerobot": [
            {"protocol": "lerobot", "action_size": 7, "weights_sha256": "a"},
            {"actions": rows, "weights_sha256": "a"},
        ],
    }[protocol]


def packed(protocol, message):
    if fakes.SCHEMES.get(protocol, "http") == "http":
        return arrays.pack_json(message)
    return arrays.pack(message, arrays.openpi_array)


def act(policy):
    policy.connect()
    begin(policy)
    return policy.act(QUERY)


@pytest.fixture
def hear(protocol, monkeypatch):
    """Runs a client with its transport replaced by a list of replies. The last one repeats."""
    waiting = []

    def reply(*_):
        return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    class Transport:
        exchange = receive = reply
        __init__ = send = close = is_stale = lambda *_: None

    def request(endpoint, route, deadline, body=None, headers=None, kept=None):
        return 405 if protocol == "openvla" and body is None else 200, reply()

    for module, name in ((openpi, "WebSocket"), (vla_eval, "WebSocket"), (groot, "RequestSocket")):
        monkeypatch.setattr(module, name, Transport)
    monkeypatch.setattr(http, "request", request)
    monkeypatch.setattr(client, "identify", lambda *_: "")
    preset = load_preset(PRESETS[protocol], Path()).model_copy(update={"image_size": None})

    def run(replies):
        waiting[:] = replies
        policy = fakes.make_client(preset, client.Endpoint("127.0.0.1:1", 20, 20))
        try:
            rows = act(policy)
        except Outage as error:
            assert "the protocol raised" not in str(error)
            raise
        assert rows.dtype == np.float64 and rows.shape[1:] == (preset.meaning.size,)

    return run


@each_protocol
def test_any_value_anywhere_in_a_reply_gives_rows_or_the_clients_own_error(protocol, hear):
    good = conversation(protocol)
    replies = [packed(protocol, message) for message in good]
    hear(replies)
    for turn, message in enumerate(good):
        for mutant in mutants(message, (*ODD_VALUES, *ODD_ARRAYS)):
            with suppress(*OWN):
                hear([*replies[:turn], packed(protocol, mutant), *replies[turn + 1 :]])


@each_protocol
def test_damaged_bytes_give_rows_or_the_clients_own_error(protocol, hear):
    replies, rng = [packed(protocol, each) for each in conversation(protocol)], random.Random(1)
    for _ in range(300):
        turn = rng.randrange(len(replies))
        with suppress(*OWN):
            hear([*replies[:turn], mangled(replies[turn], rng), *replies[turn + 1 :]])


@each_protocol
def test_a_deeply_nested_value_gives_the_clients_own_error(protocol, hear):
    """The decoders go deeper than Python does when it prints or compares what they made."""
    good = conversation(protocol)
    replies = [packed(protocol, message) for message in good]
    mark = packed(protocol, "HERE")
    deep = b"[" * 1010 + b"]" * 1010 if mark.startswith(b'"') else b"\x91" * 1010 + b"\x90"
    for turn, message in enumerate(good):
        for mutant in mutants(message, ["HERE"]):
            nested = packed(protocol, mutant).replace(mark, deep)
            with suppress(*OWN):
                hear([*replies[:turn], nested, *replies[turn + 1 :]])


@pytest.mark.parametrize(
    "encoder",
    [arrays.openpi_array, arrays.vla_eval_array, arrays.msgpack_numpy_array, arrays.npy_array],
)
def test_a_damaged_array_is_an_array_or_a_wire_error(encoder):
    good, rng = arrays.pack(np.arange(6.0).reshape(2, 3), encoder), random.Random(2)
    changed = map(msgpack.packb, mutants(msgpack.unpackb(good)))
    for data in (*changed, *(mangled(good, rng) for _ in range(500))):
        with suppress(WireError):
            found = arrays.unpack(data)
            assert not isinstance(found, np.ndarray) or found.nbytes <= len(data)


def hang(connection):
    pass


def drop(connection):
    connection.shutdown(socket.SHUT_RDWR)


def trickle(connection):
    for byte in b"HTTP/1.1 200 OK\r\nPadding: " + b"x" * 10_000:
        connection.sendall(bytes([byte]))
        time.sleep(0.01)


def flood(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        connection.sendall(b"x" * 2**16)


def babble(connection):
    connection.sendall(b"\xff" + random.Random(3).randbytes(5000))


@each_protocol
@pytest.mark.parametrize("vice", [hang, drop, trickle, flood, babble])
def test_a_bad_line_is_an_outage(protocol, vice):
    with (
        fakes.raw(vice) as port,
        client_of(PRESETS[protocol], port, timeout_s=0.1) as policy,
        pytest.raises(Outage),
    ):
        policy.act(QUERY)


@pytest.mark.parametrize("protocol", ["openpi", "molmoact2", "lerobot"])
@pytest.mark.parametrize(
    "actions",
    [None, 3, np.array(1.0), ["x" * 10**6, *[0] * 10**5]],
    ids=["null", "number", "scalar", "400 GB as an array"],
)
def test_actions_that_are_no_table_of_numbers_are_the_policys_failure(protocol, hear, actions):
    *greeting, reply = conversation(protocol)
    with pytest.raises(PolicyFailure):
        hear([packed(protocol, each) for each in (*greeting, reply | {"actions": actions})])
