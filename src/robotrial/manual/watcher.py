"""Runs one script, and ends when the last process that it started has.

It is a program of its own, so that the script is signalled, and only once, however robotrial ends.
It reads lines: `limit SECONDS` and `kill`. The end of its input means `limit 0`. It writes the
script's group, and then its exit status if that came before any signal.
"""

import ctypes
import math
import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

NOT_FOUND = 127
_TICK_S = 0.02
_PR_SET_CHILD_SUBREAPER = 36


def is_alive(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # It is another user's, as under sudo.
    return True


def send(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _say(number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(1, b"%d\n" % number)


def _reaped() -> tuple[dict[int, int], bool]:
    """The status of each child that has ended, and whether any is left."""
    statuses = {}
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return statuses, False
    return statuses, True


def _groups(script: int) -> set[int]:
    """Those of its session, as `timeout` makes one, and those of its orphans. A child that has a
    session of its own is left to its parent, which may have to end things in order."""
    groups = {script}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            parent, group, session = map(int, fields[1:4])
            if session == script or parent == os.getpid():
                groups.add(group)
    return groups


def _keyboard() -> int:
    """A terminal that is always at the end of its input. Without one, `uv run` passes on a SIGINT
    that its child has had already, and a second cuts short the putting down of the arm."""
    terminal = os.openpty()[1]
    mode = termios.tcgetattr(terminal)
    mode[3] &= ~termios.ICANON
    mode[6][termios.VMIN] = mode[6][termios.VTIME] = 0
    termios.tcsetattr(terminal, termios.TCSANOW, mode)
    return terminal


def main(stop: int, kill_after_s: float, words: list[str]) -> None:
    stop_at_s = kill_at_s = math.inf

    def stop_now(*_: object) -> None:
        nonlocal stop_at_s
        stop_at_s = 0

    # With a handler here, the script does not inherit one of these as ignored.
    for number in {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, stop}:
        signal.signal(number, stop_now)
    if sys.platform == "linux":
        # Its orphans become our children, so that none drives on unseen.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        script = subprocess.Popen(words, stdin=_keyboard(), stdout=2, start_new_session=True)
    except OSError as error:
        print(f"robotrial could not start the command: {error}", file=sys.stderr)
        sys.exit(NOT_FOUND)
    group, inputs, signalled = script.pid, [0], set[int]()
    _say(group)
    while True:
        statuses, any_left = _reaped()
        if group in statuses and not signalled:
            _say(statuses[group])
            stop_now()
        if not (any_left or is_alive(group)):
            return
        if (now_s := time.monotonic()) >= min(stop_at_s, kill_at_s):
            kill_at_s = min(kill_at_s, now_s + kill_after_s)
            for each in _groups(group):
                if now_s >= kill_at_s:
                    send(each, signal.SIGKILL)
                elif each not in signalled:
                    send(each, stop)
                signalled.add(each)
        if select.select(inputs, [], [], _TICK_S)[0]:
            if not (lines := os.read(0, 4096).splitlines()):
                inputs.clear()
                stop_now()
            for line in lines:
                if line == b"kill":
                    kill_at_s = 0
                else:
                    stop_at_s = min(stop_at_s, time.monotonic() + float(line.split()[1]))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
