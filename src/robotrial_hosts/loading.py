"""Building a host from `module:Class` and its settings, in whichever Python it is to live."""

from __future__ import annotations

import difflib
import importlib
import inspect
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Mapping

from robotrial_hosts.api import Host
from robotrial_hosts.errors import InputError


class _OnePackage(MetaPathFinder):
    """Nothing else is imported from its folder, which may be another Python's site-packages."""

    def __init__(self, name: str, root: str) -> None:
        self._name, self._root = name, root

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(fullname, [self._root]) if fullname == self._name else None


def build_host(target: str, options: Mapping[str, Any], folder: str, root: str = "") -> Host:
    """An instance of `target`, whose module is installed or lies in `folder`. A plug-in's package
    is taken from `root`, as that is the copy whose version the run records."""
    if root:
        sys.meta_path.insert(0, _OnePackage(target.partition(":")[0].partition(".")[0], root))
    # Last on the path, so that a file beside the study cannot stand in for an installed package.
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    host_class = _load(target, folder)
    settings = _match_settings(host_class, options)
    try:
        return host_class(**settings)
    except ImportError as error:
        raise missing_package(target, error) from error
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot build {target}: {error}; check the host's settings") from error


def missing_package(target: str, error: ImportError) -> InputError:
    if (error.name or "").partition(".")[0] == "robotrial":
        remedy = "A host with `python:` imports from robotrial_hosts.api, not from robotrial"
    else:
        remedy = "Install it there, or set the host's `python:` to an interpreter that has it"
    return InputError(f"{target} cannot run under {sys.executable}: {error}. {remedy}")


def _load(target: str, folder: str) -> type[Host]:
    module, _, name = target.partition(":")
    try:
        found = getattr(importlib.import_module(module), name)
    except ImportError as error:
        if error.name and not module.startswith("robotrial") and module.startswith(error.name):
            raise InputError(
                f"cannot load {target}: {error}, neither in {folder} nor under {sys.executable}"
            ) from error
        raise missing_package(target, error) from error
    except Exception as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Host)):
        raise InputError(f"{target} must be a subclass of robotrial_hosts.api.Host")
    return found


def _match_settings(host_class: type[Host], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under the constructor's own spelling of each."""
    parameters = inspect.signature(host_class).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    names = {_fold(p.name): p.name for p in named}
    settings = {}
    for key, value in options.items():
        if _fold(key) not in names and not takes_any:
            # The study takes these for itself, but they are misspelt in the same place.
            valid = [*names.values(), "python", "type"]
            valid += ["first_seed"] * host_class.__module__.startswith("robotrial")
            near = difflib.get_close_matches(_fold(key)[:80], valid, n=1, cutoff=0.5)
            remedy = f"did you mean {near[0]!r}?" if near else "choose from: " + ", ".join(valid)
            raise InputError(f"unknown host setting {str(key)[:80]!r}; {remedy}")
        name = names.get(_fold(key), key)
        if name in settings:
            raise InputError(f"the host setting {name!r} is given twice; keep one")
        settings[name] = value
    missing = [p.name for p in named if p.default is p.empty and p.name not in settings]
    if missing:
        raise InputError(f"the host needs {' and '.join(missing)}; add that under `host:`")
    return settings


def _fold(key: object) -> str:
    return str(key).strip().casefold().replace("-", "_").replace(" ", "_")
