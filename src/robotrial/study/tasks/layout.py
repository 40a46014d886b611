"""A planned scene in the units of a tape measure.

The consoles and the placement sheets draw it as seen by someone who faces the robot: the base at
the top, x towards the viewer and y, the robot's left, to the viewer's right.
"""

import math
from dataclasses import dataclass

from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.definition import TaskObject
from robotrial.study.tasks.placement import objects_of
from robotrial.study.tasks.props import BASE_RADIUS_M, DRAWER_OPEN_M, PROPS
from robotrial.study.tasks.task import Task

LEGEND = (
    "As you face the robot. Measure from the centre of its base to the centre of each object: "
    "x towards you, y to your right. The turn is of its length, anticlockwise from x. "
    "Place the objects in the order listed."
)
_MARGIN_CM = 5


@dataclass(frozen=True)
class Spot:
    name: str
    prop: str
    x_cm: float
    y_cm: float
    yaw_deg: int | None
    """None for a round object."""
    shape: str
    length_cm: float
    width_cm: float
    handle_cm: float
    rgb: tuple[int, int, int]
    note: str
    """How it starts, where that is more than lying on the table."""
    holds_others: bool

    def covers(self, x_cm: float, y_cm: float) -> bool:
        yaw = math.radians(self.yaw_deg or 0)
        dx, dy = x_cm - self.x_cm, y_cm - self.y_cm
        along = (dx * math.cos(yaw) + dy * math.sin(yaw)) / (self.length_cm / 2)
        across = (dy * math.cos(yaw) - dx * math.sin(yaw)) / (self.width_cm / 2)
        if self.shape == "ellipse":
            return math.hypot(along, across) <= 1
        return max(abs(along), abs(across)) <= 1


@dataclass(frozen=True)
class Layout:
    spots: tuple[Spot, ...]
    """In the order to place them: containers, then their contents, then cloths."""
    x_cm: tuple[int, int]
    """The part of the table to draw, in whole tens."""
    y_cm: tuple[int, int]
    base_radius_cm: float = 100 * BASE_RADIUS_M


def layout(task: Task, scene: PlannedScene) -> Layout | None:
    """None if the task has no objects to place."""
    # A cloth goes on last, over what it hides.
    objects = sorted(objects_of(task), key=lambda item: PROPS[item.prop].kind == "cloth")
    if not objects:
        return None
    spots = tuple(_spot(item, objects, scene) for item in objects)
    reaches = [100 * PROPS[item.prop].radius_m + _MARGIN_CM for item in objects]
    return Layout(
        spots,
        _span([spot.x_cm for spot in spots], reaches, least=(0, 70)),
        _span([spot.y_cm for spot in spots], reaches, least=(-40, 40)),
    )


def _spot(item: TaskObject, objects: list[TaskObject], scene: PlannedScene) -> Spot:
    prop, (x_m, y_m, yaw_rad) = PROPS[item.prop], scene.placements[item.name]
    length_cm, width_cm = (100 * size_m for size_m in prop.footprint.size_m)
    is_round = prop.footprint.shape == "ellipse" and length_cm == width_cm and not prop.handle_m
    notes = [f"{'in' if item.inside else 'under'} the {item.frame}"] if item.frame else []
    if prop.kind == "drawer":
        notes.append(f"fixed, {100 * DRAWER_OPEN_M:g} cm open; shuts along its turn")
    elif prop.handle_m:
        notes.append("handle along its turn")
    return Spot(
        name=item.name,
        prop=item.prop,
        x_cm=round(100 * x_m, 1) + 0.0,
        y_cm=round(100 * y_m, 1) + 0.0,
        yaw_deg=None if is_round else round(math.degrees(math.remainder(yaw_rad, math.tau))),
        shape=prop.footprint.shape,
        length_cm=length_cm,
        width_cm=width_cm,
        handle_cm=100 * prop.handle_m,
        rgb=prop.footprint.rgb,
        note=", ".join(notes),
        holds_others=any(other.frame == item.name for other in objects),
    )


def _span(centres: list[float], reaches: list[float], least: tuple[int, int]) -> tuple[int, int]:
    pairs = list(zip(centres, reaches, strict=True))
    low = min(least[0], *(centre - reach for centre, reach in pairs))
    high = max(least[1], *(centre + reach for centre, reach in pairs))
    return 10 * math.floor(low / 10), 10 * math.ceil(high / 10)
