"""A server that robotrial starts, from any command. It never outlives the process that did."""

import fcntl
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.running.hosts.child_process import last_words

MOST_RESTARTS = 3
_TICK_S = 0.05
_EXIT_S = 3
# The command takes the shell's place. Beside it stays a watcher, whose input is a pipe from us:
# however we end, the pipe closes, and the watcher ends the whole process group.
_WATCHED = f"""\
exec 3<&0 </dev/null
(trap '' TERM; read _ <&3; kill -TERM 0; sleep {_EXIT_S}; kill -KILL 0) &
exec "$@" 3<&-
"""
_FIRST_FREE_DESCRIPTOR = 10
"""Lower ones are the shell's to use."""


class ServerProcess:
    """Starts at once and returns. Once it has been ready, it is started again if it dies.

    It has a session of its own, so that the terminal's Ctrl-C reaches robotrial alone.
    """

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        descriptors: Sequence[int] = (),
    ) -> None:
        """`descriptors` are passed on, and then belong to this. They come from `passable`."""
        self._command, self._folder, self._environment = command, folder, environment
        self._descriptors = list(descriptors)
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._lock = threading.Lock()
        self._ended = False
        self._process = self._spawn()

    def wait_until(self, ready: Callable[[], bool], within_s: float) -> None:
        """Raises, with the end of its log, if it ends first or takes too long."""
        deadline_s = time.monotonic() + within_s
        while not ready():
            if (code := self._process.poll()) is not None:
                how = f"exit status {code}" if code >= 0 else signal.strsignal(-code)
                raise InputError(f"its server ended as it started ({how}){last_words(self._log)}")
            if time.monotonic() > deadline_s:
                raise InputError(
                    f"its server was not ready within {within_s:g} s; if it is only slow, raise "
                    f"warmup_s{last_words(self._log)}"
                )
            time.sleep(_TICK_S)
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def end(self) -> None:
        with self._lock:
            if self._ended:
                return
            self._ended = True
            try:
                self._stop()
            finally:
                self._log.close()
                for descriptor in self._descriptors:
                    os.close(descriptor)

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "robotrial", *self._command],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=self._descriptors,
            start_new_session=True,
        )

    def _stop(self) -> None:
        """The watcher keeps the group's number from being given to another until this is done."""
        process = self._process
        try:
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_EXIT_S)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            assert process.stdin
            process.stdin.close()
            process.wait()

    def _keep_alive(self) -> None:
        for _ in range(MOST_RESTARTS):
            self._process.wait()
            with self._lock:
                if self._ended:
                    return
                self._stop()
                self._process = self._spawn()
        self._process.wait()
        # So that a port that it was given refuses at once, and no client waits for an answer.
        self.end()


def passable(descriptor: int) -> int:
    """A copy that a `ServerProcess` can pass on."""
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_DESCRIPTOR)
