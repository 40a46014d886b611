"""An action that a preset describes itself. Its bounds and limits are the host's to give."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.documents.model import Model, at_key
from robotrial_hosts.action_groups import KINDS, ActionGroup
from robotrial_hosts.actions import ActionMeaning

_Word = Annotated[str, Field(max_length=200)]


class GroupEntry(Model):
    """A name, units or a frame that is left out is taken from the host."""

    kind: str
    """`joint_position`, `joint_velocity`, `pose`, `pose_change`, `gripper` or `other`."""
    size: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many columns it has."""
    name: _Word = ""
    """Its name, which must be the host's if it is given."""
    units: _Word = ""
    """Its units, likewise."""
    frame: _Word = ""
    """Its frame, likewise."""
    open: float | None = None
    """A gripper's command when fully open."""
    closed: float | None = None
    """A gripper's command when closed."""

    @property
    def group(self) -> ActionGroup:
        low, high = -math.inf, math.inf
        if self.open is not None and self.closed is not None:
            low, high = sorted((self.open, self.closed))
        given = self.model_dump(exclude={"size"})
        return ActionGroup(low=(low,) * self.size, high=(high,) * self.size, **given)

    @field_validator("kind")
    @classmethod
    def _kind(cls, name: str) -> str:
        return spelt(name, KINDS, "kind")

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if [self.open, self.closed].count(None) != (0 if self.kind == "gripper" else 2):
            raise at_key("kind", "a gripper needs 'open' and 'closed', and nothing else has them")
        return self


class ActionEntry(Model):
    groups: Annotated[tuple[GroupEntry, ...], Field(min_length=1, max_length=100)]
    """The groups of columns, in order."""
    rate_hz: Annotated[float, Field(gt=0)]
    """How many actions there are in a second."""

    @property
    def meaning(self) -> ActionMeaning:
        return ActionMeaning.of((entry.group for entry in self.groups), self.rate_hz)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [entry.name for entry in self.groups if entry.name]
        if len(set(names)) < len(names):
            raise at_key("groups", "two groups have one name")
        return self

    def __str__(self) -> str:
        return str(self.meaning)


def spelt(word: str, names: Any, kind: str) -> str:
    try:
        return pick(word, names, kind)
    except InputError as error:
        raise ValueError(str(error)) from None
