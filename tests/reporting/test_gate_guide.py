"""The guide's training script and its step of CI."""

import os
import subprocess

import pytest
import yaml

from tests.commands import COMMAND, write_study
from tests.fakes import Turner, dial_study, turners
from tests.manual import blocks
from tests.outside import ROOT

PAGE = "guides/gate.md"


@pytest.mark.usefixtures("no_figures")
def test_a_training_script_logs_to_tensorboard(tmp_path, monkeypatch):
    tensorboard = pytest.importorskip("tensorboardX")
    monkeypatch.chdir(tmp_path)
    exec(blocks("python", PAGE)[0].text, names := {})
    study = dial_study(scenes=40, video=False)
    with tensorboard.SummaryWriter("logs") as writer:
        passed = [
            names["evaluate"](study, Turner(speed), Turner(), step, writer)
            for step, speed in ((100, 0.0), (200, 1.0))
        ]
    assert passed == [False, True]
    (log,) = (tmp_path / "logs").iterdir()
    rest, logged = log.read_bytes(), {}
    while rest:
        # A record is its length, a checksum, an event and another checksum.
        end = 12 + int.from_bytes(rest[:8], "little")
        event, rest = tensorboard.proto.event_pb2.Event.FromString(rest[12:end]), rest[end + 4 :]
        logged |= {(each.tag, event.step): each for each in event.summary.value}
    assert [logged["eval/success", step].simple_value for step in (100, 200)] == [0, 1]
    assert -0.1 < logged["eval/lead_at_least", 200].simple_value < 0
    assert b"Gate: failed" in logged["eval/gate/text_summary", 100].tensor.string_val[0]


def test_the_step_of_ci_fails_on_a_regression(tmp_path):
    (step,) = yaml.safe_load(blocks("yml", PAGE)[0].text)
    write_study(tmp_path, dial_study(policies=turners(new=0.0, shipped=1.0), scenes=8, video=False))
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "GITHUB_STEP_SUMMARY": "summary.md"}
    done = subprocess.run(["bash", "-ec", step["run"]], cwd=tmp_path, env=env, check=False)
    assert done.returncode == 1
    assert (tmp_path / "summary.md").read_text().startswith("### Gate: failed")
