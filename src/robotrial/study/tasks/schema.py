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
    x_m: Range | None = None
    y_m: Range | None = None
    yaw_deg: Range = (0.0, 0.0)
    inside: str | None = None
    under: str | None = None


class WordingEntry(Model):
    text: Text
    label: Text | None = None
    category: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data


class TaskFile(Model):
    objects: dict[str, ObjectEntry] = Field(default={}, max_length=MAX_OBJECTS)
    wordings: Annotated[
        tuple[WordingEntry, ...], Field(min_length=1), BeforeValidator(_without_blanks), OneOrMore
    ]
    max_steps: Steps = 900
    goals: Entries = ()
    rubric: Entries = ()
    any_order: bool = False
    tags: Annotated[tuple[str, ...], OneOrMore] = ()
