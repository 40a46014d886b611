"""A task as the plan freezes it, whichever file or host it came from."""

import re
from collections.abc import Collection
from itertools import takewhile
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from robotrial_hosts.api import Judgement

FAILURE_MODES = (
    "wrong object",
    "missed grasp",
    "dropped",
    "collision or clearance",
    "wrong procedure",
    "gave up early",
    "wandered",
)
_PATH = re.compile(r"[\w./+-]+")
_CODE_NAME = re.compile(r"[^\W\d][\w.+-]*(_|[A-Z][a-z])[\w.+-]*")
"""`libero_spatial` or `RoboCasa`, which nobody types as a word of a sentence."""


class Frozen(BaseModel):
    """The base of what a run stores."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Wording(Frozen):
    text: str
    label: str | None = None
    category: str | None = None


class Pair(Frozen):
    """What makes a task a fixture: one scene with two goals, A and B, and a request for each.

    The task's two `goals` and two `wordings` are those goals and requests, in that order.
    """

    scenes_of: str
    """Fixtures with the same name here have the same scenes."""
    targets: tuple[str, str]
    """The objects that the goals are about, as a request would name them."""
    present: tuple[str, ...] = ()
    """The scene's other objects, likewise."""
    family: str
    """The stratum of the analysis."""
    origin: Literal["benchmark", "own"] = "own"
    """Whether it was taken unchanged from a benchmark."""
    alternate: tuple[str, str] | None = None
    """Two objects that trade regions in every other scene, so that neither owns a side."""


class Task(Frozen):
    name: str
    """With its suite, if it has one: `tabletop/banana_on_plate`."""
    wordings: tuple[Wording, ...]
    max_steps: int
    goals: tuple[str, ...] = ()
    """The goal conditions, each in words that an operator can judge."""
    rubric: tuple[tuple[str, ...], ...] = ()
    """Parts, each a run of stages. Stage names are unique across parts."""
    any_order: bool = False
    """Whether the rubric's parts may be done in any order."""
    tags: tuple[str, ...] = ()
    has_predicates: bool = False
    """Whether a host can judge it. Otherwise an operator does."""
    max_scenes: int | None = None
    definition: dict[str, JsonValue] = {}
    """What the host needs to build and judge it."""
    pair: Pair | None = None
    stop_at_success: bool = True
    """If not, a rollout runs to its episode's end, and succeeds if any of its steps did."""

    @model_serializer(mode="wrap")
    def _without_the_usual_stop(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Trials' ids hash a task, so one that stops at success is written as it always was."""
        data: dict[str, Any] = dump(self)
        if self.stop_at_success:
            data.pop("stop_at_success", None)
        return data

    @property
    def suite(self) -> str:
        """Empty if it has none. The slash in a phrase, `open/close drawer`, makes no suite."""
        stated = self.definition.get("imported_suite")
        if isinstance(stated, str) and self.name.startswith(f"{stated}/"):
            return stated
        if " " not in self.name:
            path = self.name.rpartition("/")[0]
            return path if _PATH.fullmatch(path) else ""
        first, slash, _ = self.name.partition("/")
        return first if slash and _CODE_NAME.fullmatch(first) else ""

    @property
    def stages(self) -> tuple[str, ...]:
        return tuple(stage for part in self.rubric for stage in part)

    def attained(self, judgement: Judgement | None) -> bool:
        """Whether its goal holds. For a fixture that is either goal, whatever was asked."""
        if judgement is None:
            return False
        return any(judgement.goals[goal] for goal in self.goals) if self.pair else judgement.success

    def retained(self, attained: Judgement, now: Judgement | None) -> bool:
        """Whether the goals that were attained still hold."""
        if now is None or not attained.goals:
            return now is not None and now.success
        return all(now.goals[goal] for goal, met in attained.goals.items() if met)

    def goal_recall(self, met: Collection[str]) -> float | None:
        """The share of goal conditions met."""
        return sum(goal in met for goal in self.goals) / len(self.goals) if self.goals else None

    def progression(self, completed: Collection[str]) -> float | None:
        """The longest completed prefix of the rubric as a share of it, in its best order."""
        if not self.stages:
            return None
        whole, partial = 0, [0]
        for part in self.rubric if self.any_order else (self.stages,):
            prefix = sum(1 for _ in takewhile(completed.__contains__, part))
            if prefix == len(part):
                whole += prefix
            else:
                partial.append(prefix)
        return (whole + max(partial)) / len(self.stages)
