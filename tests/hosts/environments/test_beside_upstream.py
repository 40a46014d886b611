"""Real PushT, ALOHA and Meta-World, under our hosts and under LeRobot's own vector environments."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from robotrial import InputError
from robotrial.running.hosts.opening import open_host
from tests.outside import ROOT, python_of


def test_episodes_equal_upstreams_to_the_bit(tmp_path):
    paths = os.pathsep.join(map(str, [ROOT / "src", ROOT / "tests" / "stand_ins"]))
    done = subprocess.run(
        [python_of("lerobot"), Path(__file__).with_name("beside_upstream.py")],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    problems = json.loads(done.stdout.splitlines()[-1])
    assert len(problems) == 10
    assert not any(problems.values()), "\n".join(filter(None, problems.values()))


@pytest.mark.parametrize(
    ("target", "env", "said"),
    [
        ("gymnasium.host:Gymnasium", "Line-v0", "cannot import gymnasium"),
        ("lerobot_env.host:LerobotEnv", "pusht", "has no LeRobot"),
    ],
)
def test_a_python_without_the_package_is_told_what_it_lacks(target, env, said):
    with pytest.raises(InputError, match=f"{said}.* `python:`"):
        open_host(f"robotrial_hosts.{target}", str(python_of("py37")), {"env": env}, ROOT)
