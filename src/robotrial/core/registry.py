"""Hosts, protocols, policies and measures by name. Nothing is imported until it is used.

Another package adds one with an entry point, as in its pyproject.toml:

    [project.entry-points."robotrial.hosts"]
    slider = "my_package.host:Slider"
"""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick


@cache
def installed() -> Any:
    """Every entry point. Imported here, so that `robotrial --help` starts at once."""
    from importlib.metadata import entry_points

    return entry_points()


@dataclass(frozen=True)
class Plugin:
    """An entry point of another package."""

    name: str
    target: str
    """`module:Class`."""
    package: str
    version: str

    def __str__(self) -> str:
        return f"{self.package} {self.version}"


class Registry(dict[str, str]):
    """The shipped names of one kind of thing, each with its `module:Class`. `in` asks whether a
    name is shipped. The methods also know the plug-ins' names, and take `module:Class` itself."""

    def __init__(self, kind: str, group: str, /, **shipped: str) -> None:
        super().__init__(shipped)
        self.kind, self.group = kind, group

    def plugins(self) -> list[Plugin]:
        return [
            Plugin(each.name, each.value, each.dist.name, each.dist.version)
            for each in sorted(installed().select(group=self.group), key=lambda each: each.name)
            if each.dist
        ]

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self, *(each.name for each in self.plugins())]))

    def name(self, word: str) -> str:
        """The name that `word` spells. One that two packages offer is refused."""
        if ":" in word:
            return word
        name = pick(word, self.names(), self.kind)
        rivals = [each for each in self.plugins() if fold(each.name) == fold(name)]
        owners = ["robotrial"] * (fold(name) in self) + list(map(str, rivals))
        if owners[1:]:
            raise InputError(
                f"{' and '.join(owners)} each offer a {self.kind} named {name!r}; uninstall "
                f"{rivals[-1].package}, or name the class, as in {rivals[-1].target}"
            )
        return name

    def plugin(self, name: str) -> Plugin | None:
        """The entry point of this name or `module:Class`, if there is one."""
        if name in self or name in self.values():
            return None
        return next((each for each in self.plugins() if name in (each.name, each.target)), None)

    def target(self, word: str) -> str:
        name = self.name(word)
        return plugin.target if (plugin := self.plugin(name)) else self.get(name, name)

    def load(self, word: str, base: type[Any]) -> Any:
        """The class, which must derive from `base`."""
        target = self.target(word)
        try:
            return load(target, base)
        except InputError as error:
            if not (plugin := self.plugin(target)):
                raise
            raise InputError(f"the {self.kind} {plugin.name} of {plugin}: {error}") from error

    def build(self, word: str, base: type[Any], options: Mapping[str, Any]) -> Any:
        self.load(word, base)
        return build(self.target(word), base, options)


HOSTS = Registry(
    "host",
    "robotrial.hosts",
    twin="robotrial.twin.host:Twin",
    droid="robotrial_hosts.droid.host:Droid",
    libero="robotrial_hosts.libero.host:Libero",
    robocasa="robotrial_hosts.robocasa.host:Robocasa",
    vlabench="robotrial_hosts.vlabench.host:Vlabench",
    gymnasium="robotrial_hosts.gymnasium.host:Gymnasium",
    lerobot_env="robotrial_hosts.lerobot_env.host:LerobotEnv",
    manual="robotrial.manual.host:Manual",
    lerobot_robot="robotrial_hosts.lerobot_robot.host:LerobotRobot",
)
PROTOCOLS = Registry(
    "protocol",
    "robotrial.protocols",
    openpi="robotrial.protocols.openpi.client:Openpi",
    groot="robotrial.protocols.groot.client:Groot",
    molmoact2="robotrial.protocols.molmoact2.client:MolmoAct2",
    openvla="robotrial.protocols.openvla.client:OpenVla",
    vla_eval="robotrial.protocols.vla_eval.client:VlaEval",
    lerobot="robotrial.protocols.lerobot.client:LeRobot",
)
BUILTINS = Registry(
    "built-in policy",
    "robotrial.policies",
    idle="robotrial.twin.baselines.idle:Idle",
    oracle="robotrial.twin.baselines.oracle:Oracle",
    pixel="robotrial.twin.baselines.pixel:Pixel",
    reckless="robotrial.twin.baselines.reckless:Reckless",
    text_blind="robotrial.twin.baselines.text_blind:TextBlind",
)
MEASURES = Registry("measure", "robotrial.measures")
FEATURES = (
    "robotrial.designs.selection",
    "robotrial.designs.paired_requests",
    "robotrial.designs.command_hold",
    "robotrial.designs.reruns",
    "robotrial.designs.corrections",
    "robotrial.designs.wordings",
    "robotrial.designs.blocks",
    "robotrial.designs.overlap",
    "robotrial.designs.factors",
    "robotrial.measures.progress",
    "robotrial.measures.rate",
    "robotrial.measures.reward",
    "robotrial.measures.retention",
    "robotrial.measures.safety",
    "robotrial.measures.speed",
    "robotrial.measures.declared",
    "robotrial.measures.outcome",
    "robotrial.checkpoints",
    "robotrial.programs",
    "robotrial.manual",
)
"""Folders that take part in a study through modules named for its stages."""


@cache
def parts(stage: str, base: type[Any]) -> tuple[type[Any], ...]:
    """The subclasses of `base` that the features define in their modules named `stage`."""
    # Looked for as files, so that a feature with no part in the stage is not imported.
    found = (
        PathFinder.find_spec(f"{feature}.{stage}", spec.submodule_search_locations)
        for feature in FEATURES
        if (spec := find_spec(feature))
    )
    names = [spec.name for spec in found if spec]
    return tuple(
        each
        for name in names
        for each in vars(importlib.import_module(name)).values()
        if isinstance(each, type) and issubclass(each, base) and each.__module__ == name
    )


def load(target: str, base: type[Any]) -> Any:
    """The class `module:Class`, which must derive from `base`."""
    module, _, name = target.partition(":")
    try:
        cls = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{target} must be a subclass of robotrial.{base.__name__}")
    return cls


def build(target: str, base: type[Any], options: Mapping[str, Any]) -> Any:
    """An instance of `module:Class`, which must derive from `base` and take these options."""
    cls = load(target, base)
    try:
        inspect.signature(cls).bind(**options)
        return cls(**options)
    except TypeError as error:
        raise InputError(f"cannot build {target}: {error}") from error


def import_root(target: str) -> Path | None:
    """The folder from which the top package of `module:Class` would be imported. No code runs."""
    top = target.partition(":")[0].partition(".")[0]
    spec = find_spec(top) if top.isidentifier() else None
    place = spec and next(iter(spec.submodule_search_locations or [spec.origin or ""]))
    return Path(place).parent if place else None


def module_path(target: str) -> Path | None:
    """The file that holds `module:Class`, if its package is found. No code runs."""
    if not (root := import_root(target)):
        return None
    path = root.joinpath(*target.partition(":")[0].split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
