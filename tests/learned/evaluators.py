"""`lerobot-eval` and robotrial on the same checkpoint, environment and seeds."""

import json
import os
import subprocess

import numpy as np

from tests.commands import robotrial, trial_rows, write_study
from tests.outside import ROOT

EXAMPLE = ROOT / "examples" / "learned"
PICK_PLACE = {"type": "pick_place", "discover_packages_path": "pick_place"}
FIRST_SEED = 1000
_OUTCOMES = ("success", "sum_reward", "max_reward")
# lerobot-eval has no option for leaving out its videos, which robotrial is not asked to make.
_WITHOUT_VIDEO = """
from lerobot.scripts import lerobot_eval as script
with_video = script.eval_policy_all
script.eval_policy_all = lambda **keys: with_video(**keys | {"max_episodes_rendered": 0})
script.main()
"""


def in_lerobot(*command):
    variables = os.environ | {"PYTHONPATH": str(EXAMPLE), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-3000:]


def theirs(python, checkpoint, env, episodes, folder, *flags, max_steps=None):
    """Each episode's success, sum of rewards and largest reward, from `lerobot-eval`."""
    flags = [*(flags or ["--eval.batch_size=1"]), *(f"--env.{k}={v}" for k, v in env.items())]
    flags += [f"--eval.max_episode_steps={max_steps}"] if max_steps else []
    flags += [f"--policy.path={checkpoint}", f"--output_dir={folder}", f"--seed={FIRST_SEED}"]
    in_lerobot(python, "-c", _WITHOUT_VIDEO, *flags, f"--eval.n_episodes={episodes}")
    (task,) = json.loads((folder / "eval_info.json").read_bytes())["per_task"]
    found = sorted(task["metrics"]["per_episode"], key=lambda episode: episode["seed"])
    return np.array([[each[name] for name in _OUTCOMES] for each in found])


def ours(python, checkpoint, env, episodes, folder, workers=1, max_steps=None):
    """The same from `robotrial run`, whose run is `folder/run`."""
    folder.mkdir()
    host = {"type": "lerobot_env", "python": str(python), "env": env, "first_seed": FIRST_SEED}
    keys = {"host": host, "policies": {"act": {"lerobot": str(checkpoint)}}, "video": False}
    study = write_study(folder, keys | {"scenes": episodes, "max_steps": max_steps})
    variables = {"PYTHONPATH": str(EXAMPLE)}
    robotrial("run", study, "--out", folder / "run", "--workers", workers, env=variables)
    rows = sorted(trial_rows(folder / "run"), key=lambda row: int(row["scene"]))
    return np.array([[json.loads(row[name]) for name in _OUTCOMES] for row in rows])


def agreeing(first, second):
    """How many episodes are the same, to the float32 in which lerobot-eval adds rewards up."""
    return int(np.isclose(first, second, rtol=1e-6, atol=0).all(axis=1).sum())
