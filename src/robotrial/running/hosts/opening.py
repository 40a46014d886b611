"""Opening the host that a study names, or describing a shipped one without its software."""

import os
import shutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.registry import HOSTS, import_root
from robotrial.running.hosts.child_host import ChildHost
from robotrial_hosts.api import Host, NativeTask, Offer
from robotrial_hosts.loading import build_host

SIMULATORS = {
    "libero": "robotrial_hosts.libero.host",
    "robocasa": "robotrial_hosts.robocasa.host",
    "vlabench": "robotrial_hosts.vlabench.host",
}


def open_host(target: str, python: str | None, options: Mapping[str, Any], folder: Path) -> Host:
    """The host `module:Class`, in this process or under the interpreter `python`.

    `folder` is the study's: the module may lie there, and a relative `python` starts there.
    No hardware is touched. The caller closes the host.
    """
    folder = folder.absolute()
    if python is None:
        return build_host(target, options, str(folder))
    root = import_root(target) if HOSTS.plugin(target) else None
    return ChildHost(find_interpreter(python, folder, "host"), target, options, folder, root)


def find_interpreter(python: str, folder: Path, whose: str) -> Path:
    # Links are not followed: a virtual environment is known by the path of its link.
    path = folder / os.path.expanduser(python)
    if os.path.isfile(path):
        return path
    if os.sep not in python and (on_path := shutil.which(python)):
        return Path(on_path)
    if os.path.isfile(path / "bin" / "python"):
        inner = path / "bin" / "python"
        raise InputError(f"the {whose}'s python is a folder; did you mean {inner}?")
    raise InputError(
        f"the {whose}'s python, {path}, is not a file. Activate the {whose}'s environment "
        "and set `python:` to what `which python` prints"
    )


def describe_offline(simulator: str) -> tuple[Offer, Sequence[NativeTask]]:
    """Its cameras, state and actions, and its benchmark's tasks with their limits, so that a study
    can be planned anywhere."""
    offer, tasks = import_module(SIMULATORS[simulator]).offline()
    return offer, tasks
