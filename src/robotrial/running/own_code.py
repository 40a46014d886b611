"""What a user's own policy depends on, beyond its options and the text of its class."""

import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from robotrial.running.entrant import Entrant
from robotrial.study.public import Place
from robotrial.study.withheld import snake

_MOST = 200
_NOT_A_USERS = {"robotrial", "robotrial_hosts", *sys.stdlib_module_names}
_WEIGHTS = re.compile(r"checkpoint|ckpt|weights|model")
_FILE = re.compile(r"\.(pt|pth|ckpt|safetensors|npz|onnx|gguf)$")
_OF_THE_MACHINE = re.compile(r"(^|_)(debug|device|gpu|port|timeout|verbose|workers)(_|$)")


def depended_on(entrants: Iterable[Entrant]) -> dict[Place, Any]:
    """The text of the functions that each class calls, its constants, and an object's files."""
    found: dict[Place, Any] = {}
    for entrant in (each for each in entrants if each.planned.kind == "python"):
        place = "policies", entrant.name
        found |= {(*place, "code", k): v for k, v in _reached(type(entrant.policy)).items()}
        # It has no options. Its other attributes change as it runs.
        for name, value in vars(entrant.policy).items() if entrant.entry is None else ():
            if isinstance(value, str | os.PathLike) and _holds_weights(
                name, path := os.fsdecode(value)
            ):
                found[*place, "attributes", name] = path
    return found


def _holds_weights(name: str, path: str) -> bool:
    return os.path.exists(path) and bool(_WEIGHTS.search(snake(name)) or _FILE.search(path))


def _reached(kind: type) -> dict[str, Any]:
    """By name. Installed packages are not followed."""
    found: dict[str, Any] = {}
    waiting: list[Any] = [each for each in kind.__mro__ if _is_own(each)]
    seen = set(map(id, waiting))
    while waiting and len(found) < _MOST:
        for name, value in _named_by(waiting.pop(0)):
            if isinstance(value, os.PathLike):
                value = os.fsdecode(value)
            if isinstance(value, str | int | float):
                # Any other path may be the project's own folder, or one that it writes to.
                path = isinstance(value, str) and os.path.exists(value)
                kept = (
                    _holds_weights(name, str(value))
                    if path
                    else not _OF_THE_MACHINE.search(snake(name))
                )
                if name.isupper() and kept:
                    found.setdefault(name, value)
            elif callable(value) and id(value) not in seen and _is_own(value):
                seen.add(id(value))
                with suppress(OSError, TypeError):  # As for one that was typed at a prompt.
                    found.setdefault(name, inspect.getsource(value))
                    waiting.append(value)
    return found


def _named_by(own: Any) -> Iterator[tuple[str, Any]]:
    """The globals that a function or a class's methods use, those of the user's modules too."""
    for member in vars(own).values() if isinstance(own, type) else [own]:
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if not (
            inspect.isfunction(function)
            and inspect.isfunction(function := inspect.unwrap(function))
        ):
            continue
        names = sorted(_names(function.__code__))
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        yield from used.items()
        for module in (each for each in used.values() if isinstance(each, ModuleType)):
            if _is_own(module):
                yield from ((name, vars(module)[name]) for name in names if name in vars(module))


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _is_own(thing: Any) -> bool:
    module = inspect.getmodule(thing)
    path = getattr(module, "__file__", None)
    if not (module and path) or module.__name__.partition(".")[0] in _NOT_A_USERS:
        return False
    return not re.search(r"/(site|dist)-packages/", path)
