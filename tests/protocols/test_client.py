"""Who is blamed for each fault, on every protocol."""

import base64
import hashlib
import io
import pickle
import re
import signal
import threading
import time
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from robotrial.core.errors import Outage, PolicyFailure
from robotrial.protocols.transport import websocket
from robotrial.protocols.transport.connection import MAX_REPLY_BYTES
from tests.protocols import fakes
from tests.protocols.fakes import DROP, QUERY, SERVERS, begin, client_of, encode, reply_of

ROWS = np.arange(160.0).reshape(20, 8)
each_protocol = pytest.mark.parametrize("protocol", SERVERS)


def ask(protocol, reply, **settings):
    with (
        SERVERS[protocol](lambda _: reply) as port,
        client_of(protocol, port, **settings) as client,
    ):
        client.connect()
        return client.act(QUERY)


@each_protocol
def test_rows_come_back_untouched(protocol):
    rows = ROWS.copy()
    rows[3, 2], rows[4, 7] = np.nan, 0.4
    np.testing.assert_array_equal(ask(protocol, reply_of(protocol, rows)), rows)


@each_protocol
@pytest.mark.parametrize("rows", [np.zeros((5, 7)), np.zeros((0, 8)), np.full((5, 8), "a")])
def test_misshapen_actions_are_the_policys_failure(protocol, rows):
    with pytest.raises(PolicyFailure):
        ask(protocol, reply_of(protocol, rows))


@pytest.mark.parametrize("protocol", ["openpi", "molmoact2"])
@pytest.mark.parametrize(
    "reply",
    [{}, {"actions": None}, {"actions": [[0] * 8, [0] * 7]}, {"actions": np.zeros((2, 5, 8))}],
)
def test_missing_or_ragged_actions_are_the_policys_failure(protocol, reply):
    with pytest.raises(PolicyFailure):
        ask(protocol, encode(protocol, reply))


@pytest.mark.parametrize("gripper", [{}, {"gripper_position": np.zeros((1, 4, 1))}])
def test_groot_parts_that_do_not_fit_together_are_the_policys_failure(gripper):
    with pytest.raises(PolicyFailure):
        ask("groot", encode("groot", [{"joint_position": np.zeros((1, 5, 7)), **gripper}, {}]))


@each_protocol
def test_warming_up_leaves_bad_actions_for_an_attempt_to_count(protocol):
    reply = reply_of(protocol, np.zeros((5, 3)))
    with SERVERS[protocol](lambda _: reply) as port, client_of(protocol, port) as client:
        client.connect()
        client.warm_up(QUERY)
        with pytest.raises(PolicyFailure, match="shape"):
            client.act(QUERY)


@each_protocol
@pytest.mark.parametrize("reply", [DROP, b"", b"\xc1 rubbish", b"7", b"[" * 5000, b"\x91" * 5000])
def test_a_drop_or_rubbish_is_an_outage(protocol, reply):
    with pytest.raises(Outage) as caught:
        ask(protocol, reply)
    assert "no answer within" not in str(caught.value)


@each_protocol
def test_an_oversize_reply_is_an_outage_that_states_the_limit(protocol):
    with pytest.raises(Outage, match="limit of 8 MiB"):
        ask(protocol, encode(protocol, {"actions": ROWS, "more": "x" * MAX_REPLY_BYTES}))


def test_a_declared_size_is_refused_before_it_is_allocated():
    header = io.BytesIO()
    declared = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 8)}
    np.lib.format.write_array_header_1_0(header, declared)
    array = {"__ndarray_class__": True, "as_npy": header.getvalue()}
    with pytest.raises(Outage, match="more values than the limit"):
        ask("groot", msgpack.packb([{"joint_position": array}, {}]))


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    data, npy = pickle.dumps(Marker()), io.BytesIO()
    np.save(npy, np.array([Marker()], dtype=object))
    arrays = [
        {b"nd": True, b"type": [["", "|O"]], b"kind": b"O", b"shape": [1], b"data": data},
        {"__ndarray_class__": True, "as_npy": npy.getvalue()},
    ]
    for reply in [data, b"PK\x03\x04" + data, b"ERROR", *map(msgpack.packb, arrays)]:
        with pytest.raises(Outage, match="pickle"):
            ask("groot", reply)
    assert not (tmp_path / "unpickled").exists()


@each_protocol
@pytest.mark.parametrize(("call", "key"), [("act", "timeout_s"), ("warm_up", "warmup_s")])
@pytest.mark.parametrize("reconnect", [True, False])
def test_a_late_reply_is_never_returned_and_the_next_call_works(protocol, call, key, reconnect):
    given_up = threading.Event()

    def script(request):
        if b"first" in request:
            given_up.wait(20)
            return reply_of(protocol, -ROWS)
        return reply_of(protocol, ROWS)

    with SERVERS[protocol](script) as port, client_of(protocol, port) as client:
        client.connect()
        patient, client.protocol.endpoint = client.endpoint, replace(client.endpoint, **{key: 0.1})
        with pytest.raises(Outage, match=f"within 0.1 s.*raise {key}"):
            getattr(client, call)(replace(QUERY, instruction="first"))
        given_up.set()
        client.protocol.endpoint = patient
        if reconnect:
            client.connect()
        np.testing.assert_array_equal(client.act(QUERY), ROWS)


