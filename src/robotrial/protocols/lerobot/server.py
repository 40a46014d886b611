"""Running the LeRobot server, in LeRobot's own Python."""

import json
import os
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import robotrial_hosts
from robotrial.core.errors import InputError

# The package is loaded by its file, since the folder above it may be our whole site-packages.
_BOOTSTRAP = """\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, json
spec = importlib.util.spec_from_file_location("robotrial_hosts", sys.argv.pop(1))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from robotrial_hosts.lerobot_server.serve import main
sys.exit(main(int(sys.argv.pop(1)), *json.loads(sys.argv.pop(1))))
"""


def interpreter(python: str | None) -> str:
    path = os.path.expanduser(python or sys.executable)
    if found := shutil.which(path):
        return found
    if os.path.isfile(inner := os.path.join(path, "bin", "python")):
        raise InputError(f"--python is a folder; did you mean {inner}?")
    raise InputError(
        f"--python {path} is not a program. Activate LeRobot's environment, "
        "and give what `which python` prints"
    )


def command(
    python: str,
    place: str,
    checkpoints: Sequence[Mapping[str, Any]],
    url: str | None = None,
    most: int | None = None,
) -> list[str]:
    """With the arguments of the server's `main`."""
    arguments = json.dumps([checkpoints, url, most])
    return [python, "-u", "-c", _BOOTSTRAP, robotrial_hosts.__file__, place, arguments]


def environment() -> dict[str, str]:
    # It would give the other interpreter our standard library.
    return {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}


def become_server(python: str, checkpoint: str, listener: socket.socket, url: str) -> NoReturn:
    """No parent stays behind, so signals reach the server and it cannot be orphaned."""
    listener.set_inheritable(True)
    arguments = command(python, str(listener.fileno()), [{"source": checkpoint}], url)
    try:
        os.execve(python, arguments, environment())
    except OSError as error:
        raise InputError(f"cannot run {python}: {error.strerror}; correct --python") from None
