"""The process behind a host in its own Python: starting it, calling it, and ending it."""

import os
import queue
import signal
import socket
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import robotrial_hosts
from robotrial.core.errors import InputError, RigFault
from robotrial_hosts import caller, wire
from robotrial_hosts.serve import PULSE_S

_TICK_S = 0.1
_EXIT_S = 2.0
_SHOWN_BYTES = 2000
_KEPT_BYTES = 1 << 20
# Left alone, glibc hands each step's frames back to the kernel and faults in new pages for the
# next, which costs more than everything else in a step of a real rig.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}

# The package is loaded by its file, since the folder above it may be our whole site-packages.
# Any Python can parse this, so that one too old can say so.
_BOOTSTRAP = """\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
if sys.version_info < (3, 7):
    sys.exit("this is Python %d.%d" % sys.version_info[:2])
import importlib.util
package, link, pulse = sys.argv[1:]
del sys.argv[1:]
spec = importlib.util.spec_from_file_location("robotrial_hosts", package)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
try:
    import numpy
except ImportError as error:
    sys.exit("%s; install it with: %s -m pip install numpy" % (error, sys.executable))
from robotrial_hosts.serve import serve
serve(int(link), int(pulse))
"""


class ChildLost(RigFault):
    """The child died, or hung and was ended."""


class ChildProcess:
    """One child, in a session of its own so that the terminal's signals and input are ours alone.

    A thread does all the talking. KeyboardInterrupt reaches only the main thread, so it can
    abandon a call but never cut a message in two.
    """

    def __init__(self, python: Path) -> None:
        # A file, unlike a pipe, neither blocks nor breaks the child's prints when we stop reading.
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        link, their_link = socket.socketpair()
        pulse, their_pulse = socket.socketpair()
        with their_link, their_pulse:
            self._process = _spawn(python, their_link, their_pulse, self._output)
        self._pulse = pulse
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_talk, args=(link, self._calls), daemon=True).start()
        threading.Thread(target=_beat, args=(pulse,), daemon=True).start()
        self._hang_up = weakref.finalize(self, _hang_up, self._calls, link, pulse)

    @property
    def alive(self) -> bool:
        return self._hang_up.alive and self._process.poll() is None

    def call(self, method: str, arguments: Sequence[Any], deadline_s: float) -> Any:
        """The child's reply. If there is none in time, the child is ended."""
        if not self._hang_up.alive:
            raise ChildLost("the host's process has ended; a reset starts a new one")
        if os.fstat(self._output.fileno()).st_size > _KEPT_BYTES:
            self._output.truncate(0)
        replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            self._calls.put((wire.encode([method, list(arguments), wire.now_s()]), replies))
            return self._await(replies, method, deadline_s)
        except KeyboardInterrupt:
            # The next request waits its turn behind this one, which may be a long motion.
            with suppress(OSError):
                self._pulse.send(caller.LEFT, socket.MSG_DONTWAIT)
            raise

    def _await(self, replies: queue.SimpleQueue[Any], method: str, deadline_s: float) -> Any:
        # Counting ticks, not reading the clock, keeps time that we spent frozen off its account.
        for _ in range(max(1, round(deadline_s / _TICK_S))):
            try:
                reply = replies.get(timeout=_TICK_S)
            except queue.Empty:
                if self._process.poll() is None:
                    continue
                reply = None
            if reply is None:
                raise self._lose(f"died during {method}")
            return reply
        # It is given no time to wake up and carry out the command after all.
        self._kill()
        raise self._lose(f"did not finish {method} within {deadline_s:g} s and was ended")

    def end(self) -> None:
        """Let the child hold the arm and exit, and kill it if it does not."""
        self._stop()
        self._output.close()

    def _stop(self) -> None:
        if not self._hang_up.alive:
            return
        self._hang_up()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_S)
        finally:
            self._kill()

    def _kill(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _lose(self, what: str) -> ChildLost:
        self._stop()
        how = how_ended(self._process.returncode)
        return ChildLost(f"the host's process {what} ({how}){last_words(self._output)}")


def how_ended(code: int) -> str:
    return f"exit status {code}" if code >= 0 else f"signal: {signal.strsignal(-code)}"


def last_words(output: IO[bytes]) -> str:
    """The end of what a process printed, to follow a message about it."""
    size = os.fstat(output.fileno()).st_size
    tail = os.pread(output.fileno(), _SHOWN_BYTES, max(0, size - _SHOWN_BYTES))
    printed = tail.decode(errors="replace").strip()
    return f". It last printed:\n{printed}" if printed else ""


def _spawn(
    python: Path, link: socket.socket, pulse: socket.socket, output: IO[bytes]
) -> subprocess.Popen[bytes]:
    ends = (link.fileno(), pulse.fileno())
    environment = {**_ALLOCATOR, **os.environ}
    # It would give the other interpreter our standard library.
    environment.pop("PYTHONHOME", None)
    try:
        return subprocess.Popen(
            [python, "-u", "-c", _BOOTSTRAP, robotrial_hosts.__file__, *map(str, ends)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=ends,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(
            f"cannot run {python}: {error.strerror}. Set the host's `python:` to an interpreter"
        ) from error


def _talk(link: socket.socket, calls: queue.SimpleQueue[Any]) -> None:
    with link:
        for request, replies in iter(calls.get, None):
            try:
                wire.send(link, request)
                replies.put(wire.receive(link))
            except (EOFError, OSError, wire.WireError):
                replies.put(None)


def _beat(pulse: socket.socket) -> None:
    with pulse, suppress(OSError):
        while True:
            pulse.sendall(b".")
            time.sleep(PULSE_S)


def _hang_up(calls: queue.SimpleQueue[Any], *ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
    calls.put(None)
