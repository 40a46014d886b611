"""A server that robotrial starts, from any command. It never outlives the process that did."""

import errno
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from robotrial.core.errors import InputError
from robotrial.running.hosts.child_process import how_ended
from robotrial.running.policies.command_words import check_program

LOOPBACK, PORT = "127.0.0.1", "{port}"
_TICK_S = 0.05
_EXIT_S = 3
_SHOWN_BYTES = 2000
_HELD_BYTES = 1 << 20
# The command's words are arguments, which the shell does not read, and it takes the shell's place.
# Beside it stays a watcher, whose input is a pipe from us: however we end, the pipe closes, and
# the watcher ends the whole process group.
_WATCHED = f"""\
exec 3<&0 </dev/null
(trap '' TERM; read _ <&3; kill -TERM 0; sleep {_EXIT_S}; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-
"""


class Log:
    """What a server prints. It starts before the run has a folder, so that is held until `keep`."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._held = self._tail = b""
        self._lock = threading.Lock()

    def keep(self, path: Path) -> None:
        self._path = path
        self._add(b"")

    def follow(self, output: IO[bytes]) -> None:
        self._add(f"--- started at {time.strftime('%Y-%m-%d %H:%M:%S')} ---\n".encode())
        self._tail = b""
        with output:
            while printed := os.read(output.fileno(), 1 << 16):
                self._tail = (self._tail + printed)[-_SHOWN_BYTES:]
                self._add(printed)

    def last_words(self) -> str:
        """To end a sentence with."""
        printed = self._tail.decode(errors="replace").strip()
        return f". It last printed:\n{printed}" if printed else ""

    def _add(self, printed: bytes) -> None:
        # A full disk must not stop the reading, or the server would hang.
        with self._lock, suppress(OSError):
            self._held = (self._held + printed)[-_HELD_BYTES:]
            if self._path:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(self._held)
                self._held = b""


class ServerProcess:
    """It keeps one port, however often it is started and stopped.

    It has a session of its own, so that the terminal's Ctrl-C reaches robotrial alone.
    """

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]):
        """Starts nothing. `{port}` in the command stands for the port to listen on."""
        check_program(command, folder.absolute())
        self.port = self._choose_port()
        self.log = Log()
        self._command = [word.replace(PORT, str(self.port)) for word in command]
        self._folder, self._environment = folder, {"PYTHONUNBUFFERED": "1", **environment}
        self._started: tuple[subprocess.Popen[bytes], threading.Thread] | None = None
        self._lock = threading.RLock()
        self._closed = self._taken = False

    @property
    def running(self) -> bool:
        return (started := self._started) is not None and started[0].poll() is None

    def start(self) -> None:
        """Afresh, and returns at once."""
        with self._lock:
            self.stop()
            if self._closed:
                return
            # A child that was killed may be slow to go.
            deadline_s = time.monotonic() + _EXIT_S
            while (taken := self._is_answered()) and time.monotonic() < deadline_s:
                time.sleep(_TICK_S)
            self._taken = taken
            if taken:
                return
            self._reserved.close()
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, "robotrial", *self._command],
                cwd=self._folder,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            reader = threading.Thread(target=self.log.follow, args=(process.stdout,), daemon=True)
            self._started = process, reader
            reader.start()

    def wait(self, within_s: float) -> None:
        """Until it listens. If it ends first or takes too long, raises with the end of its log."""
        if self._taken:
            raise InputError(
                f"its server was not started, since another program listens on {LOOPBACK}:"
                f"{self.port}. If that is left over from its last start, end it"
            )
        if (started := self._started) is None:
            raise InputError("its server was ended")
        deadline_s = time.monotonic() + within_s
        while not (self._is_answered() and self.running):
            if (code := started[0].poll()) is not None:
                problem = f"ended as it started ({how_ended(code)})"
            elif time.monotonic() > deadline_s:
                problem = (
                    f"did not listen on {LOOPBACK}:{self.port} within {within_s:g} s; if it is "
                    "only slow, raise warmup_s"
                )
            else:
                time.sleep(_TICK_S)
                continue
            self.stop()
            raise InputError(f"its server {problem}{self.log.last_words()}")

    def stop(self) -> None:
        """Returns once its children have ended too, and so have let go of the GPU."""
        with self._lock:
            if self._started is None:
                return
            (process, reader), self._started = self._started, None
            assert process.stdin
            # The watcher keeps the group's number from being given to another until it is killed.
            try:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGTERM)
                    reader.join(_EXIT_S)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.stdin.close()
                process.wait()
            reader.join(_EXIT_S)
            with suppress(OSError):
                self._reserve(self.port)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self.stop()
            finally:
                self._reserved.close()
                self._marker.close()

    def _choose_port(self) -> int:
        """The port is free while the server loads, and another run's model there would be scored
        in its place. So every run also holds the UDP port of that number, which no server needs."""
        while True:
            self._reserve(0)
            port: int = self._reserved.getsockname()[1]
            self._marker = socket.socket(type=socket.SOCK_DGRAM)
            try:
                self._marker.bind((LOOPBACK, port))
                return port
            except OSError as error:
                self._marker.close()
                self._reserved.close()
                if error.errno != errno.EADDRINUSE:
                    raise

    def _reserve(self, port: int) -> None:
        """So that no other server is given its port while it is stopped."""
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind((LOOPBACK, port))

    def _is_answered(self) -> bool:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port), 1):
            return True
        return False
