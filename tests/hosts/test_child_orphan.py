"""What a child does when its parent is killed, frozen, or merely busy."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
import pytest

from robotrial.core.errors import RigFault
from robotrial.running.hosts.opening import open_host
from robotrial_hosts import serve, wire
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from robotrial_hosts.api import Scene
from tests.outside import ROOT, python_of

STAND_INS = ROOT / "tests" / "stand_ins"
SCENE = Scene("toy/0", 0, 1)
PARENT = """
import sys, pathlib, numpy
from robotrial.running.hosts.opening import open_host
from robotrial_hosts.api import Scene
options = {"physical": True, "log": sys.argv[3], "image_size": [720, 1280]}
host = open_host("toy_host:Toy", sys.argv[1], options, pathlib.Path(sys.argv[2]))
scene = Scene("toy/0", 0, 1, definition={"on_step": "dawdle"})
print(host.reset(scene, host.offer().actions[0]).facts["pid"], flush=True)
while True:
    host.step(numpy.zeros(8), ["scene", "wrist"])
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def parent_in_mid_step(log):
    command = [sys.executable, "-c", PARENT, python_of("py37"), STAND_INS, log]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as parent:
        try:
            child = int(parent.stdout.readline())
            wait_until(lambda: "step" in log.read_text())
            yield parent, child
        finally:
            parent.kill()


def test_the_child_of_a_killed_parent_holds_the_arm_and_exits(tmp_path):
    log = tmp_path / "log"
    with parent_in_mid_step(log) as (parent, child):
        parent.kill()
        wait_until(lambda: has_exited(child))
    assert log.read_text().split()[-3:] == ["step", "hold", "close"]


def test_a_frozen_parent_finds_the_arm_held_and_cannot_carry_on(tmp_path):
    log = tmp_path / "log"
    with parent_in_mid_step(log) as (parent, _):
        # The reply is larger than the socket's buffer, so the child is left in mid-send.
        parent.send_signal(signal.SIGSTOP)
        wait_until(lambda: "hold" in log.read_text())
        parent.send_signal(signal.SIGCONT)
        assert "RigFault: robotrial was silent" in parent.communicate(timeout=30)[1]
    assert "step" not in log.read_text().partition("hold")[2]


def test_a_parent_that_only_waits_is_no_fault(tmp_path):
    options = {"physical": True, "log": tmp_path / "log"}
    with closing(open_host("toy_host:Toy", str(python_of("py37")), options, STAND_INS)) as host:
        host.reset(SCENE, DROID_JOINT_VELOCITY)
        time.sleep(serve.SILENCE_S + 0.5)
        host.step(np.zeros(8), [])
        assert (tmp_path / "log").read_text().split() == ["reset", "step"]


@pytest.mark.parametrize("physical", [True, False])
def test_a_stale_command_moves_a_simulator_but_never_a_real_rig(tmp_path, monkeypatch, physical):
    options = {"physical": physical, "log": tmp_path / "log"}
    with closing(open_host("toy_host:Toy", str(python_of("py37")), options, STAND_INS)) as host:
        host.reset(SCENE, DROID_JOINT_VELOCITY)
        long_ago_s = wire.now_s() - 2 * serve.STALE_S
        monkeypatch.setattr(wire, "now_s", lambda: long_ago_s)
        if physical:
            for call in (lambda: host.step(np.ones(8), []), lambda: host.reset(SCENE, None)):
                with pytest.raises(RigFault, match="late and was dropped"):
                    call()
        else:
            host.step(np.ones(8), [])
        expected = ["reset", "hold", "hold"] if physical else ["reset", "step"]
        assert (tmp_path / "log").read_text().split() == expected


HOMING = """
import pathlib, time, toy_host
from robotrial_hosts import caller

class Homing(toy_host.Toy):
    def reset(self, scene, meaning):
        log = pathlib.Path(scene.task)
        log.write_text("moving")
        while not caller.has_left():
            time.sleep(0.01)
        log.write_text("stopped")
"""
WAITING = """
import pathlib, signal, sys, time
from robotrial.running.hosts.opening import open_host
from robotrial_hosts.api import Scene
signal.signal(signal.SIGINT, signal.default_int_handler)
host = open_host("homing:Homing", sys.argv[1], {"physical": True}, pathlib.Path(sys.argv[2]).parent)
try:
    host.reset(Scene(sys.argv[2], 0, 1), host.offer().actions[0])
except KeyboardInterrupt:
    time.sleep(600)
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGSTOP", "SIGKILL"])
def test_a_long_motion_learns_that_nobody_waits_for_it(tmp_path, monkeypatch, name):
    (tmp_path / "homing.py").write_text(HOMING)
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    (log := tmp_path / "log").touch()
    with subprocess.Popen([sys.executable, "-c", WAITING, python_of("py37"), log]) as parent:
        try:
            wait_until(lambda: log.read_text() == "moving")
            parent.send_signal(getattr(signal, name))
            wait_until(lambda: log.read_text() == "stopped")
        finally:
            parent.kill()
