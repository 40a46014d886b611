"""Finds the VLABench that this Python has, its track files and its assets."""

from __future__ import annotations

import hashlib
import importlib
import json
import sys
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from robotrial_hosts.errors import InputError
from robotrial_hosts.opengl import choose_opengl
from robotrial_hosts.packages import version
from robotrial_hosts.vlabench.tracks import KINDS

COMMIT = "cf588fe6"
CHECKOUT = (
    f"Clone OpenMOSS/VLABench, check out {COMMIT}, run `pip install -r requirements.txt -e .` "
    "there under Python 3.10, and name that interpreter in the study, as in "
    "`host: {type: vlabench, python: PATH}`"
)
DOWNLOAD = "Run `python scripts/download_assets.py` in VLABench's checkout"

_ASSETS = ("assets/obj/meshes", "assets/scenes")
_DECISIVE = (
    "assets/base/*.xml",
    "assets/robots/franka_emika_panda/panda.xml",
    "configs/*.json",
    "configs/evaluation/tracks/*.json",
    "envs/*.py",
    "robots/**/*.py",
    "tasks/**/*.py",
    "utils/utils.py",
)
_DIGEST_AT_COMMIT = "5235243b74a15148"


def root() -> Path:
    spec = find_spec("VLABench")
    if spec is None or spec.origin is None:
        raise InputError(f"{sys.executable} has no VLABench. {CHECKOUT}")
    return Path(spec.origin).parent


@lru_cache(maxsize=None)
def load() -> Any:
    """The module of our simulation, once VLABench's registries are filled."""
    for folder in _ASSETS:
        if not (root() / folder).is_dir():
            raise InputError(f"VLABench lacks the asset folder {root() / folder}. {DOWNLOAD}")
    choose_opengl()
    try:
        for name in ("VLABench.robots", "VLABench.tasks"):
            importlib.import_module(name)
        environment = importlib.import_module("VLABench.envs.dm_env").LM4ManipDMEnv
        simulation = importlib.import_module("robotrial_hosts.vlabench.simulation")
    except FileNotFoundError as error:
        # It lists its folders of meshes as it is imported.
        raise InputError(f"VLABench lacks {error.filename}. {DOWNLOAD}") from error
    except Exception as error:
        raise InputError(
            f"{sys.executable} cannot import VLABench: {type(error).__name__}: {error}. {CHECKOUT}"
        ) from error
    if not hasattr(environment, "get_robot_frame_position"):
        raise InputError(f"the VLABench in {root()} is too old. {CHECKOUT}")
    return simulation


@lru_cache(maxsize=None)
def episodes(track: str) -> dict[str, list[dict[str, Any]]]:
    """The episode configs of each task of a track, which callers must not change."""
    path = root() / "configs" / "evaluation" / "tracks" / f"{track}.json"
    try:
        tasks = json.loads(path.read_bytes())
        return {task: [each["task"] for each in tasks[task]] for task in KINDS if task in tasks}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"cannot read VLABench's track {path}: {type(error).__name__}: {error}. "
            f"Restore it with `git checkout {COMMIT} -- {path}`"
        ) from error


@lru_cache(maxsize=None)
def versions() -> dict[str, str]:
    """VLABench has no release, so the files that decide an outcome are hashed."""
    load()
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _DECISIVE for path in root().glob(pattern)}):
        digest.update(path.read_bytes())
    found = digest.hexdigest()[:16]
    return {
        "vlabench": COMMIT if found == _DIGEST_AT_COMMIT else f"not {COMMIT}: sha256 {found}",
        **{name: version(name) for name in ("dm_control", "mujoco", "numpy")},
    }
