"""What, if it changed, could change an environment's episodes."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path
from typing import Iterable

from robotrial_hosts.packages import version

_ENGINES = ("gymnasium", "numpy", "mujoco", "dm_control", "metaworld", "pymunk", "robosuite")
_STANDARD_LIBRARY = Path(hashlib.__file__).parent


def versions(classes: Iterable[type]) -> dict[str, str]:
    """The release of each class's package, and a hash of its file if the user may edit that."""
    packages, hashes = list(_ENGINES), {}
    # A script that defines an environment also holds the study, which may be amended.
    for name in sorted(
        {base.__module__ for kind in classes for base in kind.__mro__} - {"__main__"}
    ):
        file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        if not file.is_file() or file.parent == _STANDARD_LIBRARY:
            continue
        packages.append(name.partition(".")[0])
        if not ({"site-packages", "dist-packages"} & set(file.parts) and version(packages[-1])):
            text = file.read_bytes().replace(b"\r\n", b"\n")
            hashes[f"{name} source"] = hashlib.sha256(text).hexdigest()[:16]
    releases = {name: version(name) for name in packages}
    return {**{name: release for name, release in releases.items() if release}, **hashes}
