"""The keys of a task file, and the short ways of writing them."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from robotrial.core.names import fold
from robotrial.documents.model import Model, OneOrMore, Unquoted, at_key
from robotrial.study.keys import Name, Steps, not_a_count

MAX_OBJECTS = 24
MAX_POSITIONS = 1000


def _fixed_or_range(value: Any) -> Any:
    if isinstance(value, list) and len(value) != 2:
        raise ValueError("give one number, or a range as [low, high]")
    return [value, value] if isinstance(value, str | int | float) else value


def _without_blanks(value: Any) -> Any:
    return [item for item in value if item is not None] if isinstance(value, list) else value


def _not_several(value: Any) -> Any:
    if isinstance(value, Unquoted) and "," in value:
        raise ValueError(
            f"{value[:80]!r} would be a single position; put square brackets round a list, as in "
            "[a, b], or quotes round one name"
        )
    return value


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


def _only_named(value: Any) -> Any:
    """A list of names becomes objects of which nothing more is said."""
    names = _without_blanks([value] if isinstance(value, str) else value)
    if not isinstance(names, list):
        return value
    if not all(isinstance(name, str) for name in names):
        raise ValueError("list the objects by name, as in [cup, saucer], or map props to regions")
    return dict.fromkeys(names)


class TaskFile(Model):
    name: Name | None = None
    """Its name in the report. By default it is the file's name, or in a study its instruction."""
    instruction: Text | None = None
    """What the policy is told, if there is one wording."""
    objects: Annotated[dict[Name, ObjectEntry | None], BeforeValidator(_only_named)] = Field(
        default={}, max_length=MAX_OBJECTS
    )
    """Any objects, listed by name for an operator to arrange. Or props, each with its region, for
    robotrial to place."""
    positions: Annotated[
        tuple[Name, ...],
        BeforeValidator(_without_blanks),
        OneOrMore,
        BeforeValidator(_not_several),
        not_a_count("[left, right]"),
    ] = Field(default=(), max_length=MAX_POSITIONS)
    """Starts that an operator sets up by name, such as `[left mark, right mark]`. They take turns
    over the scenes."""
    wordings: Annotated[
        tuple[WordingEntry, ...], Field(min_length=1), BeforeValidator(_without_blanks), OneOrMore
    ] = ()
    """Several instructions, each as plain text or with the keys below. Label all or none."""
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

    @property
    def props(self) -> dict[str, ObjectEntry]:
        """The objects, if robotrial places them."""
        if not any(self.objects.values()):
            return {}
        return {name: entry or ObjectEntry() for name, entry in self.objects.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.instruction and self.wordings:
            raise at_key("instruction", "give either 'instruction' or 'wordings', not both")
        if not (self.instruction or self.wordings):
            raise ValueError("'instruction' is missing; give one, or several as 'wordings'")
        if self.positions and self.props:
            raise at_key("positions", "give either 'positions' or regions for 'objects', not both")
        if len(set(map(fold, self.positions))) < len(self.positions):
            raise at_key("positions", "a position is listed twice; raise 'scenes' to repeat them")
        return self
