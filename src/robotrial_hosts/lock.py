"""One robotrial to a rig: a second would command the arm, or restart it, under the first."""

from __future__ import annotations

import fcntl
import os
import tempfile
import time
from typing import IO, Sequence
from urllib.parse import quote

from robotrial_hosts.errors import InputError

_PATIENCE_S = 3.0
"""The child of a robotrial that has just been killed may still be holding the arm."""


def lock_rig(serials: Sequence[str]) -> IO[bytes]:
    """The rig is this process's until the file is closed, or the process ends."""
    name = quote("-".join(["robotrial-rig", *sorted(serials)]), safe="")
    path = os.path.join(tempfile.gettempdir(), name + ".lock")
    # Another user's file in a shared folder can be read and locked, but not created again.
    flags = os.O_RDONLY if os.path.exists(path) else os.O_RDONLY | os.O_CREAT
    file = os.fdopen(os.open(path, flags, 0o644), "rb")
    deadline_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline_s:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            time.sleep(0.1)
    file.close()
    raise InputError(
        "another robotrial is using this rig, which is left alone. "
        "`robotrial check --no-robot` reaches the servers without it"
    )
