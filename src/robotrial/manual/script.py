"""A user's script while it runs. It may be moving a robot, so nothing kills it unasked."""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from robotrial.manual import watcher

LOG = ".script.log"
"""In the attempt's folder. No bundle, report or audit takes a hidden file."""
STOP_SIGNALS = {
    f"SIG{name}": signal.Signals[f"SIG{name}"]
    for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2")
}
_SHOWN_BYTES = 400
KEPT_BYTES = 5_000_000


@dataclass(frozen=True)
class Ending:
    signal: int
    allowed_s: float
    kill: bool
    """Whether a script that outlasts the time allowed is killed without asking."""


class Script:
    def __init__(
        self,
        words: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        log: Path,
        ending: Ending,
        lock: int,
    ) -> None:
        """Starts it. The descriptor `lock` stays open until it has gone, even if we go first."""
        self.log, self._ending = log, ending
        self._said, self._read_to = b"", 0
        self._stopped_s = math.inf
        self._unwatched = False
        kill_after_s = ending.allowed_s if ending.kill else math.inf
        own = [
            sys.executable,
            "-I",
            "-S",
            watcher.__file__,
            f"{ending.signal:d}",
            f"{kill_after_s}",
        ]
        with open(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
            self._watcher = subprocess.Popen(
                [*own, *words],
                bufsize=0,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                pass_fds=[lock],
                start_new_session=True,
            )
        assert self._watcher.stdout
        self._reports = self._watcher.stdout
        os.set_blocking(self._reports.fileno(), False)

    def has_printed(self, text: str) -> bool:
        wanted, size = text.encode(), self.log.stat().st_size
        start, self._read_to = self._read_to - len(wanted), size
        return wanted in self._printed(start, size)

    def last_words(self) -> str:
        size = self.log.stat().st_size
        return self._printed(size - _SHOWN_BYTES, size).decode(errors="replace").strip()

    def status(self) -> int | None:
        """If it ended before any signal from us, its exit status, or minus a signal's number."""
        return next(iter(self._reported()[1:]), None)

    def never_ran(self) -> bool:
        return self._watcher.poll() is not None and not self._reported()

    def limit(self, seconds: float) -> None:
        """It is signalled by then, even if robotrial is suspended."""
        self._tell(f"limit {seconds}")

    def stop(self) -> None:
        self._stopped_s = min(self._stopped_s, time.monotonic())
        self.limit(0)

    def kill(self) -> None:
        self._tell("kill")
        if self._unwatched:
            watcher.send(self._reported()[0], signal.SIGKILL)

    def is_overdue(self) -> bool:
        return time.monotonic() > self._stopped_s + self._ending.allowed_s

    def has_gone(self) -> bool:
        """Once it has been told to stop."""
        if (code := self._watcher.poll()) is None:
            return False
        if code == 0 or not (reported := self._reported()):
            return True
        # Somebody killed the watcher, which says nothing of the script.
        if not self._unwatched:
            self._unwatched = True
            watcher.send(reported[0], self._ending.signal)
        return not watcher.is_alive(reported[0])

    @property
    def group(self) -> int | None:
        return next(iter(self._reported()), None)

    def close(self) -> None:
        assert self._watcher.stdin
        self._watcher.stdin.close()
        self._reports.close()
        if (size := self.log.stat().st_size) > KEPT_BYTES:
            self.log.write_bytes(self._printed(size - KEPT_BYTES, size))

    def _printed(self, start: int, end: int) -> bytes:
        """Never to the file's end, which a flood of output would keep moving."""
        with self.log.open("rb") as log:
            return log.read(max(end - log.seek(max(start, 0)), 0))

    def _reported(self) -> list[int]:
        self._said += self._reports.read(64) or b""
        return [int(line) for line in self._said.split()]

    def _tell(self, line: str) -> None:
        assert self._watcher.stdin
        with suppress(BrokenPipeError):
            self._watcher.stdin.write(f"{line}\n".encode())
