"""All that users' scripts and files can name, a line each.

    .venv/bin/python -m tests.released.offered > tests/released/interface.txt

A line may be added on purpose. None may go or change, since a user's program depends on it.
"""

import dataclasses
import enum
import inspect
import typing
from importlib import import_module

import typer
from pydantic import BaseModel

import robotrial
from robotrial.analysis import listings
from robotrial.analysis.trials import features
from robotrial.cli.exits import Exit
from robotrial.cli.main import app
from robotrial.core import registry
from robotrial.designs.paired_requests.fixture_file import FixtureFile
from robotrial.designs.reruns.repeat import _LocalFile
from robotrial.measures.safety.loading import _ProfileFile
from robotrial.programs.tools import TOOLS
from robotrial.protocols.preset import Preset, shipped_presets
from robotrial.study.plan import Plan
from robotrial.study.settings import StudyFile
from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.study.tasks.schema import TaskFile

FILES = {
    "study": StudyFile,
    "task": TaskFile,
    "fixture": FixtureFile,
    "preset": Preset,
    "profile": _ProfileFile,
    "local": _LocalFile,
}


def parameters(name, signature):
    """A parameter's place is part of its line, unless it can only be given by name."""
    for place, each in enumerate(p for p in signature.parameters.values() if p.name != "self"):
        if not each.name.startswith("_"):
            where = "by name" if each.kind == each.KEYWORD_ONLY else place
            star = "*" * (each.kind == each.VAR_POSITIONAL)
            yield f"{name}({where}: {star}{each.name}{'' if each.default is each.empty else '='})"


def python():
    for name in robotrial.__all__:
        value = getattr(robotrial, name)
        yield name
        if inspect.isfunction(value):
            yield from parameters(name, inspect.signature(value))
        elif inspect.isclass(value):
            yield from members(name, value)
    for module in ("actions", "api", "errors"):
        held = vars(import_module(f"robotrial_hosts.{module}"))
        for name in set(robotrial.__all__) & set(held):
            value = held[name]
            if getattr(value, "__module__", None) == held["__name__"]:
                yield f"{held['__name__']}.{name}"


def members(name, kind):
    if issubclass(kind, Exception):
        yield from (f"{name} is a {base.__name__}" for base in kind.__mro__[1:-3])
    if dataclasses.is_dataclass(kind):
        yield from parameters(name, inspect.signature(kind))
    for key, member in vars(kind).items():
        if not key.startswith("_") and isinstance(member, property):
            yield f"{name}.{key}"
        elif not key.startswith("_") and inspect.isfunction(member):
            yield f"{name}.{key}()" + " must be written" * (key in abstract(kind))
            yield from parameters(f"{name}.{key}", inspect.signature(member))


def abstract(kind):
    return getattr(kind, "__abstractmethods__", ())


def commands():
    root = typer.main.get_command(app)
    yield from (flag for each in root.params for flag in each.opts)
    for name, command in root.commands.items():
        yield name
        for place, each in enumerate(command.params):
            flags = [flag for flag in each.opts if flag.startswith("-")] or [f"argument {place}"]
            for flag in flags:
                yield f"{name} {flag}" + " is required" * each.required
                yield from keys(f"{name} {flag}", each.type_descriptor.annotation)
    yield from (f"exit {status.value} {status.name.lower()}" for status in Exit)


def keys(path, annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = f"{path}.{field.alias or name}"
            plain = isinstance(field.default, bool | int | float | str)
            yield key + " is required" * field.is_required() + f" = {field.default!r}" * plain
            yield from keys(key, field.annotation)
    elif typing.get_origin(annotation) is typing.Literal:
        yield from (f"{path}: {word}" for word in typing.get_args(annotation))
    elif inspect.isclass(annotation) and issubclass(annotation, enum.Enum):
        yield from (f"{path}: {each.value}" for each in annotation)
    else:
        for inner in typing.get_args(annotation):
            yield from keys(path, inner)


def options(known):
    for name, target in known.items():
        module, _, kind = target.partition(":")
        yield name
        for key in inspect.signature(getattr(import_module(module), kind)).parameters:
            yield f"{name}.{key}"


def tools():
    for name, tool in TOOLS.items():
        yield name
        yield from parameters(name, tool.signature)


def offered():
    tables = listings.columns(features(Plan.model_construct(tasks={})))
    groups = {
        "python": python(),
        "command": commands(),
        "key": (line for name, model in FILES.items() for line in keys(name, model)),
        "host": options(registry.HOSTS),
        "builtin": options(registry.BUILTINS),
        "protocol": registry.PROTOCOLS,
        "preset": shipped_presets(),
        "task": shipped_tasks(),
        "tool": tools(),
        "column": (
            f"{table}.{column}"
            for table in ("trials", "attempts", "verdicts")
            for column in tables[table]
        ),
    }
    return {f"{group} {line}" for group, lines in groups.items() for line in lines}


if __name__ == "__main__":
    print(*sorted(offered()), sep="\n")
