"""Finds the RoboCasa that this Python has, and checks that it is whole."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from robotrial_hosts import packages
from robotrial_hosts.errors import InputError
from robotrial_hosts.packages import engine_versions, quiet

REMEDY = (
    "Install RoboCasa 1.0 in an environment of its own, as docs/guides/simulators.md shows, "
    "and name its interpreter in the study: `host: {type: robocasa, python: PATH}`."
)
DOWNLOAD = "Run `python -m robocasa.scripts.download_kitchen_assets` there (about 10 GB)."
_OBJECTS = ("objects/objaverse", "objects/lightwheel", "objects/aigen_objs")
_DOWNLOADED = ("textures", "generative_textures", "fixtures/stoves", *_OBJECTS)
"""A folder from each archive of the download."""


def load(module: str) -> Any:
    """A module of RoboCasa or of what it depends on."""
    return packages.load(module, REMEDY)


def registry() -> Any:
    sets = getattr(load("robocasa.utils.dataset_registry"), "TASK_SET_REGISTRY", None)
    if sets is None:
        raise InputError(f"this RoboCasa is older than RoboCasa-365. {REMEDY}")
    return sets


def check() -> dict[str, str]:
    """The versions of what decides a scene, once all of it is seen to be there."""
    robocasa = load("robocasa")
    task = registry()["atomic_seen"][0]
    assets = Path(load("robocasa.models").assets_root)
    # Without a folder of objects, RoboCasa would quietly draw other scenes from the rest.
    missing = [name for name in _DOWNLOADED if not any(assets.glob(f"{name}/*"))]
    if missing:
        raise InputError(f"RoboCasa's assets in {assets} lack {', '.join(missing)}. {DOWNLOAD}")
    try:
        # No kitchen is built before the first reset.
        with quiet():
            load("robocasa.utils.env_utils").create_env(task, split="pretrain").close()
    except TypeError as error:
        raise InputError(
            f"RoboCasa cannot use this robosuite: {error}. It needs robosuite's master branch, "
            "which is later than the release 1.5.2: see docs/guides/simulators.md."
        ) from error
    models = sum(1 for name in _OBJECTS for _ in assets.glob(f"{name}/*/*/model.xml"))
    own = {"robocasa": str(robocasa.__version__), "robocasa_objects": str(models)}
    return {**own, **engine_versions()}
