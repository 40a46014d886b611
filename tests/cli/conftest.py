import sys
from pathlib import Path

import pytest

from robotrial.cli.main import main
from robotrial.reporting import build
from tests.commands import write_study
from tests.fakes import dial_study, turners
from tests.invocations import invoke

STUDY = dial_study(scenes=1, policies=turners(a=1))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line beside a finished run, and gives its exit status and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(build, "pictures", lambda results: {})
    monkeypatch.setattr("signal.signal", lambda *_: None)
    write_study(tmp_path, STUDY)
    Path("past.csv").write_text("policy,task,success\na,t,1\na,t,0\n")
    invoke(STUDY, tmp_path / "run")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["robotrial", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return run
