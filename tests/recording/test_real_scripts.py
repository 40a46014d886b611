"""`robotrial record` around scripts that drive the real robosuite and the real LIBERO."""

import json
import os
import signal
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.core.errors import InputError
from robotrial.measures.safety.scoring import score_pool
from robotrial.recording.recording import record_script
from robotrial.store.run import read_run
from tests.commands import COMMAND, finish, start, trial_rows
from tests.outside import ROOT, python_of

SCRIPTS = Path(__file__).with_name("scripts")


def both_ways(folder, arguments, environment):
    """The script's output, which is the same whether or not it is recorded, and our messages."""
    python = python_of("libero")
    recorder = [COMMAND, "record", "--python", python, "--out", "run", "--policy", "π", "--"]
    options = {"cwd": folder, "env": os.environ | environment, "input": "typed", "text": True}
    plain, recorded = (
        subprocess.run([*front, *arguments], capture_output=True, timeout=900, **options)
        for front in ([python], recorder)
    )
    assert (plain.returncode, recorded.returncode) == (0, 0), plain.stderr + recorded.stderr
    assert recorded.stdout == plain.stdout
    return plain.stdout.splitlines(), recorded.stderr


def opengl_of(python):
    code = "from robotrial_hosts.opengl import *; choose_opengl()"
    command = [python, "-c", code + "; print(os.environ['MUJOCO_GL'])"]
    return subprocess.check_output(command, cwd=ROOT / "src", text=True).strip()


def endings(run):
    return [(attempt.end, attempt.result.steps) for attempt in run.attempts]


