"""The vla-eval client against the server class of vla-eval's own package."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robotrial.core.errors import InputError, Outage
from robotrial.protocols import client as client_module
from tests import outside
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, begin, client_of

LIBERO = "vla_eval_libero"


@pytest.fixture(scope="module")
def ports():
    script = Path(__file__).with_name("vla_eval_servers.py")
    with subprocess.Popen([outside.python_of("vla-eval"), "-P", script], stdout=-1) as servers:
        try:
            yield json.loads(servers.stdout.readline())
        finally:
            servers.kill()


def first_row(port, query=QUERY, preset=LIBERO, **changes):
    with client_of(preset, port, **changes) as client:
        client.connect()
        begin(client)
        return client.act(query)[0]


def test_each_attempt_is_an_episode_with_a_chunk_of_its_own(ports):
    with client_of(LIBERO, ports["plain"]) as client, client_of(LIBERO, ports["plain"]) as other:
        assert client.connect()["model_server"] == "Reporter"
        client.warm_up(QUERY)
        for _ in range(2):
            begin(client)
            rows = []
            for _ in range(7):
                rows.extend(client.act(QUERY))
                other.act(QUERY)
            assert [row[0] for row in rows] == [0, 1, 2, 0, 1, 2, 0]
            assert [row[1] for row in rows] == [0, 0, 0, 3, 3, 3, 6]
    assert rows[-1][5] == 1, "the server was not told that an episode of 7 steps ended"


def test_a_model_is_sent_what_it_asks_for_and_the_scene_comes_first(ports):
    assert first_row(ports["plain"])[2:5].tolist() == [1, 71, 0]
    backwards = {"a_hand": "wrist", "front": "scene"}
    assert first_row(ports["everything"], images=backwards)[2:5].tolist() == [2, 71, 3.125]
    assert first_row(ports["plain"], constants={"send_wrist_image": True})[2] == 2


def test_a_rotation_past_half_a_turn_is_shortened_unless_the_model_says_otherwise(ports):
    turn = np.array([3.25, 0.1, -0.2])
    query = replace(QUERY, state={**QUERY.state, "ee_axis_angle": turn})
    short = Rotation.from_rotvec(turn).as_rotvec()[0]
    assert first_row(ports["everything"], query)[4] == pytest.approx(short) and short < 0
    assert first_row(ports["unturned"], query)[4] == 3.25


def test_a_server_without_a_chunk_size_or_a_spec_gives_whole_chunks_unchecked(ports):
    with client_of(LIBERO, ports["whole"]) as client:
        assert "not checked" in client.connect()["action_spec"]
        assert client.act(QUERY)[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_more_rows_than_the_server_gives_are_refused_before_any_trial(ports):
    with (
        client_of(LIBERO, ports["plain"], rows=2) as client,
        pytest.raises(InputError, match="'rows: 1'"),
    ):
        client.warm_up(QUERY)


def test_robocasa_state_is_nested_and_its_gripper_moves_last(ports):
    sizes = {"ee_quaternion": 4, "base_position": 3, "base_quaternion": 4}
    state = {**QUERY.state, **{name: np.full(size, 0.5) for name, size in sizes.items()}}
    query = replace(QUERY, images={**QUERY.images, "right": fakes.SCENE + 9}, state=state)
    row = first_row(ports["kitchen"], query, "vla_eval_robocasa")
    assert row.tolist() == [0.5, 80, 2, 3, 4, 5, 7, 8, 9, 10, 11, 6]


@pytest.mark.parametrize(
    ("server", "changes", "message"),
    [
        ("euler", {}, "rotation as euler_xyz"),
        ("inverted", {}, "gripper as binary_close_negative"),
        ("unit", {}, "set the preset's 'gripper'"),
        ("plain", {"gripper": "open_above_half"}, "gripper as binary_close_positive"),
        ("plain", {"action": "droid_joint_velocity"}, "no such part"),
        ("absolute", {}, "absolute poses"),
        ("kitchen", {}, "binary_close_01"),
        ("everything", {"state": {}}, "asks for the robot's state"),
    ],
)
def test_a_declared_mismatch_is_refused_on_connecting(ports, server, changes, message):
    with (
        client_of(LIBERO, ports[server], **changes) as client,
        pytest.raises(InputError, match=message),
    ):
        client.connect()


@pytest.mark.parametrize(
    ("server", "changes"),
    [("euler", {"accepts": ("euler_xyz",)}), ("unit", {"gripper": "open_above_half"})],
)
def test_the_remedies_work(ports, server, changes):
    assert first_row(ports[server], **changes)[3] == 71


def test_an_error_is_told_from_a_late_reply_and_neither_leaves_anything(ports):
    with pytest.raises(Outage, match="no such suite"):
        first_row(ports["plain"], constants={"suite": "unknown"})
    with client_of(LIBERO, ports["plain"]) as client:
        client.warm_up(QUERY)
        begin(client)
        with pytest.raises(client_module.Erred, match="told to crash"):
            client.act(replace(QUERY, instruction="crash"))
        assert client.is_up(client.preset.meaning)
        patient, client.protocol.endpoint = client.endpoint, replace(client.endpoint, timeout_s=0.2)
        with pytest.raises(Outage, match="raise timeout_s") as late:
            client.act(replace(QUERY, instruction="dawdle"))
        assert not isinstance(late.value, client_module.Erred)
        client.protocol.endpoint = patient
        assert client.act(QUERY)[0, :2].tolist() == [0, 0]


def test_another_model_at_the_same_address_voids_the_attempt(ports):
    with client_of(LIBERO, ports["plain"]) as client:
        client.connect()
        client.protocol.endpoint = replace(
            client.endpoint, url=f"ws://127.0.0.1:{ports['everything']}"
        )
        with pytest.raises(Outage, match="another model"):
            client.act(QUERY)


def test_the_two_websocket_servers_are_told_apart(ports, monkeypatch):
    with (
        fakes.openpi(lambda request: "Traceback") as port,
        pytest.raises(Outage, match="use an openpi preset"),
    ):
        first_row(port)
    monkeypatch.setattr(client_module, "GREETING_S", 0.2)
    with pytest.raises(Outage, match="use a vla_eval preset"):
        first_row(ports["plain"], preset="openpi")
