"""The installed commands on LeRobot's SO-101 and two-armed classes, against emulated servos.

No hardware is involved. One policy is a script, and the other has had three updates.
"""

import io
import json
import os
import re
import subprocess
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest
import yaml
from PIL import Image

import robotrial
from robotrial.store.records import End
from robotrial.store.run import read_run
from tests import commands
from tests.console.pages import confirm, finish, press, reach, sees
from tests.console.prompts import until
from tests.console.test_whole_study import NAMES, begin, record_responses, start  # noqa: F401
from tests.learned.evaluators import in_lerobot
from tests.outside import ROOT, browser_page, python_of
from tests.stand_ins import servos
from tests.stand_ins.servos import HOME

FROM_ROOT = {"PYTHONPATH": str(ROOT)}


@pytest.fixture
def rig(tmp_path):
    def build(*names):
        buses = [servos.Bus(tmp_path / "calibration", name) for name in names]
        for bus in buses:
            stack.callback(bus.unplug)
        robot = (servos.two_arms if names[1:] else servos.one_arm)(*buses)
        host = {"type": "lerobot_robot", "python": str(python_of("lerobot"))}
        return host | {"robot": robot | {"cameras": {"front": camera.config}}}, buses

    (tmp_path / "calibration").mkdir()
    Image.new("RGB", (64, 48), (90, 120, 90)).save(jpeg := io.BytesIO(), "JPEG")
    with ExitStack() as stack:
        camera = stack.enter_context(closing(servos.Camera(jpeg.getvalue)))
        yield build


def write_study(folder, host, policies=None, steps=3000):
    scripted = {name: {"builtin": "tests.hosts.lerobot_robot.reach:Reach"} for name in NAMES}
    keys = {"host": host, "policies": policies or scripted, "scenes": 1}
    task = {"name": "cup", "instruction": "put the cup on the saucer", "max_steps": steps}
    return commands.write_study(folder, keys | {"tasks": [task]})


def answered(answers, *arguments):
    command = [commands.COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=answers, capture_output=True, text=True, check=False)


def blinded_study(run, buses, out):
    """A success, and then an elbow that meets something until its servo overloads."""
    with browser_page() as page:
        received = record_responses(page)
        page.goto(run.address())
        sees(page, "Connect to the robot")
        confirm(page, "clear")
        sees(page, "Send the arm home?")
        assert not any(servo.powered for bus in buses for servo in bus.servos)
        begin(page)
        until(lambda: all(abs(bus["elbow_flex"].degrees - 40) < 1 for bus in buses))
        sees(page, re.compile(r"Step [1-9]\d"))
        press(page, "Space")
        reach(page, "score")
        press(page, "y", "Enter")

        elbow = buses[-1]["elbow_flex"]
        confirm(page, "clear")
        reach(page, "place")
        elbow.stops = (0, elbow.position + 100)
        confirm(page, "place")
        sees(page, re.compile(r"Step ([3-9]\d|\d{3})"))
        elbow.alarm = servos.OVERLOAD
        reach(page, "score")
        assert abs(elbow.goal - elbow.position) < 2
        assert not any(name in text for name in NAMES for text in (*received, run.output))
        page.unroute_all(behavior="ignoreErrors")
        press(page, "1", "Enter")
        finish(page)
        assert run.finish() == 0, run.output
    assert [each.end for each in read_run(out).attempts] == [End.STOPPED, End.SAFETY_STOP]
    assert all(s.powered and max(s.jumps) <= 1 for bus in buses for s in bus.servos)
    tables = robotrial.load_run(out)
    assert list(tables.attempts.safe) == [True, False]
    assert "pushing" in (out / "report/violations.csv").read_text()
    sent = np.stack(tables.trace(1).sent_action[1:])[:, 2]
    assert np.allclose(sent[0], 25, atol=8.5) and sent[0] < 39, "the guard shortened the step"
    assert "DROID" not in run.output + (out / "report/report.html").read_text()
    commands.robotrial("audit", out)
    elbow.alarm, elbow.stops = 0, (0, 4095)


def test_an_so101_from_its_first_pose_to_a_checkpoint_trained_on_its_rollouts(rig, start, tmp_path):  # noqa: F811
    host, (arm,) = rig("mine")
    study, out = write_study(tmp_path, host), tmp_path / "run"
    for joint, at in list(HOME.items())[:5]:
        arm[joint].position += at * servos.COUNTS_A_DEGREE
    recorded = yaml.safe_load(commands.robotrial("pose", study).splitlines()[-1])
    assert recorded["home"] == pytest.approx(HOME | {"gripper": 50}, abs=0.1)
    study = write_study(tmp_path, host | recorded)
    blinded_study(start("run", study, "--out", out, environment=FROM_ROOT), [arm], out)

    commands.robotrial("export", out, "--to", "lerobot", "--out", tmp_path / "data")
    small = "dim_model=32 n_heads=2 dim_feedforward=32 n_encoder_layers=1 use_vae=false"
    small += " type=act device=cpu chunk_size=5 n_action_steps=5 push_to_hub=false"
    in_lerobot(
        python_of("lerobot").with_name("lerobot-train"),
        *(f"--output_dir={tmp_path / 'act'}", f"--dataset.root={tmp_path / 'data'}"),
        *("--dataset.repo_id=local/export", "--dataset.video_backend=pyav", "--steps=3"),
        *("--batch_size=2", "--num_workers=0", "--trackio.enable=false"),
        *(f"--policy.{each}" for each in [*small.split(), "pretrained_backbone_weights=null"]),
    )
    trained = {"lerobot": "act/checkpoints/last/pretrained_model", "python": host["python"]}
    study = write_study(tmp_path, host | recorded, {"act": trained}, steps=10)
    commands.robotrial("try", study, "--policy", "act", "--yes", "--out", tmp_path / "tried")
    (result,) = tmp_path.glob("tried/**/result.json")
    assert json.loads(result.read_text())["queries"] == 2

    slow = write_study(tmp_path, host | recorded | {"fps": 15}, {"act": trained})
    assert "'fps: 30'" in commands.robotrial("try", slow, "--policy", "act", "--yes", status=2)
    study = write_study(tmp_path, host | recorded)
    assert answered("", "release", study).returncode == 1 and arm["gripper"].powered
    assert "torque is off" in answered("y\ny\n", "release", study, "--home").stdout
    assert not any(servo.powered for servo in arm.servos)
    assert abs(arm["elbow_flex"].degrees - HOME["elbow_flex"]) < 1


def test_two_arms_through_a_blinded_study_and_a_kill(rig, start, tmp_path):  # noqa: F811
    host, buses = rig("pair_left", "pair_right")
    home = {f"{side}_{joint}": at for side in ("left", "right") for joint, at in HOME.items()}
    study, out = write_study(tmp_path, host | {"home": home}), tmp_path / "run"
    blinded_study(start("run", study, "--out", out, environment=FROM_ROOT), buses, out)

    elbow = buses[0]["elbow_flex"]
    elbow.stops = (0, 2050 + 20 * servos.COUNTS_A_DEGREE)
    elbow.position = elbow.stops[1]
    elbow.put(servos.GOAL, elbow.position)
    trying = start("try", study, "--policy", NAMES[0], "--yes", environment=FROM_ROOT)
    until(lambda: elbow.goal - elbow.position > 150 and elbow.position == elbow.stops[1])
    children = psutil.Process(trying.process.pid).children()
    os.kill(trying.process.pid, 9)
    until(lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children))
    assert children and abs(elbow.goal - elbow.position) < 2
    assert all(servo.powered for bus in buses for servo in bus.servos)
