"""A task as the plan freezes it, whichever file or host it came from."""

import re
from collections.abc import Collection
from itertools import takewhile
from operator import not_

from pydantic import Field, JsonValue

from robotrial.documents.model import Frozen
from robotrial.study.keys import CROSSED, TaskKeys, with_keys
from robotrial_hosts.api import Judgement, NativeTask

FAILURE_MODES = (
    "wrong object",
    "missed grasp",
    "dropped",
    "collision or clearance",
    "wrong procedure",
    "gave up early",
    "wandered",
)
VOCABULARY = "vocabulary"
"""The key of a native task's definition under which its host offers the terms of other goals."""
_PATH = re.compile(r"[\w./+-]+")
_CODE_NAME = re.compile(r"[^\W\d][\w.+-]*(_|[A-Z][a-z])[\w.+-]*")
"""`libero_spatial` or `RoboCasa`, which nobody types as a word of a sentence."""


class Wording(Frozen):
    text: str
    label: str | None = None
    category: str | None = None


@with_keys(TaskKeys)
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
    stop_at_success: bool = Field(default=True, exclude_if=bool)
    """If not, a rollout runs to its episode's end, and succeeds if any of its steps did. It is
    stored only if false, since trials' ids hash a task."""
    objects: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """Those that an operator arranges. Props that robotrial places are in `definition`."""
    positions: tuple[str, ...] = Field(default=(), exclude_if=not_)
    """Starts that an operator sets up by name."""

    @property
    def by_hand(self) -> bool:
        """Whether it came from YAML with nothing to place, so that a person must arrange it."""
        return self.definition.get("objects") == [] and self.definition.get("goals") == []

    def position(self, scene: int) -> str | None:
        return self.positions[scene % len(self.positions)] if self.positions else None

    def arrangement(self, scene: int) -> str:
        """What a person does to set up a scene that is arranged by hand."""
        objects = ", ".join(self.objects)
        what = f"the objects ({objects})" if objects else "the objects"
        if position := self.position(scene):
            return f"Arrange {what} in the position “{position}”."
        return f"Arrange {what} as you choose for this scene."

    @property
    def scenes_of(self) -> str:
        """Tasks with the same name here have the same scenes."""
        return self.name

    @property
    def rivals(self) -> tuple[str, ...]:
        """Its goals, if they are alternatives of which a trial asks for one at most."""
        return ()

    @property
    def requests(self) -> tuple[str, ...]:
        """The condition that asks for each of its rival goals."""
        return ()

    def asked(self, condition: str) -> str | None:
        """Which of its rival goals a trial in this condition asks for, if any."""
        goals = dict(zip(self.requests, self.rivals, strict=False))
        return goals.get(condition.partition(CROSSED)[0])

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
        """Whether its goal holds. Of rival goals any will do, whatever was asked."""
        if judgement is None:
            return False
        rivals = self.rivals
        return any(judgement.goals[goal] for goal in rivals) if rivals else judgement.success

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


def native_task(native: NativeTask) -> Task:
    return Task(
        name=native.name,
        wordings=(Wording(text=native.instruction),),
        max_steps=native.max_steps,
        goals=tuple(native.goals),
        tags=tuple(native.tags),
        has_predicates=True,
        max_scenes=native.max_scenes,
        stop_at_success=native.stop_at_success,
        definition={key: item for key, item in native.definition.items() if key != VOCABULARY},
    )
