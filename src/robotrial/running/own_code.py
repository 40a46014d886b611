"""What a user's own policy or host depends on, of which the plan holds nothing."""

import dataclasses
import dis
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from robotrial.core.names import snake
from robotrial.core.registry import BUILTINS, HOSTS, PROTOCOLS, Plugin, import_root
from robotrial.protocols.client import Client
from robotrial.running.machine import Machine
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.privacy.identity import names_weights
from robotrial.study.privacy.public import Place
from robotrial.study.study import HostEntry
from robotrial_hosts.api import Host

_MOST = 200
_DEEPEST = 6
_SAMPLED = 4096
"""Numbers of each tensor. Training moves nearly all, and a large model takes minutes to read."""
_NOT_A_USERS = {"robotrial", "robotrial_hosts", *sys.stdlib_module_names}
_CONFIG = re.compile(r"config|cfg|stats")
_OF_THE_MACHINE = re.compile(r"(^|_)(debug|device|gpu|port|timeout|verbose|workers)(_|$)")


def depended_on(
    machine: Machine, host: Host, policies: Collection[MatchedPolicy]
) -> dict[Place, Any]:
    """The code and constants that each class uses, and what each policy holds."""
    found: dict[Place, Any] = {("host", "code", k): v for k, v in _of_host(machine, host).items()}
    found |= {
        (*place, "package"): str(each) for place, each in plugins(machine.host, policies).items()
    }
    for matched in policies:
        place, policy = ("policies", matched.name), matched.policy
        if matched.entry and matched.entry.start:
            found[*place, "start"] = " ".join(matched.entry.start.split())
        if matched.planned.kind == "python":
            found |= {(*place, "code", k): v for k, v in _reached(type(policy)).items()}
            held = _held(policy, given=matched.entry is None)
            found |= {(*place, "attributes", k): v for k, v in held}
        elif isinstance(policy, Client):
            found |= {(*place, "code", k): v for k, v in _reached(type(policy.protocol)).items()}
    return found


def plugins(host: HostEntry, policies: Collection[MatchedPolicy]) -> dict[Place, Plugin]:
    """The entry points that the host, the policies and their protocols are named by."""
    found: dict[Place, Plugin | None] = {("host",): HOSTS.plugin(host.target)}
    for each in policies:
        if isinstance(each.policy, Client):
            found["policies", each.name] = PROTOCOLS.plugin(each.policy.preset.protocol)
        elif each.planned.kind == "python":
            found["policies", each.name] = BUILTINS.plugin(each.planned.source)
    return {place: plugin for place, plugin in found.items() if plugin}


def _of_host(machine: Machine, host: Host) -> dict[str, Any]:
    """One that lives in another Python cannot be looked into, so its file stands for it."""
    if machine.host.python is None:
        own = [each for each in type(host).__mro__ if _is_own(each)]
        texts = {each.__name__: _source(each) for each in own}
        return {name: text for name, text in texts.items() if text} | _reached(type(host))
    target = machine.host.target
    root = (HOSTS.plugin(target) and import_root(target)) or machine.document.folder
    module = root.joinpath(*target.partition(":")[0].split("."))
    files = (module.with_suffix(".py"), module / "__init__.py")
    file = next(filter(os.path.isfile, files), None)
    return {"file": _number(file.read_bytes().replace(b"\r\n", b"\n"))} if file else {}


def _held(policy: object, given: bool) -> Iterator[tuple[str, Any]]:
    """Its networks. One that was `given` has no options, so its weights and arguments too."""
    arguments = _arguments(type(policy)) if given else set()
    for name, value in {"self": policy, **vars(policy)}.items():
        path = os.fsdecode(value) if isinstance(value, str | os.PathLike) else ""
        with suppress(TypeError):
            if name in arguments:
                yield name, _setting(name, value)
            elif _is_network(value):
                yield name, _data(value)
            elif given and os.path.exists(path) and names_weights(name, path):
                yield name, path


