"""Opening a host, and what crosses back from one in its own Python."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest

from robotrial.core import errors
from robotrial.core.errors import InputError, RigFault
from robotrial.running.hosts import child_host
from robotrial.running.hosts.opening import open_host
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from robotrial_hosts.api import Scene
from tests.outside import ROOT, python_of

STAND_INS = ROOT / "tests" / "stand_ins"
STILL = np.zeros(8)


@pytest.fixture
def open_toy():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            closing(open_host("toy_host:Toy", str(python_of("py37")), options, STAND_INS))
        )


@pytest.fixture(params=["in process", "py37"])
def python(request, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return None if request.param == "in process" else str(python_of("py37"))


def reset(host, **definition):
    return host.reset(Scene("toy/0", 0, 1, definition=definition), DROID_JOINT_VELOCITY).facts


def test_the_child_sees_the_users_path_and_nothing_of_ours(open_toy, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(ROOT / "src")
    listing = [python_of("py37"), "-c", "import sys; print(*sys.path[1:], sep='\\n')"]
    its_own = subprocess.check_output(listing, text=True).splitlines()
    host = open_toy()
    facts = reset(host)
    assert facts["path"] == [*its_own, str(STAND_INS)] and str(tmp_path) in its_own
    assert host.offer().versions == {"python": "3.7"}
    assert os.getpgid(facts["pid"]) == facts["pid"]
    host.close()
    assert not psutil.pid_exists(facts["pid"])
    with pytest.raises(RigFault, match="closed"):
        host.observe([])


def test_two_720p_frames_cross_intact_amid_the_childs_prints(open_toy, capfd):
    host = open_toy(image_size=(720, 1280))
    reset(host, on_step="chatter")
    for step in (1, 2):
        images = host.step(STILL, ["scene", "wrist"]).images
        assert images["scene"].shape == (720, 1280, 3)
        assert (images["scene"] == step).all() and (images["wrist"] == 255 - step).all()
    assert capfd.readouterr() == ("", "")


def test_errors_keep_their_class_and_unexpected_ones_are_rig_faults(open_toy):
    host = open_toy()
    for name in ("InputError", "RigFault", "SafetyStop", "UnexplainedStop", "Diverged"):
        with pytest.raises(errors.RobotrialError, match=r"^the toy was told to fail$") as caught:
            reset(host, on_reset=name)
        assert caught.type is getattr(errors, name)
    with pytest.raises(RigFault, match=r"in reset: ZeroDivisionError.*toy_host.py:\d+"):
        reset(host, on_reset="divide")
    with pytest.raises(RigFault, match="EOFError"):
        reset(host, on_reset="prompt")


@pytest.mark.parametrize(
    ("how", "message"),
    [("crash", r"(?s)died during step \(exit status 7\).*driver gave up"), ("hang", "within 0.3")],
)
def test_a_lost_child_is_a_fault_and_is_replaced(open_toy, monkeypatch, how, message):
    host = open_toy()
    pid = reset(host, on_step=how)["pid"]
    with monkeypatch.context() as patch, pytest.raises(RigFault, match=message):
        patch.setitem(child_host.DEADLINES_S, "step", 0.3 if how == "hang" else 30)
        host.step(STILL, [])
    assert not psutil.pid_exists(pid)
    host.hold()
    with pytest.raises(RigFault, match="reset"):
        host.step(STILL, [])
    host.observe([])
    with pytest.raises(RigFault, match="reset"):
        host.step(STILL, [])
    assert reset(host)["pid"] != pid
    assert host.step(STILL, []).time_s > 0


def test_an_interrupted_call_leaves_the_host_usable(open_toy, tmp_path):
    host = open_toy(log=tmp_path / "log", image_size=(720, 1280))
    reset(host, on_step="dawdle")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt = (threading.get_ident(), signal.SIGINT)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, signal.pthread_kill, interrupt).start()
            host.step(STILL, ["scene", "wrist"])
    finally:
        signal.signal(signal.SIGINT, previous)
    host.hold()
    assert not host.observe([]).images
    host.close()
    assert (tmp_path / "log").read_text().split() == ["reset", "step", "hold", "hold", "close"]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("toy_host:Toy", {"imagesize": 1}, "'imagesize'; did you mean 'image_size'"),
        ("toy_host:Toy", {"pyhton": "x"}, "did you mean 'python'"),
        ("toy_host:Toy", {"image_size": 1}, "cannot build toy_host:Toy"),
        ("toy_host:NativeTask", {}, "must be a subclass"),
        ("no_such_rig:Rig", {}, "neither in .*stand_ins"),
        ("robotrial_hosts.droid.host:Droid", {"Scene-Camera": 1}, "needs wrist_camera"),
    ],
)
def test_a_wrong_class_or_setting_is_named(python, target, options, message):
    with pytest.raises(InputError, match=message):
        open_host(target, python, options, STAND_INS)


def test_a_missing_package_is_named_with_the_remedy(python, tmp_path):
    (tmp_path / "needy_rig.py").write_text("import vendor_sdk")
    with pytest.raises(InputError, match=r"'vendor_sdk'.*`python:`"):
        open_host("needy_rig:Rig", python, {}, tmp_path)


def test_a_wrong_interpreter_is_named_with_the_remedy(tmp_path):
    python = python_of("py37")
    (tmp_path / "notes.txt").write_text("not a program")
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec "{python}" -S -E "$@"\n')
    (tmp_path / "bare").chmod(0o755)
    for path, message in [
        ("envs/python", "is not a file.*which python"),
        (python.parent.parent, "did you mean .*bin/python"),
        ("notes.txt", "cannot run .*Permission denied"),
        ("./bare", "(?s)No module named 'numpy'.*pip install numpy"),
    ]:
        with pytest.raises(InputError, match=message):
            open_host("toy_host:Toy", str(path), {}, tmp_path)
