"""Two commands at one folder, and a disk that fills under each command."""

import errno
import os
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from robotrial.store import files, outputs
from robotrial.store.access import open_run
from robotrial.store.bundle import unpack
from tests.commands import start
from tests.forgery import failures
from tests.invocations import snapshot


def test_every_second_writer_is_refused_and_changes_nothing(command):
    """Each writer takes the same lock, so one of them stands for any as the first."""
    Path("script.py").touch()
    with open_run(Path("run")):
        before = snapshot(Path())
        for line in (
            "run study.yaml --out run",
            "score run --again",
            "unblind run --reason why",
            "bundle run --out run.zip",
            "import past.csv --out run",
            f"record --policy a --python {sys.executable} --out run -- script.py",
        ):
            status, said = command(line)
            assert status == 2 and ("let it finish" in said or "already holds a run" in said), line
        assert snapshot(Path()) == before
        assert command("report run") == (0, "")


def test_two_reports_at_once_leave_one_of_them_whole(tmp_path, monkeypatch):
    first, second = (dict.fromkeys(("table.md", "table.tex"), text) for text in (b"1", b"2"))
    publish = partial(outputs.publish, outputs.Output("report", "a run"), tmp_path)
    rival = threading.Thread(target=publish, args=(second.items(),))
    replace = Path.replace

    def overtaken(path, target):
        if target.name == "table.tex" and rival.ident is None:
            rival.start()
            rival.join(0.2)
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", overtaken)
    publish(first.items())
    rival.join()
    assert {name: (tmp_path / name).read_bytes() for name in second} == second


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("line", "owner", "writing"),
    [
        ("import past.csv --out new", Path, "write_bytes"),
        ("import past.csv --out new", files, "write_atomically"),
        ("bundle run --out new.zip", files, "sync"),
        ("report run.zip", unpack, "_extract"),
        ("audit run.zip", unpack, "_extract"),
        ("init new.yaml", Path, "read_bytes"),
    ],
)
def test_a_full_disk_is_status_3_leaves_nothing_and_the_same_command_then_works(
    command, monkeypatch, line, owner, writing
):
    command("bundle run --out run.zip")
    before = snapshot(Path())
    with monkeypatch.context() as patch:
        patch.setattr(owner, writing, no_space)
        status, said = command(line)
    assert status == 3 and "No space left" in said and snapshot(Path()) == before
    assert command(line) == (0, "")


def test_an_import_whose_report_finds_no_room_is_whole_and_says_how_to_go_on(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(outputs, "checksum", no_space)
        status, said = command("import past.csv --out new")
    assert status == 3 and "`robotrial report`" in said and not failures(Path("new"))
    assert command("report new") == (0, "")


def test_output_to_a_full_disk_is_status_3_without_a_traceback():
    def fill():
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    process = start("--version", preexec_fn=fill, env={"PYTHONUNBUFFERED": ""})
    said = process.communicate(timeout=60)[0]
    assert process.returncode == 3 and "No space left" in said and "Traceback" not in said
