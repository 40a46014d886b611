"""LeRobot's unmodified drivers, against emulated servos."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from robotrial.cli.arm import pose
from robotrial.core.errors import InputError
from tests import commands
from tests.export.turntable import Turntable, study
from tests.outside import ROOT, python_of

CASES = Path(__file__).with_name("cases.py")


def test_pose_does_not_connect_to_a_rig_that_has_no_home(tmp_path, monkeypatch):
    monkeypatch.setattr(Turntable, "observe", lambda *_: pytest.fail("it connected"))
    with pytest.raises(InputError, match="no pose to print"):
        pose(commands.write_study(tmp_path, study()))


def test_every_case_of_the_safety_table(tmp_path):
    path = os.pathsep.join(str(ROOT / each) for each in ("src", "tests/stand_ins"))
    command = [python_of("lerobot"), CASES, tmp_path / "went.json"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True, timeout=900)
    went = json.loads((tmp_path / "went.json").read_text())
    assert list(went) == re.findall(r"^def case_(\w+)", CASES.read_text(), re.M)
    assert not any(went.values()), "\n".join(f"{name}: {how}" for name, how in went.items() if how)
