"""The typed form of `Task.definition` and `Scene.definition`, for a task that came from a file."""

from robotrial.documents.model import Frozen
from robotrial.study.tasks.predicates import PREDICATES, Role
from robotrial.study.tasks.props import PROPS, Prop


class TaskObject(Frozen):
    name: str
    prop: str
    x_m: tuple[float, float]
    """The range of its centre. With `inside` or `under`, in that object's frame."""
    y_m: tuple[float, float]
    yaw_deg: tuple[float, float]
    inside: str | None = None
    """The object that it starts in or on, which is listed before it."""
    under: str | None = None
    """The cloth that it starts under, which is listed before it."""

    @property
    def frame(self) -> str | None:
        """The object that it is placed by, or None for the table."""
        return self.inside or self.under


class Criterion(Frozen):
    """A goal or a rubric stage that a predicate judges."""

    text: str
    predicate: str
    objects: tuple[str, ...]


class Definition(Frozen):
    # A list, because the order decides the placements and JSON writers may sort a mapping's keys.
    objects: tuple[TaskObject, ...] = ()
    goals: tuple[Criterion, ...] = ()
    stages: tuple[Criterion, ...] = ()

    @property
    def props(self) -> dict[str, Prop]:
        return {item.name: PROPS[item.prop] for item in self.objects}

    def having(self, role: Role) -> tuple[str, ...]:
        """The objects that some goal or stage names in this role."""
        names = (
            name
            for criterion in self.goals + self.stages
            for name, its_role in zip(
                criterion.objects, PREDICATES[criterion.predicate].roles, strict=True
            )
            if its_role == role
        )
        return tuple(dict.fromkeys(names))
