"""The OpenVLA client against upstream's messages, and its images against TensorFlow's."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.errors import Outage, PolicyFailure
from robotrial.protocols.transport.arrays import pack_json, unpack_json
from robotrial.running.loop.guard import Guard
from tests.protocols import fakes, upstream
from tests.protocols.fakes import QUERY, client_of

ONLY_POST = (405, b'{"detail":"Method Not Allowed"}')


def ask(preset, script, count=1, **changes):
    with fakes.molmoact2(script, ONLY_POST) as port, client_of(preset, port, **changes) as client:
        assert client.connect() == {}
        return [client.act(QUERY) for _ in range(count)][-1]


def test_requests_and_replies_are_upstreams():
    """As in OpenVLA's `deploy.py`, whose reply is one bare array."""
    requests, (action,) = [], upstream.chunk(1, 7, np.float64)
    rows = ask(
        "openvla_libero",
        lambda request: requests.append(request) or upstream.json_numpy(action),
        image_size=None,
        crop_area=1,
        constants={"unnorm_key": "my_data"},
    )
    theirs = {"image": fakes.SCENE, "instruction": QUERY.instruction, "unnorm_key": "my_data"}
    assert requests == [upstream.json_numpy(theirs)]
    np.testing.assert_array_equal(rows, [action])


@pytest.mark.parametrize(
    ("shape", "digest"), [((256, 256), "83aa30ae66970053"), ((480, 640), "b9dcea4d9680c1fd")]
)
def test_images_are_those_of_upstreams_evaluation(shape, digest):
    """The digests are of what OpenVLA's own functions gave under TensorFlow 2.15 on x86-64."""
    y, x, c = np.indices((*shape, 3))
    image = ((x * x // 7 + y * (3 + c) + x * y // 11 * c) % 256).astype(np.uint8)
    with client_of("openvla_libero_goal", 1) as client:
        shown = client.shown(replace(QUERY, images={"scene": image}))["image"]
    assert (shown.shape, hashlib.sha256(shown.tobytes()).hexdigest()[:16]) == (
        (224, 224, 3),
        digest,
    )


@pytest.mark.parametrize("preset", ["openvla_libero_10", "openvla_oft_libero"])
@pytest.mark.parametrize("value", [-0.1, 0.0, 0.49, 0.51, 0.996])
def test_the_gripper_follows_upstreams_formula(preset, value):
    with client_of(preset, 1) as client:
        guard = Guard(client.preset.meaning, client.needs())
    assert guard.limit(np.array([0.0] * 6 + [value]), {})[0][-1] == -np.sign(2 * value - 1)


def test_a_suites_statistics_are_found_under_their_longer_name_and_no_other():
    keys = []

    def script(request):
        keys.append(json.loads(request)["unnorm_key"])
        return pack_json(np.zeros(7)) if keys[-1] == "libero_goal_no_noops" else b'"error"'

    ask("openvla_libero_goal", script, count=2)
    assert keys == ["libero_goal", "libero_goal_no_noops", "libero_goal_no_noops"]
    with pytest.raises(Outage, match="unnorm_key"):
        ask("openvla_libero_object", script)


def test_oft_gets_untouched_images_and_answers_with_a_list_of_rows():
    requests, chunk = [], np.arange(56.0).reshape(8, 7)
    rows = ask(
        "openvla_oft_libero",
        lambda request: requests.append(unpack_json(request)) or pack_json(list(chunk)),
    )
    np.testing.assert_array_equal(rows, chunk)
    np.testing.assert_array_equal(requests[0]["full_image"], fakes.SCENE)
    np.testing.assert_array_equal(requests[0]["wrist_image"], fakes.WRIST)
    assert requests[0]["state"].shape == (8,)


@pytest.mark.parametrize(
    ("reply", "blamed"),
    [(b'"error"', Outage), (b"{}", Outage), ((500, b""), Outage), (b"[1, 2]", PolicyFailure)],
)
def test_faults_are_attributed(reply, blamed):
    with pytest.raises(blamed):
        ask("openvla_libero", lambda request: reply)


@pytest.mark.parametrize(
    ("preset", "about", "there"),
    [
        ("molmoact2", ONLY_POST, "openvla"),
        ("smolvla_libero", ONLY_POST, "openvla"),
        ("openvla_libero", b'{"status": "ok", "norm_tag": ""}', "molmoact2"),
    ],
)
def test_the_http_servers_are_told_apart(preset, about, there):
    with (
        fakes.molmoact2(None, about) as port,
        client_of(preset, port) as client,
        pytest.raises(Outage, match=f"use an? {there} preset"),
    ):
        client.connect()
