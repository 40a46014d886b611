"""`serve --protocol lerobot` under the real LeRobot, with tiny untrained policies on the CPU."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from robotrial.core.errors import InputError, Outage
from robotrial.core.policy import Briefing
from robotrial.protocols.serving.listening import serve
from tests import outside
from tests.protocols import fakes
from tests.protocols.fakes import client_of
from tests.protocols.lerobot.test_batching import assert_batches_change_nothing
from tests.protocols.test_serving import fetch

SCENE, WRIST = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)
QUERY = replace(fakes.QUERY, images={"scene": SCENE, "wrist": WRIST})
SEED = 11
OFFLINE = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
SERVE = [Path(sys.executable).with_name("robotrial"), "serve", "--protocol=lerobot", "--port=0"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    python, folder = outside.python_of("lerobot"), tmp_path_factory.mktemp("lerobot")
    state = np.concatenate(
        [QUERY.state[k] for k in ("ee_position", "ee_axis_angle", "gripper_qpos")]
    )
    np.savez(folder / "query.npz", image=SCENE, image2=WRIST, state=state)
    first_seed = np.random.SeedSequence([SEED, 0]).generate_state(1)[0]
    script = Path(__file__).with_name("lerobot_checkpoints.py")
    subprocess.run(
        [python, script, QUERY.instruction, str(first_seed)],
        cwd=folder,
        env={**OFFLINE, "PYTHONPATH": str(outside.ROOT / "src")},
        check=True,
    )
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return json.loads((folder / "found.json").read_text())


@pytest.fixture(scope="module")
def port(folder):
    command = [*SERVE, "smolvla/", "--python", outside.python_of("lerobot")]
    with subprocess.Popen(command, cwd=folder, env=OFFLINE, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline().partition(b" at http://127.0.0.1:")[2])
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 130
        finally:
            server.kill()


def chunks(port, seed, count=1, preset="smolvla_libero", query=QUERY):
    with client_of(preset, port, timeout_s=120) as client:
        client.reset(Briefing(client.preset.meaning, seed))
        return np.array([client.act(query) for _ in range(count)])


@pytest.mark.parametrize("preset", ["smolvla_libero", "smolvla_libero_numbered"])
def test_smolvla_gives_the_actions_of_lerobots_own_evaluation(port, found, preset):
    np.testing.assert_allclose(chunks(port, SEED, preset=preset)[0], found["smolvla"], atol=1e-6)


def test_smolvla_batches_instructions_of_any_length(found):
    assert_batches_change_nothing(found["batches"])


def test_act_gives_the_actions_of_lerobots_own_evaluation(found):
    assert np.shape(found["act"]) == (10, 7)
    np.testing.assert_allclose(found["our act"], found["act"], atol=1e-6)


@pytest.mark.parametrize(
    "change", [{"instruction": "put the plate"}, {"images": {"scene": WRIST, "wrist": SCENE}}]
)
def test_the_words_and_the_cameras_reach_the_model(port, found, change):
    other = chunks(port, SEED, query=replace(QUERY, **change))[0]
    assert np.abs(other - found["smolvla"]).max() > 1e-5


def test_a_seed_gives_the_same_chunks_while_others_share_the_server(port):
    alone = [chunks(port, seed, 2) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda seed: chunks(port, seed, 2), range(3)))
    np.testing.assert_array_equal(together, alone)
    assert len({chunk.tobytes() for each in alone for chunk in each}) == 6


def test_the_checkpoint_is_confirmed(port, folder):
    with client_of("smolvla_libero", port) as client:
        facts = client.connect()
    digest = hashlib.sha256((folder / "smolvla/model.safetensors").read_bytes()).hexdigest()
    assert (facts["checkpoint"], facts["weights_sha256"]) == ("smolvla", digest)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"images": {"observation.images.image": "scene"}}, "needs observation.images.camera2"),
        ({"images": {"top": "scene"}}, "has no input top"),
        ({"state": {"observation.state": ("ee_position",)}}, r"shape \(8,\), not \(3,\)"),
        ({"text": "prompt"}, "as 'task'"),
        ({"rows": 11}, "'rows: 10' or fewer"),
        ({"action": "droid_joint_position"}, "have 7 values"),
    ],
)
def test_a_preset_that_does_not_suit_is_refused_before_any_trial(port, changes, message):
    with (
        client_of("smolvla_libero", port, warmup_s=120, **changes) as client,
        pytest.raises(InputError, match=message),
    ):
        client.connect()
        client.warm_up(QUERY)


def test_the_server_outlives_bad_requests_and_a_failed_inference(port, found):
    pickled = b'{"observation": {"a": {"__numpy__": "", "dtype": "O", "shape": [0]}}}'
    for body in (b"{", b"[]", b"{}", pickled, b'{"observation": {}, "seed": -1, "query": 0}'):
        assert fetch(port, "POST", "/act", body)[0] == 400
    empty = replace(QUERY, images={"scene": SCENE[:0], "wrist": WRIST})
    with pytest.raises(Outage, match="inference failed"):
        chunks(port, SEED, query=empty)
    np.testing.assert_allclose(chunks(port, SEED)[0], found["smolvla"], atol=1e-6)


def test_another_client_is_told_what_is_there(port):
    with client_of("molmoact2", port) as client, pytest.raises(Outage, match="a lerobot preset"):
        client.connect()


@pytest.mark.parametrize(
    ("checkpoint", "message"),
    [
        ("partial", "untrained weights (Missing key"),
        ("unread", "untrained weights (its parameters"),
        ("old", "migrate_policy_normalization"),
        ("step", "did you mean step/pretrained_model?"),
        ("./no/such/folder", "correct the path or name"),
    ],
)
def test_a_checkpoint_that_cannot_be_served_gets_a_remedy(found, checkpoint, message):
    assert message in found[checkpoint]


def test_a_python_without_lerobot_gets_the_remedy():
    done = subprocess.run([*SERVE, "anything"], capture_output=True, text=True, env=OFFLINE)
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install 'lerobot[smolvla]'" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("protocol", "python", "message"),
    [
        ("lerobot", "/no/such/python", "which python"),
        ("lerobot", sys.prefix, "did you mean"),
        ("openpi", sys.executable, "is for --protocol lerobot"),
    ],
)
def test_a_wrong_python_gets_the_remedy(protocol, python, message):
    with pytest.raises(InputError, match=message):
        serve("idle", protocol, None, "127.0.0.1", 0, pytest.fail, python)


def test_weights_that_change_between_queries_void_the_attempt():
    about = b'{"protocol": "lerobot", "action_size": 7, "weights_sha256": "aa"}'
    reply = json.dumps({"actions": [[0] * 7], "weights_sha256": "bb"}).encode()
    with (
        fakes.molmoact2(lambda request: reply, about) as port,
        client_of("smolvla_libero", port) as client,
    ):
        client.connect()
        with pytest.raises(Outage, match="other weights"):
            client.act(QUERY)
