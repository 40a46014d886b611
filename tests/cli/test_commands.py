import json
import re
import shlex
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from websockets.sync.client import connect

from robotrial.store.attempts.trace import read_trace
from tests.commands import finish, robotrial, serving, start, trial_rows, write_study
from tests.fakes import Turner, dial_study, turners
from tests.invocations import Scripted, invoke

TWIN = {"host": "twin", "tasks": ["tabletop/block_in_basket"], "scenes": 1}


@pytest.fixture
def dead_url():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{bound.getsockname()[1]}"


def test_help_imports_no_simulator_nor_anything_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "robotrial", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "Run or resume a study" in done.stdout
    assert not imported & {"mujoco", "numpy", "scipy", "matplotlib", "pyarrow", "av", "pydantic"}


def test_the_starter_study_checks_and_plans_and_is_never_overwritten(tmp_path):
    robotrial("init", cwd=tmp_path)
    assert "exists" in robotrial("init", cwd=tmp_path, status=2)
    assert "ok      pixel" in robotrial("check", "study.yaml", cwd=tmp_path)
    assert Image.open(tmp_path / "study-check/pixel/scene.png").size == (320, 180)
    output = robotrial("plan", "study.yaml", cwd=tmp_path)
    # 20 trials of 300 steps at 15 Hz are 400 s.
    assert "20 trials" in output and "7 min of simulated time" in output and "points" in output


def test_a_study_for_the_robot_can_be_planned_at_a_desk_and_stays_blind(tmp_path):
    host = {"type": "droid", "python": "/no/such", "scene_camera": 1, "wrist_camera": 2}
    policies = {name: {"builtin": "idle"} for name in ("alpha", "omega")}
    study = write_study(tmp_path, TWIN | {"host": host, "policies": policies, "scenes": 50})
    output = robotrial("plan", study, "--difference", 0.4, "--baseline", 0.4, "--all")
    # 100 trials of 60 s and 45 s for handling.
    assert "2.9 hours of robot time" in output and "40 points need" in output
    assert output.count("omega") == 1


def test_a_misspelling_exits_2_and_makes_no_run(tmp_path):
    study = write_study(tmp_path, dial_study(policies=turners(a=1), scnes=3))
    output = robotrial("run", study, "--out", tmp_path / "run", status=2)
    assert "study.yaml:13: unknown key 'scnes'; did you mean 'scenes'?" in output
    assert not (tmp_path / "run").exists()
    assert "is not a run" in robotrial("status", tmp_path, status=2)


def test_a_server_that_is_away_gives_an_incomplete_report_and_exit_3(tmp_path, dead_url):
    policies = turners(fast=1) | {"pi05": {"preset": "pi05_droid", "url": dead_url}}
    study, run = write_study(tmp_path, dial_study(policies=policies)), tmp_path / "run"
    output = robotrial("run", study, "--out", run, status=3)
    assert "nothing is listening there; start the server" in output
    summary = json.loads((run / "report/summary.json").read_text())
    assert summary["complete"] is False and summary["policies"]["fast"]["successes"] == 2
    assert summary["policies"]["pi05"]["success_rate"] is None
    rows = {(row["policy"], row["status"], row["success"]) for row in trial_rows(run)}
    assert rows == {("fast", "scored", "true"), ("pi05", "pending", "")}
    lines = [line.split() for line in robotrial("status", run, status=3).splitlines()]
    assert ["fast", "2", "2", "0", "0"] in lines and ["pi05", "2", "0", "0", "2"] in lines


