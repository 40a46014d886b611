"""Runs one script, and ends when the last process of its group has.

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
import time
from contextlib import suppress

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


def _reaped() -> dict[int, int]:
    statuses = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return statuses


def main(stop: int, kill_after_s: float, words: list[str]) -> None:
    stop_at_s = kill_at_s = math.inf

    def stop_now(*_: object) -> None:
        nonlocal stop_at_s
        stop_at_s = 0

    # With a handler here, the script does not inherit one of these as ignored.
    for number in {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, stop}:
        signal.signal(number, stop_now)
    if sys.platform == "linux":
        # A container may have nothing else to reap orphans, which would stay in the group for ever.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        script = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True)
    except OSError as error:
        print(f"robotrial could not start the command: {error}", file=sys.stderr)
        sys.exit(NOT_FOUND)
    group, inputs, signalled = script.pid, [0], False
    _say(group)
    while True:
        if (status := _reaped().get(group)) is not None and not signalled:
            _say(status)
            stop_now()
        if not is_alive(group):
            return
        if not signalled and time.monotonic() >= stop_at_s:
            send(group, stop)
            signalled, kill_at_s = True, min(kill_at_s, time.monotonic() + kill_after_s)
        if time.monotonic() >= kill_at_s:
            send(group, signal.SIGKILL)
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
