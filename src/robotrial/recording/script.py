"""The user's script as a process: in our terminal and process group, as if they had run it."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial_hosts import record

_STARTUP = Path(record.__file__).with_name("startup")
_PASS_ON_S = 2.0
"""A signal to the whole group has reached the script already, and a second would cut its
clean-up short. So one is passed on only if the script is still there after this long."""
_STOP_S = 10.0


class Script:
    def __init__(self, python: str, arguments: Sequence[str], address: Path, settle: int) -> None:
        path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
        ours = {"PYTHONPATH": path, record.LINK: str(address), record.SETTLE: str(settle)}
        self.interrupted = False
        self._owed: list[tuple[float, int]] = []
        try:
            # Our own descriptors are not inheritable; those that the shell opened are the script's.
            self._process = subprocess.Popen(
                [python, *arguments], env=os.environ | ours, close_fds=False
            )
        except OSError as error:
            raise InputError(
                f"cannot run {python}: {error.strerror}. Give --python the script's interpreter"
            ) from error
        self.process_id = self._process.pid

    def status(self) -> int | None:
        """As a shell would give it. None while the script runs."""
        while self._owed and self._owed[0][0] < time.monotonic():
            self._process.send_signal(self._owed.pop(0)[1])
        code = self._process.poll()
        return code if code is None or code >= 0 else 128 - code

    def stop(self) -> None:
        if not self._owed:
            now_s = time.monotonic()
            self._owed = [(now_s, signal.SIGTERM), (now_s + _STOP_S, signal.SIGKILL)]

    @contextmanager
    def heeding_signals(self) -> Iterator[None]:
        """The script decides what a signal means, and we stay to keep what it has played."""
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
        heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._note) for number in heeded}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _note(self, number: int, frame: object) -> None:
        self.interrupted = True
        if number != signal.SIGINT or not _in_the_foreground():
            self._owed.append((time.monotonic() + _PASS_ON_S, number))


def name_of(arguments: Sequence[str]) -> str:
    """The script or module, without its folder and past the interpreter's own flags."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before == "-c":
            break
        if not word.startswith("-") and before not in ("-W", "-X"):
            return Path(word).name
    return "python"


def _in_the_foreground() -> bool:
    """Whether Ctrl-C at a terminal reaches our whole process group."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
