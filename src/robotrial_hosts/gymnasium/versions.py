"""What, if it changed, could change an environment's episodes."""

from __future__ import annotations

import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any, Iterable

from robotrial_hosts.robosuite.install import version

_ENGINES = ("dm_control", "metaworld", "pymunk", "robosuite")
_STANDARD_LIBRARY = Path(hashlib.__file__).parent


def versions(classes: Iterable[type], mujoco: bool) -> dict[str, str]:
    """The release of each class's package, or a hash of its file if the user may edit that."""
    names = ["gymnasium", "numpy", *["mujoco"] * mujoco]
    names += [name for name in _ENGINES if name in sys.modules]
    found = {name: version(name) or "unknown" for name in names}
    for name in sorted({base.__module__ for kind in classes for base in kind.__mro__}):
        module: Any = importlib.import_module(name)
        file, package = Path(getattr(module, "__file__", "")), name.partition(".")[0]
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        if installed and version(package):
            found[package] = version(package)
        elif file.is_file() and file.parent != _STANDARD_LIBRARY:
            text = file.read_bytes().replace(b"\r\n", b"\n")
            found[name] = hashlib.sha256(text).hexdigest()[:16]
    return found
