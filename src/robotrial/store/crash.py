"""Tells a process that crashed from one that was killed, which charges no policy."""

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from robotrial.store import files

CRASH = ".crash"


@contextmanager
def witnessed(run: Path) -> Iterator[None]:
    """A fatal signal of the process's own making, or `os._exit`, leaves its traceback in `run`."""
    process, leave, was_enabled = os.getpid(), os._exit, faulthandler.is_enabled()
    with files.writing(run):
        witness = (run / CRASH).open("w")

    def noted(status: int) -> NoReturn:
        # A forked child always ends so.
        if os.getpid() == process:
            print(f"os._exit({status})", file=witness, flush=True)
            faulthandler.dump_traceback(witness)
        leave(status)

    faulthandler.enable(witness)
    os._exit = noted
    try:
        yield
    finally:
        os._exit = leave
        faulthandler.disable()
        if was_enabled and sys.__stderr__:
            faulthandler.enable(sys.__stderr__)
        witness.close()
        with suppress(OSError):
            (run / CRASH).unlink()


def cause(run: Path) -> str:
    """Of the crash that ended the last invocation. Empty if none did."""
    path = run / CRASH
    said = path.read_text(errors="replace").partition("\n")[0] if path.exists() else ""
    return f"the process crashed: {said}" if said else ""
