"""What `robotrial record` does when there is nothing that it can record."""

import sys

import pytest

from robotrial.core.errors import InputError
from robotrial.recording.recording import record_script
from robotrial.recording.script import name_of
from tests.commands import robotrial
from tests.outside import python_of

OTHER_ROBOSUITE = """
class MujocoEnv:
    def step(self, action): pass
    def reset(self): pass
    def close(self): pass
"""


def test_a_script_with_no_environment_leaves_no_run(tmp_path):
    command = ["record", "--python", sys.executable, "--out", tmp_path / "run", "--", "-c", "1"]
    assert "No episode was recorded" in robotrial(*command, status=2)
    assert not (tmp_path / "run").exists()


def test_a_script_keeps_its_own_options_with_no_dashes_and_its_failure_is_named(tmp_path):
    script = tmp_path / "eval.py"
    script.write_text("import sys; sys.exit(f'given {sys.argv[1:]}')")
    command = ["record", "--python", sys.executable, "--out", tmp_path / "run"]
    said = robotrial(*command, script, "--policy", "big", "--gain", status=1)
    assert "given ['--policy', 'big', '--gain']" in said
    assert "the script ended with status 1" in said and "PYTHONPATH" not in said


@pytest.mark.parametrize(
    ("code", "status"), [("exit(7)", 7), ("import os; os.kill(os.getpid(), 9)", 137)]
)
def test_the_status_is_the_scripts(tmp_path, code, status):
    assert record_script(sys.executable, ["-c", code], tmp_path, "a", 0).status == status


def test_a_folder_in_use_is_refused_before_the_script_starts(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    with pytest.raises(InputError, match="already exists"):
        record_script(sys.executable, ["-c", code], tmp_path, "a", 0)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_missing_interpreter_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot run .*absent"):
        record_script(str(tmp_path / "absent"), ["eval.py"], tmp_path / "run", "a", 0)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("version", "more", "words"),
    [
        ("1.3.2", "", r"has robosuite 1\.3\.2, and the probe needs 1\.4 or 1\.5"),
        ("1.4.1", "    horizon_view = 0", "runs LIBERO-Plus, which cannot be recorded"),
    ],
)
def test_another_robosuite_is_refused_at_its_first_step_under_python_37(
    tmp_path, monkeypatch, version, more, words
):
    (tmp_path / "robosuite" / "environments").mkdir(parents=True)
    (tmp_path / "robosuite" / "__init__.py").write_text(f"__version__ = {version!r}")
    (tmp_path / "robosuite" / "environments" / "base.py").write_text(OTHER_ROBOSUITE + more)
    monkeypatch.chdir(tmp_path)
    code = "import time, robosuite.environments.base as b; b.MujocoEnv().step([1]); time.sleep(600)"
    with pytest.raises(InputError, match=words):
        record_script(str(python_of("py37")), ["-c", code], tmp_path / "run", "a", 0)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("/home/lab/eval.py --key secret", "eval.py"),
        ("-u -W ignore -m lab.eval secret", "lab.eval"),
        ("-c secret", "python"),
    ],
)
def test_only_the_scripts_name_is_kept(line, name):
    assert name_of(line.split()) == name