@each_protocol
def test_ctrl_c_interrupts_a_wait(protocol):
    interrupted, in_time = threading.Event(), []

    def script(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        in_time.append(interrupted.wait(20))
        return DROP

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with SERVERS[protocol](script) as port, client_of(protocol, port, timeout_s=1e9) as client:
        client.connect()
        with pytest.raises(KeyboardInterrupt):
            client.act(QUERY)
        interrupted.set()
    signal.signal(signal.SIGINT, previous)
    assert False not in in_time


def open_websocket(connection):
    key = re.search(rb"Key: (\S+)", connection.recv(4096))[1]
    accept = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
    connection.sendall(
        b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: %s\r\n\r\n\x82\x01\x80" % accept
    )


@pytest.mark.parametrize(
    ("protocol", "start"),
    [
        ("openpi", b"\x82\x7e\xff\xff"),
        ("molmoact2", b"HTTP/1.1 200 OK\r\nSlow: "),
        ("molmoact2", b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n"),
    ],
)
def test_a_server_that_dribbles_misses_the_deadline(protocol, start):
    def dribble(connection):
        if protocol == "openpi":
            open_websocket(connection)
        connection.recv(2**20)
        connection.sendall(start)
        while True:
            connection.sendall(b"x")
            time.sleep(0.02)

    with (
        fakes.raw(dribble) as port,
        client_of(protocol, port, timeout_s=0.2, image_size=None) as client,
        pytest.raises(Outage, match=r"no answer within 0\.2 s"),
    ):
        client.act(QUERY)


@pytest.mark.parametrize("protocol", ["openpi", "molmoact2"])
def test_a_server_that_never_reads_misses_the_deadline(protocol):
    large = np.zeros((1500, 1500, 3), np.uint8)
    with (
        fakes.raw(open_websocket if protocol == "openpi" else lambda _: None) as port,
        client_of(protocol, port, timeout_s=0.3, image_size=None) as client,
        pytest.raises(Outage, match=r"no answer within 0\.3 s"),
    ):
        client.act(replace(QUERY, images={"scene": large, "wrist": large}))


def test_a_second_reply_to_one_query_is_not_taken_for_the_next():
    def answer_twice(connection):
        open_websocket(connection)
        connection.recv(2**20)
        reply = reply_of("openpi", ROWS[:1])
        connection.sendall((b"\x82%c" % len(reply) + reply) * 2)

    with fakes.raw(answer_twice) as port, client_of("openpi", port, image_size=None) as client:
        client.act(QUERY)
        with pytest.raises(Outage, match="answers no request"):
            client.act(QUERY)


def test_a_reply_in_fragments_is_put_together():
    reply = reply_of("openpi", ROWS)
    np.testing.assert_array_equal(ask("openpi", [reply[:100], reply[100:]]), ROWS)


@pytest.mark.parametrize("mid_attempt", [False, True])
def test_a_connection_that_the_server_gave_up_on_while_idle_voids_nothing(mid_attempt, monkeypatch):
    accepted = []

    def answer_once(connection):
        accepted.append(connection)
        open_websocket(connection)
        connection.recv(2**20)
        reply = reply_of("openpi", ROWS[:1])
        connection.sendall(b"\x82%c" % len(reply) + reply)

    with fakes.raw(answer_once) as port, client_of("openpi", port, image_size=None) as client:
        client.warm_up(QUERY)
        if mid_attempt:
            monkeypatch.setattr(websocket, "IDLE_S", 0.0)
        else:
            begin(client)
        accepted[0].close()
        time.sleep(0.05)
        np.testing.assert_array_equal(client.act(QUERY), ROWS[:1])


@pytest.mark.parametrize("refused", [b"video.wrist", b"\xa5video"])
def test_groots_layout_is_found_by_trying_once(refused):
    requests = []

    def script(request):
        requests.append(request)
        return msgpack.packb({"error": "no"}) if refused in request else reply_of("groot", ROWS)

    with fakes.groot(script) as port, client_of("groot", port) as client:
        client.connect()
        client.warm_up(QUERY)
        requests.clear()
        np.testing.assert_array_equal(client.act(QUERY), ROWS)
        assert len(requests) == 1


def test_shown_is_what_groot_is_sent_oldest_frame_first():
    requests = []
    with (
        fakes.groot(
            lambda request: requests.append(request) or reply_of("groot", ROWS),
            about=fakes.modality(frames=[-15, 0]),
        ) as port,
        client_of("groot", port) as client,
    ):
        client.connect()
        client.act(QUERY)
        shown = client.shown(QUERY)
    frames = fakes.decode(requests[0])["data"]["observation"]["video"]["wrist_image_left"]
    assert frames.shape == (1, 2, 180, 320, 3)
    assert frames[0, :, 0, 25, 0].tolist() == [129, 128]
    np.testing.assert_array_equal(frames[0, 0], shown["video.wrist_image_left[-15]"])
    np.testing.assert_array_equal(frames[0, 1], shown["video.wrist_image_left"])