def _arguments(kind: type) -> set[str]:
    """The attributes that are named as its constructor's parameters, and that nothing else sets."""
    named, changing = set[str](), set[str]()
    for function in (each for base in kind.__mro__ for each in _functions(base)):
        if function.__name__ in ("__init__", "__post_init__"):
            named |= inspect.signature(function).parameters.keys() - {"self"}
        else:
            steps = dis.get_instructions(function)
            changing |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return {each for name in named for each in (name, f"_{name}")} - changing


def _setting(name: str, value: Any) -> Any:
    """As JSON data. Raises TypeError if it cannot be told, or says nothing of the model."""
    data = _data(value)
    # Any other path may be the project's own folder, or one that it writes to.
    is_path = isinstance(data, str) and os.path.exists(data)
    if is_path and (names_weights(name, data) or _CONFIG.search(snake(name))):
        return data
    # An empty list is there to be filled.
    if is_path or data in ([], {}) or _OF_THE_MACHINE.search(snake(name)):
        raise TypeError
    return data


def _data(value: Any, depth: int = 0) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return _number(value.tobytes())
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if _is_network(value):
        return _number(b"".join(map(_sample, value.parameters())))
    if dataclasses.is_dataclass(value) and _is_own(type(value)):
        value = {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_data(item, depth + 1) for item in value]
    if depth < _DEEPEST and isinstance(value, dict) and all(isinstance(key, str) for key in value):
        kept = (key for key in value if not _OF_THE_MACHINE.search(snake(key)))
        return {key: _data(value[key], depth + 1) for key in kept}
    raise TypeError


def _is_network(value: Any) -> bool:
    """PyTorch is loaded already if anything is one."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def _sample(tensor: Any) -> bytes:
    try:
        flat = tensor.detach().reshape(-1)
        return bytes(flat[:: len(flat) // _SAMPLED + 1].float().cpu().numpy().tobytes())
    except (RuntimeError, ValueError):  # It is not loaded yet, or lies on disk.
        raise TypeError from None


def _number(content: bytes) -> int:
    """A checksum, as the kind of value that is known to hide no secret."""
    return int.from_bytes(hashlib.sha256(content).digest()[:16])


def _source(thing: Any) -> int | None:
    try:
        return _number(inspect.getsource(thing).encode())
    except (OSError, TypeError):
        return None  # As for one that was typed at a prompt.


def _reached(kind: type) -> dict[str, Any]:
    """By name. Of installed packages, only plug-ins are followed."""
    found: dict[str, Any] = {}
    waiting: list[Any] = [each for each in kind.__mro__ if _is_own(each)]
    seen = set(map(id, waiting))
    while waiting and len(found) < _MOST:
        for name, value in _named_by(waiting.pop(0)):
            if _is_network(value) or (name.isupper() and not callable(value)):
                with suppress(TypeError):
                    if value is not None:  # As it is until something is loaded into it.
                        found.setdefault(name, _setting(name, value))
            elif callable(value) and id(value) not in seen and _is_own(value):
                seen.add(id(value))
                if source := _source(value):
                    found.setdefault(name, source)
                    waiting.append(value)
    return found


def _functions(own: Any) -> Iterator[FunctionType]:
    """A class's methods, or the function itself."""
    for member in vars(own).values() if isinstance(own, type) else [own]:
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and inspect.isfunction(inner := inspect.unwrap(function)):
            yield inner


def _named_by(own: Any) -> Iterator[tuple[str, Any]]:
    """The globals that a function or a class's methods use, those of the user's modules too."""
    for function in _functions(own):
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
    installed = re.search(r"/(site|dist)-packages/", path)
    return not installed or module.__name__.partition(".")[0] in _plugged_in()


@cache
def _plugged_in() -> set[str]:
    offered = (*HOSTS.plugins(), *PROTOCOLS.plugins(), *BUILTINS.plugins())
    return {re.split("[.:]", each.target)[0] for each in offered}