def test_check_fails_a_dead_server_and_a_wrong_meaning_and_shows_what_is_sent(tmp_path, dead_url):
    with serving("idle", "--protocol", "openpi") as url:
        policies = {
            "right": {"preset": "pi05_droid", "url": url},
            "wrong": {"preset": "pi05_droid_jointpos", "url": url},
            "../dead": {"preset": "pi05_droid", "url": dead_url},
        }
        study = write_study(tmp_path, TWIN | {"policies": policies})
        output = robotrial("check", study, "--out", tmp_path / "seen", status=1)
    assert "ok      right" in output and "FAILED  ../dead" in output
    assert "have one url" in output
    assert f"FAILED  wrong: {url}: the server declares action: droid_joint_velocity" in output
    assert len(list((tmp_path / "seen").glob("[!.]*"))) == 3
    image = np.array(Image.open(tmp_path / "seen/right/observation_exterior_image_1_left.png"))
    assert image.shape == (224, 224, 3) and not image[:49].any() and image[49:175].any()
    sent = json.loads((tmp_path / "seen/right/inputs.json").read_text())
    assert "block" in sent["prompt"] and len(sent["observation/joint_position"]) == 7


def test_practice_keeps_its_evidence_and_counts_for_nothing(tmp_path):
    study, out = write_study(tmp_path, dial_study(policies=turners(a=1, b=0))), tmp_path / "out"
    for _ in range(2):
        output = robotrial("try", study, "--policy", "b", "--steps", 5, "--out", out, "--yes")
    assert "step limit after 5 steps" in output
    assert read_trace(out / "practice-002")["step"].tolist() == list(range(6))
    assert (out / "practice-001/video.mp4").stat().st_size
    assert "is not a run" in robotrial("report", out, status=2)
    assert "did you mean" in robotrial("try", study, "--policy", "aa", "--yes", status=2)


def test_a_blinded_run_shows_no_name_until_the_logged_unblinding(tmp_path):
    study = dial_study(host={"type": "tests.fakes:Dial", "physical": True})
    invoke(study, tmp_path, Scripted([None]), alpha=Turner(), omega=Turner())
    shown = robotrial("status", tmp_path, status=3) + robotrial("report", tmp_path, status=3)
    for path in (tmp_path / "report").rglob("*.*"):
        shown += path.read_text(errors="ignore")
    assert "omega" not in shown and "Blinded" in shown
    robotrial("unblind", tmp_path, "--reason", "a deadline", status=3)
    assert "omega" in robotrial("status", tmp_path, status=3)
    assert "a deadline" in (tmp_path / "report/report.html").read_text()


def test_a_suggested_command_can_be_pasted_whatever_the_folder_is_called(tmp_path):
    study, run = dial_study(host={"type": "tests.fakes:Dial", "physical": True}), tmp_path / "a b's"
    invoke(study, run, Scripted([None]), alpha=Turner(), omega=Turner())
    assert "--reason" in robotrial("unblind", run, status=2)
    refusal = robotrial("bundle", run, "--out", tmp_path / "run.zip", status=2)
    robotrial(*shlex.split(refusal.partition("with: robotrial")[2]), status=3)
    assert "omega" in robotrial("status", run, status=3)


def test_serve_ends_quietly_with_a_client_connected():
    process = start("serve", "idle", "--protocol", "openpi", "--port", 0)
    with connect(re.search(r"ws://\S+", process.stdout.readline())[0], proxy=None) as client:
        client.recv()
        process.terminate()
        finish(process, 130)


def test_check_connects_to_no_real_rig_unasked(tmp_path):
    host = {"type": "tests.fakes:Dial", "physical": True}
    study = write_study(tmp_path, dial_study(host=host, policies=turners(a=1)))
    assert "no terminal to ask in" in robotrial("check", study, cwd=tmp_path, status=2)
    assert not (tmp_path / "study-check").exists()
    assert "ok      a" in robotrial("check", study, "--yes", cwd=tmp_path)


def test_check_can_reach_the_servers_without_the_robot(tmp_path):
    host = {"type": "droid", "python": "/no/such", "scene_camera": 1, "wrist_camera": 2}
    with serving("idle", "--protocol", "groot") as url:
        policies = {"groot": {"preset": "groot_n17_droid", "url": url}}
        study = write_study(tmp_path, TWIN | {"host": host, "policies": policies})
        output = robotrial("check", study, "--no-robot", cwd=tmp_path)
    assert "15 rows of joint_position" in output
