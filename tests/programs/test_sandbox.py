"""Ordinary programs, good and bad, in the restricted process. The arm is a still picture."""

import signal
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest

from robotrial.core.errors import Outage, PolicyFailure
from robotrial.core.policy import Query
from robotrial.programs.execution import MEANING, Execution
from robotrial.programs.perception import Perception
from robotrial.programs.sandbox import Limits
from robotrial_hosts import franka
from tests.outside import ROOT

AT_HOME = Query(
    "", {}, {"joint_position": np.array(franka.HOME_RAD), "gripper_position": np.array([0.5])}
)
HELD = [[*franka.HOME_RAD, 0.5]]
SMALL = Limits(calls=200, looks=5, memory_bytes=32 * 2**20)


class Blind(Perception):
    def detect(self, query, name):
        return []


def begin(source, limits=SMALL, seed=0):
    return Execution(source, Blind(), MEANING, limits, seed)


def finish(run):
    """How many steps it took. Each of them holds the arm."""
    steps = 0
    with closing(run):
        while (row := run.advance(AT_HOME)) is not None:
            np.testing.assert_allclose(row, HELD)
            steps += 1
    return steps


def interpreters(parent=None):
    parent = psutil.Process(parent).pid
    return [
        each
        for each in psutil.process_iter(["ppid", "name"])
        if each.info == {"ppid": parent, "name": "monty"}
    ]


def all_end(processes):
    return not psutil.wait_procs(processes, timeout=3)[1]


