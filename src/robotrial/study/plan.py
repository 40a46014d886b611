"""The frozen plan: everything that affects a study's outcomes, and nothing about this machine."""

import hashlib
import json
from operator import not_
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field, JsonValue, SerializeAsAny, model_validator

from robotrial.core.registry import parts
from robotrial.documents.model import Frozen
from robotrial.study.keys import (
    AnalysisKeys,
    DefaultsKeys,
    PlanKeys,
    PolicyKeys,
    PolicySettings,
    TrialKeys,
    with_keys,
)
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Scene

STANDARD = "standard"
"""The condition of a trial to which no design gives a level."""
SAFETY_VERSION = 2
"""Of the default safety profile."""
IMPORTED, RECORDED = "imported", "recorded"
"""The host's type in the plan of a run that our own loop did not conduct."""

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


class ClassOptions(PolicySettings):
    """The keywords of a class's constructor."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]
    kinds: ClassVar = ("scripted", "python", "imported")
    under: ClassVar = ("options",)


class ServerSettings(PolicySettings):
    """A whole preset. Only a rerun checks its other keys, as reading a run needs no protocol."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]
    kinds: ClassVar = ("server",)
    free: ClassVar = "constants"

    protocol: str = ""
    constants: dict[str, JsonValue] = {}


def digest(*parts: object) -> str:
    """A hash of JSON data that is the same on every platform and in every release."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts)[:8], 16)


class PlannedHost(Frozen):
    type: str
    options: dict[str, JsonValue] = {}


@with_keys(PolicyKeys)
class PlannedPolicy(Frozen):
    """No address or server's deadline: they do not affect outcomes, and may change."""

    kind: str
    source: str
    """The preset's or built-in's name, LeRobot's type, `module:Class`, `once` or `agent`."""
    settings: SerializeAsAny[PolicySettings] = ClassOptions.model_validate({})
    checkpoint: str | None = None
    privileged: bool = False

    @model_validator(mode="before")
    @classmethod
    def _settings_of_its_kind(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        shipped: tuple[type[PolicySettings], ...] = ServerSettings, ClassOptions
        for each in shipped + parts("keys", PolicySettings):
            if keys.get("kind") in each.kinds:
                return keys | {"settings": each.model_validate(keys.get("settings", {}))}
        raise ValueError(f"{keys.get('kind')!r:.80} is no kind of policy")


class PlannedScene(Frozen):
    task: str
    index: int
    seed: int
    placements: dict[str, tuple[float, float, float]] = {}
    label: str | None = None
    """What an imported table called it."""

    def for_host(self, task: Task, trial: "Trial | None" = None) -> Scene:
        levels = (trial and trial.levels) or {}
        return Scene(self.task, self.index, self.seed, self.placements, task.definition, levels)


@with_keys(TrialKeys)
class Trial(Frozen):
    id: str
    policy: str
    task: str
    scene: int
    condition: str
    """The names of the levels that designs give it, or STANDARD."""
    instruction: str
    seed: int | None
    """Tells the repeats of a scene apart. Unknown only in imported runs."""
    levels: dict[str, JsonValue] | None = Field(default=None, exclude_if=not_)
    """What those levels have the host set as it resets."""
    aside: bool = Field(default=False, exclude_if=not_)
    """Whether it is left out of its policy's own scores, for its design alone to analyse."""

    @property
    def setting(self) -> str:
        """Equal for trials whose scenes are set up alike, so that their starts may be compared."""
        return digest(self.levels) if self.levels else ""


@with_keys(AnalysisKeys)
class Analysis(Frozen):
    """What will be claimed, declared before the first trial."""

    alpha: float = 0.05
    compare: tuple[tuple[str, str], ...] | None = None
    """The family of comparisons. None stands for all pairs."""
    outcome: str = Field(default="success", exclude_if=lambda name: name == "success")
    """The measure by which policies are ranked and compared, and the study is stopped."""
    stop_early: bool = False
    interval: Literal["wilson", "clopper_pearson"] = "wilson"
    safety: dict[str, JsonValue] | None = None
    """The study's own safety profile, whole. None stands for the host's default."""


class StepLimit(Frozen):
    steps: int
    of: tuple[str, ...]
    """The projects whose own evaluators allow that many."""


@with_keys(DefaultsKeys)
class Defaults(Frozen):
    """What the study file left unsaid, as it was settled when the run began. It holds for every
    resume, amendment and rerun. The values here are those of format 1."""

    safety_version: int = 1
    """Of the default safety profile."""
    step_limits: dict[str, StepLimit] = {}
    """By suite, in place of the host's."""
    own_joint_ranges: bool = False
    """Whether an arm's joint positions may use all of its range, where that passes a Panda's."""
    stopping_version: int = Field(default=1, exclude_if=lambda version: version == 1)
    """Of the rule of `stop_early`. The first bets, and runs all until every pair is separated."""


@with_keys(PlanKeys)
class PlanSettings(Frozen):
    """All of a plan but its scenes and trials, which follow from this."""

    name: str
    seed: int
    first_seed: int | None = None
    """Scene i of every task has this seed plus i. Otherwise scenes' seeds derive from `seed`."""
    host: PlannedHost
    policies: dict[str, PlannedPolicy]
    tasks: dict[str, Task]
    seeds: tuple[int, ...] = ()
    order: Literal["by_task", "random"] = "by_task"
    attended: bool = False
    """Whether an operator runs and scores every attempt."""
    blind: bool = False
    paired: bool = True
    """False if scenes are unknown, as in an imported table that names none."""
    analysis: Analysis = Analysis()
    defaults: Defaults = Defaults()

    @property
    def imported(self) -> bool:
        """Whether it was written after the trials, for an import or a recording."""
        return all(policy.kind == "imported" for policy in self.policies.values())

    @property
    def marks_retained(self) -> bool:
        """Whether a verdict says if what was attained stayed so."""
        return False

    @property
    def stops_one_by_one(self) -> bool:
        """Whether a policy may stop before the others, and a pair before it is separated."""
        return self.analysis.stop_early and self.defaults.stopping_version > 1

    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The declared family of comparisons."""
        if self.analysis.compare is not None:
            return self.analysis.compare
        names = list(self.policies)
        return tuple((a, b) for at, a in enumerate(names) for b in names[at + 1 :])


class Plan(PlanSettings):
    scenes: tuple[PlannedScene, ...]
    """In the seeded random order that anytime-valid tests take them. Amendments append."""
    trials: tuple[Trial, ...]
    """In the order that they run. Amendments append."""
