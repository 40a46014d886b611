"""The clients against messages made by upstream's own serializers."""

import json

import msgpack
import numpy as np
import pytest

from robotrial.core.errors import Outage
from robotrial.protocols.transport.arrays import unpack, unpack_json
from tests import outside
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, begin, client_of


def sample(name):
    return outside.shared(f"upstream/wire/{name}").read_bytes()


def decoded(name):
    def array(item):
        if list(item) != ["$array"]:
            return item
        return np.reshape(item["$array"]["flat"], item["$array"]["shape"])

    files = json.loads(sample("manifest.json"), object_hook=array)["files"]
    return next(file["decoded"] for file in files if file["file"] == name)


def exchange(server, preset, reply, **options):
    requests = []
    with (
        server(lambda request: requests.append(request) or reply, **options) as port,
        client_of(preset, port, image_size=None) as client,
    ):
        facts = client.connect()
        begin(client)
        return client.act(QUERY), requests, facts, client.needs()


@pytest.mark.parametrize("robot", ["droid", "libero"])
def test_openpi_requests_and_replies_are_upstreams(robot):
    reply = f"openpi_{robot}_reply.bin"
    rows, requests, facts, _ = exchange(
        fakes.openpi, f"pi05_{robot}", sample(reply), about=sample("openpi_metadata.bin")
    )
    assert requests == [sample(f"openpi_{robot}_request.bin")]
    np.testing.assert_array_equal(rows, decoded(reply)["actions"])
    assert facts == {}


def test_molmoact2_requests_and_replies_are_upstreams_and_confirm_no_checkpoint():
    reply, about = sample("molmoact2_reply.json"), sample("molmoact2_info_reply.json")
    rows, requests, facts, _ = exchange(fakes.molmoact2, "molmoact2", reply, about=about)
    assert requests == [sample("molmoact2_request.json")]
    np.testing.assert_array_equal(rows, decoded("molmoact2_reply.json")["actions"])
    assert facts["repo_id"] == "allenai/MolmoAct2-DROID"
    assert "checkpoint" not in facts


@pytest.mark.parametrize(("version", "history"), [("n17", (15,)), ("n16", ()), ("n15", ())])
def test_the_modality_reply_selects_groots_encoding_layout_and_history(version, history):
    reply, seen = f"groot_{version}_action_reply.bin", []
    about = sample(f"groot_{version}_modality_reply.bin")
    rows, requests, facts, needs = exchange(
        fakes.groot, "groot_n17_droid", sample(reply), about=about, seen=seen
    )
    assert requests == [sample(f"groot_{version}_action_request.bin")]
    before = ["ping", "modality"] if version == "n15" else ["ping", "modality", "reset"]
    assert seen[:-1] == [sample(f"groot_n17_{name}_request.bin") for name in before]
    assert (facts["version"], needs.history) == (f"N1.{version[-1]}", history)
    parts = decoded(reply) if version == "n15" else decoded(reply)[0]
    prefix = "" if version == "n17" else "action."
    joints, gripper = parts[f"{prefix}joint_position"], parts[f"{prefix}gripper_position"]
    np.testing.assert_array_equal(rows, np.hstack([joints.reshape(-1, 7), gripper.reshape(-1, 1)]))


def test_a_preset_that_lacks_a_state_of_the_server_is_told_which():
    with pytest.raises(Outage, match=r"eef_9d.*preset lacks"):
        exchange(fakes.groot, "groot_n16_droid", b"", about=sample("groot_n17_modality_reply.bin"))


def test_a_wrong_token_is_sent_as_upstream_sends_it_and_its_refusal_is_explained():
    seen, refusal = [], sample("groot_n17_badtoken_reply.bin")
    with (
        fakes.groot(None, about=refusal, seen=seen) as port,
        client_of("groot", port, api_key="wrong") as client,
        pytest.raises(Outage, match=r"Invalid API token.*check the API key"),
    ):
        client.connect()
    assert seen[0] == sample("groot_n17_badtoken_request.bin")


def test_upstreams_errors_are_outages_that_quote_the_cause():
    with pytest.raises(Outage, match="ValueError: Prompt is required"):
        exchange(fakes.openpi, "openpi", sample("openpi_error.txt").decode())
    with pytest.raises(Outage, match=r"500.*state must be shape"):
        exchange(fakes.molmoact2, "molmoact2", (500, sample("molmoact2_error_500.json")))
    with pytest.raises(Outage, match="Unknown endpoint"):
        exchange(fakes.groot, "groot", sample("groot_n17_unknown_reply.bin"))


@pytest.mark.parametrize(
    "name", ["openpi_scalars.bin", "groot_n17_scalars.bin", "json_numpy_scalars.json"]
)
def test_scalars_and_views_decode(name):
    message = (unpack_json if name.endswith("json") else unpack)(sample(name))
    np.testing.assert_array_equal(message.pop("reversed_view"), fakes.SCENE[..., ::-1])
    assert message == {"f32": 0.5, "i64": 7, "flag": True, "f64": 0.25, "zero_d": 1.5}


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
