"""Hosts, built-in policies and protocols by name. Nothing is imported until it is used."""

import importlib
import inspect
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

from robotrial.core.errors import InputError
from robotrial.documents.names import pick

HOSTS = {
    "twin": "robotrial.twin.host:Twin",
    "droid": "robotrial_hosts.droid.host:Droid",
    "libero": "robotrial_hosts.libero.host:Libero",
    "robocasa": "robotrial_hosts.robocasa.host:Robocasa",
    "vlabench": "robotrial_hosts.vlabench.host:Vlabench",
    "gymnasium": "robotrial_hosts.gymnasium.host:Gymnasium",
    "lerobot_env": "robotrial_hosts.lerobot_env.host:LerobotEnv",
}
BUILTINS = {
    "idle": "robotrial.twin.baselines.idle:Idle",
    "oracle": "robotrial.twin.baselines.oracle:Oracle",
    "pixel": "robotrial.twin.baselines.pixel:Pixel",
    "reckless": "robotrial.twin.baselines.reckless:Reckless",
    "text_blind": "robotrial.twin.baselines.text_blind:TextBlind",
}
FEATURES = (
    "robotrial.designs.paired_requests",
    "robotrial.designs.command_hold",
    "robotrial.designs.reruns",
    "robotrial.designs.corrections",
    "robotrial.designs.wordings",
    "robotrial.measures.reward",
    "robotrial.measures.retention",
    "robotrial.measures.safety",
    "robotrial.programs",
)
"""Folders that take part in a study through modules named for its stages."""


@cache
def parts(stage: str, base: type[Any]) -> tuple[type[Any], ...]:
    """The subclasses of `base` that the features define in their modules named `stage`."""
    names = (f"{feature}.{stage}" for feature in FEATURES)
    return tuple(
        each
        for name in filter(find_spec, names)
        for each in vars(importlib.import_module(name)).values()
        if isinstance(each, type) and issubclass(each, base) and each.__module__ == name
    )


def find(name: str, known: Mapping[str, str], kind: str) -> str:
    """The `module:Class` that a name stands for. A name of that form stands for itself."""
    return name if ":" in name else known[pick(name, known, kind)]


def build(target: str, base: type[Any], options: Mapping[str, Any]) -> Any:
    """An instance of `module:Class`, which must derive from `base` and take these options."""
    module, _, name = target.partition(":")
    try:
        cls = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{target} must be a subclass of robotrial.{base.__name__}")
    try:
        inspect.signature(cls).bind(**options)
        return cls(**options)
    except TypeError as error:
        raise InputError(f"cannot build {target}: {error}") from error
