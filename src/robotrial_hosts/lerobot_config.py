"""LeRobot's own configuration of an environment or a robot, from the keys that its flags take."""

from __future__ import annotations

import dataclasses
import difflib
import importlib
import os
import sys
from typing import Any, Iterable, Mapping

from robotrial_hosts.errors import InputError
from robotrial_hosts.packages import version

_PLUG_IN = "discover_packages_path"
_SINCE_0_7 = {"envs": "make_task_env", "robots": "check_control_rate"}


def module(name: str) -> Any:
    """A package of LeRobot 0.7 or later."""
    try:
        found = importlib.import_module(f"lerobot.{name}")
        getattr(found, _SINCE_0_7.get(name, "__name__"))
    except (ImportError, AttributeError) as error:
        absent = getattr(error, "name", None) == "lerobot"
        has = "has no LeRobot" if absent else f"has LeRobot {version('lerobot')}, but {error}"
        raise InputError(
            f"{sys.executable} {has}. Set the host's `python:` to an interpreter that has "
            "LeRobot 0.7 or later, which may be another than the policy's"
        ) from error
    return found


def decode(base: Any, given: Mapping[str, Any], setting: str, noun: str) -> Any:
    """A config of a type that LeRobot or a plug-in registers, from the host's `setting`."""
    import draccus

    keys = _expanded(given)
    _import_plug_ins(keys.pop(_PLUG_IN, None))
    known = base.get_known_choices()
    if keys["type"] not in known:
        _blame_broken_plug_ins(setting)
        raise InputError(
            f"unknown LeRobot {noun} {keys['type']!r}; {advice(keys['type'], known)}\nOne of your "
            f"own needs its package installed as lerobot_{setting}_NAME, or named as `{_PLUG_IN}`"
        )
    valid = ["type", _PLUG_IN, *(field.name for field in dataclasses.fields(known[keys["type"]]))]
    for key in keys:
        if key not in valid:
            raise InputError(f"unknown key {key!r} under {setting!r}; {advice(key, valid)}")
    try:
        return draccus.decode(base, keys)
    except Exception as error:
        cause = error.__cause__ or error
        problem = f"LeRobot refuses the settings under {setting!r}: {error} {cause}"
        raise InputError(problem) from error


def _expanded(value: Any) -> Any:
    """With each `~/` as the home folder, which LeRobot leaves to the shell."""
    if isinstance(value, Mapping):
        return {key: _expanded(each) for key, each in value.items()}
    return os.path.expanduser(value) if isinstance(value, str) else value


def _import_plug_ins(module: str | None) -> None:
    from lerobot.configs.parser import load_plugin
    from lerobot.utils.import_utils import register_third_party_plugins

    register_third_party_plugins()
    if module is None:
        return
    try:
        # LeRobot's loader takes packages only, and a study's own plug-in is often one file.
        if hasattr(importlib.import_module(module), "__path__"):
            load_plugin(module)
    except Exception as error:
        raise InputError(
            f"cannot import the plug-in {module!r}: {type(error).__name__}: {error}. Give the name "
            f"of a module, with no .py, that lies beside the study or is installed for "
            f"{sys.executable}"
        ) from error


def _blame_broken_plug_ins(setting: str) -> None:
    """LeRobot only logs that one failed to import, and its type then seems unknown."""
    metadata: Any = importlib.import_module("importlib.metadata")
    for name in (each.metadata.get("Name", "") for each in metadata.distributions()):
        if name.startswith(f"lerobot_{setting}_"):
            _import_plug_ins(name)


def advice(word: object, valid: Iterable[str]) -> str:
    near = difflib.get_close_matches(str(word).lower()[:80], list(valid), n=1)
    return f"did you mean {near[0]!r}?" if near else "choose from: " + ", ".join(valid)
