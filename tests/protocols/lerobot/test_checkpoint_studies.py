"""`lerobot:` policies under the real LeRobot, beside its own loop. The weights are untrained."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from robotrial.store.run import read_run
from robotrial.study.plan import derive_seed
from tests import outside
from tests.commands import robotrial, write_study
from tests.protocols.lerobot.test_batching import assert_batches_change_nothing

STEPS, SEEDS = 10, (1000, 1001)
OFFLINE = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def python():
    return str(outside.python_of("lerobot"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("checkpoints")
    noise = json.dumps({seed: derive_seed(0, seed) for seed in SEEDS})
    subprocess.run(
        [python, "-P", Path(__file__).with_name("lerobot_reference.py"), str(STEPS), noise],
        cwd=folder,
        env=os.environ | OFFLINE | {"PYTHONPATH": str(outside.ROOT / "src")},
        check=True,
    )
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return json.loads((folder / "found.json").read_text())


def actions(run, policy):
    """By scene."""
    outcomes = [each for each in read_run(run).outcomes() if each.trial.policy == policy]
    outcomes.sort(key=lambda each: each.trial.scene)
    return np.array([each.counted.trace()["sent_action"][1:] for each in outcomes])


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("act", 4),
        ("policy output", 4),
        ("relative", 4),
        ("ensembling", 1),
        ("relative diffusion", 1),
        ("pi05", 1),
    ],
)
def test_attempts_that_take_turns_on_one_model_act_as_in_lerobots_own_loop(found, name, rows):
    assert found[name]["rows"] == rows
    assert np.shape(found[name]["lerobot"]) == (2, STEPS, 2)
    assert [each[:STEPS] for each in found[name]["actions"]] == found[name]["lerobot"]


@pytest.mark.parametrize(
    "name", ["aloha", "relative", "ensembling", "relative diffusion", "pi0", "pi05"]
)
def test_a_batch_gives_each_attempt_its_own_actions_whatever_its_neighbours(found, name):
    assert_batches_change_nothing(found["batches"][name])


def test_one_missing_tensor_is_refused_though_its_loader_logs_nothing(found):
    assert "untrained weights" in found["partial"]
    assert "model.action_out_proj.weight" in found["partial"]


def test_diffusion_on_pusht_acts_as_in_lerobots_own_loop_with_any_workers(
    folder, found, python, tmp_path
):
    host = {"type": "gymnasium", "python": python, "env": "gym_pusht:gym_pusht/PushT-v0"}
    host |= {"options": {"obs_type": "pixels_agent_pos"}, "first_seed": SEEDS[0]}
    policies = {
        "dp": {"lerobot": str(folder / "diffusion")},
        "short": {"lerobot": str(folder / "diffusion"), "rows": 2, "options": {"horizon": 4}},
        "batched": {"lerobot": str(folder / "diffusion"), "batch": True},
    }
    keys = {"host": host, "policies": policies, "scenes": 2, "max_steps": STEPS, "video": False}
    here = {"cwd": tmp_path, "env": OFFLINE}
    robotrial("run", write_study(tmp_path, keys), "--out", "run", "--workers", 2, **here)
    ours = actions(tmp_path / "run", "dp")
    np.testing.assert_array_equal(ours, found["diffusion"]["lerobot"])
    assert not np.array_equal(actions(tmp_path / "run", "short"), ours)
    np.testing.assert_allclose(actions(tmp_path / "run", "batched"), ours, atol=0.01)
    robotrial("bundle", "run", "--out", "run.zip", **here)
    robotrial("audit", "run.zip", **here)

    def rerun(status, **policies):
        own = {"python": python, "env": host["env"]}
        local = write_study(tmp_path, {"host": own, "policies": policies})
        return robotrial(
            "run", "run.zip", "--out", "again", "--local", local, status=status, **here
        )

    moved = {"lerobot": str(shutil.copytree(folder / "diffusion", tmp_path / "moved"))}
    assert "dp needs its checkpoint here" in rerun(2)
    assert "Give the original's checkpoint" in rerun(2, dp={"lerobot": str(folder / "act")})
    assert "to allow that, give 'options" in rerun(2, dp=moved, short=moved)
    rerun(0, dp=moved, short=moved | {"options": {"horizon": 4}}, batched=moved)
    for name in ("dp", "short"):
        np.testing.assert_array_equal(*(actions(tmp_path / x, name) for x in ("run", "again")))


def test_two_armed_aloha_runs_with_no_preset(folder, python, tmp_path):
    host = {"type": "lerobot_env", "python": python, "env": {"type": "aloha"}}
    policies = {"act": {"lerobot": str(folder / "aloha"), "image_size": [48, 64]}}
    keys = {"host": host, "policies": policies, "scenes": 1, "max_steps": 6, "video": False}
    robotrial("run", write_study(tmp_path, keys), "--out", "run", cwd=tmp_path, env=OFFLINE)
    (attempt,) = read_run(tmp_path / "run").attempts
    assert (attempt.end, actions(tmp_path / "run", "act").shape) == ("step_limit", (1, 6, 14))
    assert np.flatnonzero(attempt.trace()["query"]).tolist() == [1, 5]
    robotrial("audit", "run", cwd=tmp_path)
