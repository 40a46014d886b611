"""A Python policy that takes the process with it, or hangs, gets no free second chance."""

import asyncio
import ctypes
import os
import signal
import time
from pathlib import Path

import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.store.run import read_run
from tests.commands import finish, robotrial, start, trial_rows, write_study
from tests.fakes import Turner, dial_study
from tests.invocations import ends, invoke

DEATHS = {
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: os._exit(1),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
}


class DiesOnce(Turner):
    def __init__(self, how):
        super().__init__()
        self.how = how

    def act(self, query):
        if not (mark := Path("died")).exists():
            mark.touch()
            DEATHS[self.how]()
        return super().act(query)


@pytest.mark.parametrize(
    ("how", "status", "charged"), [("segfault", -11, "1"), ("exit", 1, "1"), ("kill", -9, "0")]
)
def test_a_crash_is_charged_and_a_kill_is_not(tmp_path, how, status, charged):
    policies = {"a": {"builtin": f"{__name__}:DiesOnce", "options": {"how": how}}}
    study = write_study(tmp_path, dial_study(scenes=1, video=False, policies=policies))
    finish(start("run", study, "--out", "run", cwd=tmp_path), status)
    robotrial("run", study, "--out", "run", cwd=tmp_path)
    assert [(r["success"], r["charged_voids"]) for r in trial_rows(tmp_path / "run")] == [
        ("true", charged)
    ]
    assert not (tmp_path / "run" / ".crash").exists()


def test_an_error_that_is_no_exception_is_a_failure_too(tmp_path):
    policy = Turner(replies={1: asyncio.CancelledError()})
    assert ends(invoke(dial_study(video=False), tmp_path, a=policy)) == ["policy_fault", "success"]


class Interrupted(Turner):
    def act(self, query):
        time.sleep(0.01)
        raise KeyboardInterrupt


@pytest.mark.parametrize(("timeout_s", "end"), [(0.001, "outage"), (600, "interrupted")])
def test_ctrl_c_past_a_deadline_is_a_missed_deadline(tmp_path, timeout_s, end):
    policies = {"a": {"builtin": f"{__name__}:Interrupted", "timeout_s": timeout_s}}
    with pytest.raises(KeyboardInterrupt):
        invoke(dial_study(video=False, policies=policies), tmp_path)
    run = read_run(tmp_path)
    assert ends(run) == [end]
    assert sum(len(row.charged) for row in pool_runs([run]).rows) == (end == "outage")
