"""The clients against messages as upstream writes them."""

import ast
import json
import subprocess

import msgpack
import numpy as np
import pytest

from robotrial.core.errors import Outage
from robotrial.protocols.transport.arrays import unpack, unpack_json
from tests import outside
from tests.protocols import fakes, upstream
from tests.protocols.fakes import QUERY, begin, client_of

SAMPLES = """
import numpy as np
image = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
message = {
    "f32": np.float32(0.5), "i64": np.int64(7), "flag": np.bool_(True), "f64": np.float64(0.25),
    "zero_d": np.array(1.5), "reversed_view": image[..., ::-1],
}
arrays = {"nested": [{"image": image[None]}, None], "state": np.linspace(0, 1, 8, dtype="f4")}
"""
SERIALIZERS = {
    "openpi": ("openpi", "from openpi_client.msgpack_numpy import packb as write"),
    "msgpack_numpy": ("serializers", "from msgpack_numpy import packb as write"),
    "json_numpy": (
        "serializers",
        "from json_numpy import dumps as write",
    ),
}


def exchange(server, preset, reply, **options):
    requests = []
    with (
        server(lambda request: requests.append(request) or reply, **options) as port,
        client_of(preset, port, image_size=None) as client,
    ):
        facts = client.connect()
        begin(client)
        return client.act(QUERY), requests, facts, client.needs()


@pytest.mark.parametrize(("robot", "shape"), [("droid", (15, 8)), ("libero", (10, 7))])
def test_openpi_requests_and_replies_are_upstreams(robot, shape):
    actions = upstream.chunk(*shape, np.float64)
    timing = {"policy_timing": {"infer_ms": 61.5}, "server_timing": {"infer_ms": 63.0}}
    reply = upstream.openpi({"actions": actions, **timing})
    rows, requests, facts, _ = exchange(
        fakes.openpi, f"pi05_{robot}", reply, about=upstream.openpi({})
    )
    assert requests == [upstream.openpi_request(robot)]
    np.testing.assert_array_equal(rows, actions)
    assert facts == {}


def test_molmoact2_requests_and_replies_are_upstreams_and_confirm_no_checkpoint():
    actions = upstream.chunk(15, 8, np.float32)
    reply = upstream.json_numpy({"actions": actions, "dt_ms": 180.5})
    about = {"status": "ok", "repo_id": "allenai/MolmoAct2-DROID", "norm_tag": "franka_droid"}
    about = json.dumps(about | {"device": "cuda:0", "dtype": "torch.bfloat16"}).encode()
    rows, requests, facts, _ = exchange(fakes.molmoact2, "molmoact2", reply, about=about)
    assert requests == [upstream.molmoact2_request()]
    np.testing.assert_array_equal(rows, actions)
    assert facts["repo_id"] == "allenai/MolmoAct2-DROID"
    assert "checkpoint" not in facts


@pytest.mark.parametrize(("version", "history"), [("n17", (15,)), ("n16", ()), ("n15", ())])
def test_the_modality_reply_selects_groots_encoding_layout_and_history(version, history):
    actions, seen = upstream.chunk(40 if version == "n17" else 16, 8, np.float32), []
    reply, about = upstream.groot_reply(version, actions), upstream.groot_modality(version)
    rows, requests, facts, needs = exchange(
        fakes.groot, "groot_n17_droid", reply, about=about, seen=seen
    )
    assert requests == [upstream.groot_request(version)]
    before = [{"endpoint": "ping"}, {"endpoint": "get_modality_config"}]
    before += [] if version == "n15" else [{"endpoint": "reset", "data": {"options": None}}]
    assert seen[:-1] == list(map(msgpack.packb, before))
    assert (facts["version"], needs.history) == (f"N1.{version[-1]}", history)
    np.testing.assert_array_equal(rows, actions)


def test_a_preset_that_lacks_a_state_of_the_server_is_told_which():
    with pytest.raises(Outage, match=r"eef_9d.*preset lacks"):
        exchange(fakes.groot, "groot_n16_droid", b"", about=upstream.groot_modality("n17"))


def test_a_wrong_token_is_sent_as_upstream_sends_it_and_its_refusal_is_explained():
    seen, refusal = [], msgpack.packb({"error": "Unauthorized: Invalid API token"})
    with (
        fakes.groot(None, about=refusal, seen=seen) as port,
        client_of("groot", port, api_key="wrong") as client,
        pytest.raises(Outage, match=r"Invalid API token.*check the API key"),
    ):
        client.connect()
    assert seen[0] == msgpack.packb({"endpoint": "ping", "api_token": "wrong"})


def test_upstreams_errors_are_outages_that_quote_the_cause():
    frame = 'Traceback (most recent call last):\n  File "transforms.py", line 1, in __call__\n'
    with pytest.raises(Outage, match="ValueError: Prompt is required"):
        exchange(fakes.openpi, "openpi", f"{frame}ValueError: Prompt is required\n")
    failure = {"error": "inference failed: state must be shape (8,), got (7,)"}
    with pytest.raises(Outage, match=r"500.*state must be shape"):
        exchange(fakes.molmoact2, "molmoact2", (500, upstream.json_numpy(failure)))
    with pytest.raises(Outage, match="Unknown endpoint"):
        exchange(fakes.groot, "groot", msgpack.packb({"error": "Unknown endpoint: get_action"}))


@pytest.mark.parametrize("name", SERIALIZERS)
def test_upstreams_own_serializers_are_decoded_and_write_arrays_as_these_tests_do(name):
    environment, load = SERIALIZERS[name]
    script = f"{SAMPLES}{load}\nprint([write(message), write(arrays)])"
    printed = subprocess.check_output([outside.python_of(environment), "-I", "-c", script])
    written = ast.literal_eval(printed.decode())
    scalars, arrays = (each.encode() if isinstance(each, str) else each for each in written)

    message = (unpack_json if name == "json_numpy" else unpack)(scalars)
    np.testing.assert_array_equal(message.pop("reversed_view"), fakes.SCENE[..., ::-1])
    assert message == {"f32": 0.5, "i64": 7, "flag": True, "f64": 0.25, "zero_d": 1.5}
    exec(SAMPLES, ours := {})
    assert getattr(upstream, name)(ours["arrays"]) == arrays


def test_groot_on_libero_splits_the_state_and_orders_the_columns():
    names = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
    about = msgpack.unpackb(fakes.modality(video=["image", "wrist_image"]))
    about["state"]["as_json"]["modality_keys"] = about["action"]["as_json"]["modality_keys"] = names
    parts = {f"action.{n}": np.full((1, 16, 1), names.index(n), "f4") for n in sorted(names)}
    reply = fakes.encode("groot", [parts, {}])
    rows, requests, _, needs = exchange(
        fakes.groot, "groot_n17_libero", reply, about=msgpack.packb(about)
    )
    sent = fakes.decode(requests[0])["data"]["observation"]
    state = np.concatenate([sent[f"state.{name}"] for name in names], axis=2)
    assert state.tolist() == [[[-0.25, 0.0, 1.125, 3.125, 0.0, -0.0625, 0.03125, -0.03125]]]
    assert rows.tolist() == [[0, 1, 2, 3, 4, 5, 6]] * 16
    assert needs.gripper == "open_above_half"