def fails(source, limits=SMALL):
    run = begin(source, limits)
    with pytest.raises(PolicyFailure) as caught:
        finish(run)
    np.testing.assert_allclose(run.keep_still(), HELD)
    return str(caught.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("go_home()\nx = (", "line 2: SyntaxError"),
        ("def f():\n    return 1 / 0\nf()", "line 2: ZeroDivisionError"),
        ("while True:\n    get_pose()", "line 2: it made over 200 tool calls"),
        ("while True:\n    detect_objects()", "over 5 calls of perception tools"),
        ("x = []\nwhile True:\n    x.append('a' * 99999 + str(len(x)))", "over 32 MiB"),
        ("try:\n    x = 'a' * 10**10\nexcept MemoryError:\n    go_home()", "over 32 MiB"),
        ("while True:\n    print('a' * 1000)", "printed over 100,000 characters"),
        ("print('a' * 1_000_000)\ngo_home()", "printed over 100,000 characters"),
        ("def f():\n    f()\nf()", "RecursionError"),
        ("x = []\nx.append(x)\nmove_to(x)", "move_to"),
        ("x = [1]\nfor _ in range(60):\n    x = [x, x]\nmove_to(x)", "arguments hold over 2,000"),
        ("#" * 100_001, "over 100,000 characters"),
        ("import numpy as np", "imports numpy, but has only math"),
        ("from robot import move_to", "the tools need no import"),
        ("moveto([0.5, 0, 0.3])", "did you mean 'move_to'"),
        ("import sys\nsys.exit(1)", "call exit() instead"),
        ("exit(1)", "called exit with an error"),
        ("class Lost(Exception):\n    pass", "raise RuntimeError"),
        ("def f():\n    yield 1", "support yield"),
        ("list(map(wait, [1]))", "call tools in a loop"),
        ("grasp_pose('kiwi')", "line 1: RuntimeError: grasp_pose: no 'kiwi' is in view"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_program_fails_with_the_arm_held_and_says_why(source, message):
    assert message in fails(source)


@pytest.mark.parametrize(
    "loop",
    [
        "while True:\n    pass",
        "while True:\n    try:\n        undefined()\n    except BaseException:\n        pass",
    ],
)
def test_an_endless_loop_is_ended(loop):
    before = interpreters()
    assert "no tool call for 0.2 s" in fails(loop, Limits(timeout_s=0.2, calls=10**6))
    assert all_end(set(interpreters()) - set(before))


def test_computing_between_many_calls_adds_up():
    source = "while True:\n    get_pose()\n    sum(range(20_000))"
    limits = Limits(timeout_s=1, total_s=1, calls=10**6)
    assert "computed for over 1 s in all" in fails(source, limits)


@pytest.mark.parametrize(
    "use",
    [
        "print(open(PATH).read())",
        "open(PATH, 'w').write('changed')",
        "from pathlib import Path\nprint(Path(PATH).read_text())",
        "from pathlib import Path\nPath(PATH).unlink()",
        "import os\nprint(os.environ['PROGRAM_TEST'])",
        "import os\nprint(os.getenv('PROGRAM_TEST'))",
        "import socket\nsocket.create_connection(('127.0.0.1', PORT))",
        "import urllib.request\nurllib.request.urlopen(f'http://127.0.0.1:{PORT}')",
        "import subprocess",
        "import neighbour",
    ],
)
def test_reaching_outside_ends_the_program_even_inside_try(use, tmp_path, monkeypatch):
    path = tmp_path / "neighbour.py"
    path.write_text("print('private')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROGRAM_TEST", "private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        body = use.replace("\n", "\n    ")
        run = begin(
            f"PATH, PORT = {str(path)!r}, {server.getsockname()[1]}\n"
            f"try:\n    {body}\nexcept BaseException:\n    pass\ngo_home()"
        )
        with pytest.raises(PolicyFailure, match=r"it (uses|imports) .*, but has"):
            finish(run)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (run.printed, run.calls, path.read_text()) == ("", (), "print('private')")


def test_the_process_has_no_environment():
    before = set(interpreters())
    with closing(begin("wait(1)")) as run:
        run.advance(AT_HOME)
        (process,) = set(interpreters()) - before
        assert process.environ() == {}
    assert all_end([process])


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_program_as_models_write_them_runs(saved):
    source = '''\
"""Größe: 5 cm."""
import math
import time
from dataclasses import dataclass
from typing import List

@dataclass
class Spot:
    x: float

def retry(tool, *args) -> List[float]:
    try:
        return tool(*args)
    except RuntimeError as error:
        return [str(error)[:10]]

def main():
    spots = [Spot(math.hypot(3, n)) for n in (4, 0)]
    time.sleep(0.2)
    print(f"{max(spots, key=lambda s: s.x).x:.2f}", retry(grasp_pose, "kiwi"))
    exit()
    go_home()

if __name__ == "__main__":
    main()
'''
    run = begin(saved(source))
    assert finish(run) == 3 + 1
    assert run.printed == "5.00 ['grasp_pose']\n"
    assert [(c.step, c.line, c.tool) for c in run.calls] == [(0, 19, "wait"), (3, 13, "grasp_pose")]


def test_waiting_on_the_clock_takes_steps():
    source = "import time\nstart = time.time()\nwhile time.time() - start < 1:\n    pass"
    assert finish(begin(source)) == 15


def test_random_numbers_follow_the_seed():
    runs = [begin("import random\nprint(random.random())", seed=seed) for seed in (1, 1, 2)]
    for run in runs:
        finish(run)
    assert runs[0].printed == runs[1].printed != runs[2].printed


def test_the_operators_stop_ends_a_program_that_computes():
    before, answers = interpreters(), iter([False, False, True])
    run = begin("while True:\n    pass")
    np.testing.assert_allclose(run.advance(AT_HOME, lambda: next(answers)), HELD)
    assert all_end(set(interpreters()) - set(before))
    assert run.advance(AT_HOME) is None


def test_a_missing_interpreter_is_not_the_programs_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "none"))
    with pytest.raises(Outage, match="did not start"):
        finish(begin("pass"))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_process_ends_with_its_parent(number):
    script = (
        "import signal\n"
        "from tests.programs.test_sandbox import *\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run = begin('while True: pass', Limits(timeout_s=600))\n"
        "run.advance(AT_HOME, lambda: print('computing', flush=True))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as parent:
        assert parent.stdout.readline() == b"computing\n"
        (process,) = interpreters(parent.pid)
        parent.send_signal(number)
        _, alive = psutil.wait_procs([process], timeout=10)
        running = [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
        for each in running:
            each.kill()
    assert not running
