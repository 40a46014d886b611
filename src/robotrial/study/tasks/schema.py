"""The keys of a task file, and the short ways of writing them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from robotrial.documents.model import Model, OneOrMore
from robotrial.study.keys import Steps

MAX_OBJECTS = 24


def _fixed_or_range(value: Any) -> Any:
    if isinstance(value, list) and len(value) != 2:
        raise ValueError("give one number, or a range as [low, high]")
    return [value, value] if isinstance(value, str | int | float) else value


def _without_blanks(value: Any) -> Any:
    return [item for item in value if item is not None] if isinstance(value, list) else value


Range = Annotated[
    tuple[float, float],
    BeforeValidator(_fixed_or_range),
    AfterValidator(lambda ends: (min(ends), max(ends))),
]
Entries = Annotated[
    tuple[Any, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
"""Goals or stages. What each holds depends on the objects, so the loader reads them."""
Text = Annotated[str, Field(min_length=1, max_length=2000)]


class ObjectEntry(Model):
    prop: str | None = None
    """Which prop it is. By default, the object's name says that."""
    x_m: Range | None = None
    """How far its centre is in front of the robot's base, as a number or a range. The table runs
    from -0.25 to 0.95."""
    y_m: Range | None = None
    """How far its centre is to the robot's left, likewise. The table runs from -0.6 to 0.6."""
    yaw_deg: Range = (0.0, 0.0)
    """Its turn, as a number or a range."""
    inside: str | None = None
    """A container that it starts in. Its position and yaw are then in that container's frame, and
    the position is optional."""
    under: str | None = None
    """A cloth that it starts under. Its position and yaw are given as for `inside`."""


class WordingEntry(Model):
    text: Text
    """The instruction."""
    label: Text | None = None
    """Its name in the report. A labelled wording meets every scene."""
    category: Text | None = None
    """The group of wordings with which it is also analysed."""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data


class TaskFile(Model):
    objects: dict[str, ObjectEntry] = Field(default={}, max_length=MAX_OBJECTS)
    """The objects on the table, by name."""
    wordings: Annotated[
        tuple[WordingEntry, ...], Field(min_length=1), BeforeValidator(_without_blanks), OneOrMore
    ]
    """The instructions, each as plain text or with the keys below. Label all of them or none."""
    max_steps: Steps = 900
    """The step limit."""
    goals: Entries = ()
    """The conditions that must all hold, as predicates or in plain words."""
    rubric: Entries = ()
    """The stages, in order. A nested list is one part of the rubric."""
    any_order: bool = False
    """Whether the rubric's parts may be done in any order."""
    tags: Annotated[tuple[str, ...], OneOrMore] = ()
    """These decide which safety specs apply, as `carries_object`, `articulated_goal`, `needs_tilt`,
    `needs_drop`, `round` and `deformable` do. Those that the goals and their targets imply are
    always added."""
