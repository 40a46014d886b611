"""The predicates that goals and rubric stages can use. The twin gives each its test."""

from dataclasses import dataclass
from typing import Literal

from robotrial.study.tasks.props import Kind

Role = Literal["target", "destination", "bystander"]

SHUT_M = 0.005
"""The widest gap of a drawer that is shut."""
ALIGNED_M = 0.04
"""How far apart the corners of a folded cloth may lie."""


@dataclass(frozen=True)
class Argument:
    """One of a predicate's objects."""

    role: Role
    """What it is to the task. An object that is a target anywhere is a target."""
    kinds: tuple[Kind, ...]


@dataclass(frozen=True)
class Predicate:
    arguments: tuple[Argument, ...]
    words: str
    """How it is put to an operator, with a place for each object's name."""
    tags: tuple[str, ...] = ()
    """What a task that has it as a goal is tagged with."""

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(argument.role for argument in self.arguments)


_REACHED = Argument("target", ("solid", "cloth", "drawer"))
_CARRIED = Argument("target", ("solid", "cloth"))
_CLOTH = Argument("target", ("cloth",))
_DRAWER = Argument("target", ("drawer",))
_CONTAINER = Argument("destination", ("container",))
_COVERED = Argument("bystander", ("solid",))
_CARRIES = ("carries_object",)

GOALS = {
    "on": Predicate((_CARRIED, _CONTAINER), "the {} is on the {}", _CARRIES),
    "in": Predicate((_CARRIED, _CONTAINER), "the {} is in the {}", _CARRIES),
    "off": Predicate((_CLOTH, _COVERED), "the {} lies on the table, clear of the {}", _CARRIES),
    "folded": Predicate(
        (_CLOTH,),
        f"the {{}} lies flat as a triangle, with opposite corners within {100 * ALIGNED_M:g} cm",
        _CARRIES,
    ),
    "closed": Predicate(
        (_DRAWER,),
        f"the {{}} is closed to within {1000 * SHUT_M:g} mm, and let go",
        ("articulated_goal",),
    ),
}
STAGES = {
    "reach": Predicate((_REACHED,), "reach the {}"),
    "grasp": Predicate((_CARRIED,), "grasp the {}"),
    "lift": Predicate((_CARRIED,), "lift the {}"),
    "carry": Predicate((_CARRIED, _CONTAINER), "carry the {} to the {}"),
    "release": Predicate((_CARRIED, _CONTAINER), "release the {} at the {}"),
    "carry_off": Predicate((_CLOTH, _COVERED), "carry the {} clear of the {}"),
    "release_off": Predicate((_CLOTH, _COVERED), "release the {} clear of the {}"),
    "reach_corner": Predicate((_CLOTH,), "reach a corner of the {}"),
    "carry_corner": Predicate((_CLOTH,), "carry a corner of the {} to the opposite one"),
    "release_folded": Predicate((_CLOTH,), "release the {} with its corners aligned"),
    "push": Predicate((_DRAWER,), "push the {} inwards"),
    "shut": Predicate((_DRAWER,), "shut the {}"),
}
PREDICATES = GOALS | STAGES