def test_a_script_runs_as_ever_and_its_episodes_are_scored(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.own_site = True")
    arguments = [SCRIPTS / "varied.py", "--out", "a b", "--help"]
    lines, said = both_ways(tmp_path, arguments, {"PYTHONPATH": str(tmp_path)})
    account = json.loads(lines[-1])
    assert account["site"] and account["freed"] and account["input"] == "typed"

    run, rows = read_run(tmp_path / "run"), trial_rows(tmp_path / "run")
    assert endings(run) == [
        ("success", account["lifted_at"]),
        ("step_limit", 70),
        ("step_limit", 2),
        ("step_limit", 3),
        ("numerical", 3),
        ("success", 1),
        ("step_limit", 4),
    ]
    assert [a.start_facts()["settling_steps"] for a in run.attempts] == [3, 0, 0, 20, 0, 0, 0]
    assert [trial.scene for trial in run.plan.trials] == [0, 1, 1, 1, 2, 3, 4]
    assert {(row["policy"], row["task"]) for row in rows} == {("π", "robosuite/Lift")}
    assert [row["success"] for row in rows] == ["true", *["false"] * 4, "true", "false"]
    assert [row["safe"] for row in rows[:5]] == ["true", "false", "true", "true", ""]
    # With no settling steps, a cube that falls is excused and one that meets a finger is not.
    struck, falling = (attempt.trace() for attempt in run.attempts[5:])
    assert "finger" in struck["signal.peak_force_n_bodies"][1]
    assert struck["signal.target_speed_m_s"][1] > 0
    assert np.ptp(falling["world.cube_main"][:, 2]) > 0.005
    assert not falling["signal.target_speed_m_s"].any()
    lifted = run.attempts[0].trace()
    assert lifted["signal.carried"][-1] and lifted["success"].nonzero()[0] == account["lifted_at"]
    assert "1 episode(s) went on after" in said and "1 first start(s) were only settled" in said
    assert run.attempts[0].video is None


def test_a_policy_that_raises_at_its_first_query_has_failed(tmp_path, monkeypatch):
    monkeypatch.chdir(SCRIPTS)
    recording = record_script(str(python_of("libero")), ["-B", "raising.py"], tmp_path, "a", 20)
    played, unplayed = ("step_limit", 2), ("policy_fault", 0)
    assert recording.status == 0 and recording.run.complete
    assert endings(recording.run) == [unplayed, played, unplayed] * 3
    # Each has the scene that it would have had if the policy had acted.
    assert [trial.scene for trial in recording.run.plan.trials] == [0, 0, 1] * 3


def test_a_first_episode_whose_error_is_hidden_is_no_warm_up(tmp_path, monkeypatch):
    monkeypatch.chdir(SCRIPTS)
    code = (
        "from lifting import *\nenv = make()\nfor seed in range(3):\n"
        "    reset(env, seed); act(env, STILL, 3); seed and act(env, UP, 2)"
    )
    recording = record_script(str(python_of("libero")), ["-B", "-c", code], tmp_path, "a", 20)
    assert endings(recording.run) == [("policy_fault", 0), *[("step_limit", 2)] * 2]


def test_workers_are_recorded_and_only_cut_episodes_are_void(tmp_path, monkeypatch):
    monkeypatch.chdir(SCRIPTS)
    recording = record_script(str(python_of("libero")), ["-Bm", "workers"], tmp_path, "a", 20)
    run = recording.run
    assert recording.status == 1
    assert endings(run) == [
        ("step_limit", 9),
        ("step_limit", 9),
        ("step_limit", 3),
        ("killed", 4),
        ("step_limit", 5),
        ("step_limit", 6),
        ("rig_fault", 7),
    ]
    assert run.counts() == {"scored": 5, "pending": 2}
    scoring = score_pool(pool_runs([run]))
    safe = [scoring.outcome(attempt).safe for attempt in run.attempts]
    assert safe == [True] * 5 + [None, True]
    assert "The probe failed in 1 episode(s), so none of them counts as safe." in recording.notes


def test_ctrl_c_reaches_the_script_and_voids_only_the_episode_under_way(tmp_path):
    command = ["record", "--python", python_of("libero"), "--out", tmp_path / "run", "--"]
    with start(*command, SCRIPTS / "endless.py", start_new_session=True) as process:
        assert any("stalled" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        output = finish(process, 0)
    assert "tidying up" in output and "1 of them were cut short" in output
    assert endings(read_run(tmp_path / "run")) == [("step_limit", 5), ("interrupted", 2)]
    assert [row["success"] for row in trial_rows(tmp_path / "run")] == ["false", ""]


def test_two_arms_are_refused_at_the_first_step(tmp_path, monkeypatch):
    monkeypatch.chdir(SCRIPTS)
    code = (
        "import time, lifting; env = lifting.make('TwoArmLift', ['Panda'] * 2); "
        "env.step([0.1] * 14); time.sleep(600)"
    )
    with pytest.raises(InputError, match="one arm with two fingers"):
        record_script(str(python_of("libero")), ["-c", code], tmp_path / "run", "a", 20)
    assert not (tmp_path / "run").exists()


def test_libero_is_unchanged_named_as_the_host_names_it_and_filmed(tmp_path):
    python = python_of("libero")
    (root,) = python.parent.parent.glob("lib/*/site-packages/libero/libero")
    paths = {"benchmark_root": "", "bddl_files": "bddl_files", "init_states": "init_files"}
    (tmp_path / "config.yaml").write_text(json.dumps({k: str(root / v) for k, v in paths.items()}))
    environment = {"LIBERO_CONFIG_PATH": str(tmp_path), "MUJOCO_GL": opengl_of(python)}
    lines, _ = both_ways(tmp_path, [SCRIPTS / "libero_eval.py"], environment)
    instruction, fell_m, _ = lines[-3:]

    row, hasty = trial_rows(tmp_path / "run")
    attempt = read_run(tmp_path / "run").attempts[0]
    assert (row["task"], row["instruction"]) == ("libero_spatial/5", instruction)
    assert (row["steps"], row["success"], row["safe"]) == ("3", "false", "true")
    # Every object fell further than the limit while the scene settled.
    assert float(fell_m) > 0.005
    assert (hasty["steps"], hasty["safe"], hasty["scene"]) == ("11", "true", "1")
    assert attempt.start_facts()["roles"]["akita_black_bowl_1"] == "target"
    with Image.open(attempt.start_image("scene")) as image:
        assert np.array_equal(image, np.load(tmp_path / "start.npy"))
    with av.open(attempt.video) as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(64, 48)] * 4
