"""Where a scene's objects start."""

import math
from collections.abc import Sequence
from random import Random

from robotrial.core.errors import InputError
from robotrial.study.tasks.definition import Definition, TaskObject
from robotrial.study.tasks.props import BASE_RADIUS_M, PROPS, TABLE_X_M, TABLE_Y_M, Prop
from robotrial.study.tasks.task import Task

Placement = tuple[float, float, float]

GAP_M = 0.04
"""Between the circles round any two objects on the table: room for an open gripper's finger."""
GAP_INSIDE_M = 0.004
MAX_DRAWS = 20_000
_DRAWS_BEFORE_RESTART = 25


class NoRoom(InputError):
    def __init__(self, item: TaskObject) -> None:
        if item.inside:
            where = f"inside the {item.inside}; put less in it or choose a larger container"
        elif item.under:
            where = f"under the {item.under}; put less under it, or nearer to its middle"
        else:
            where = (
                f"wholly on the table, clear of the robot's base and {GAP_M:g} m from the other "
                "objects; widen the regions or move them apart"
            )
        super().__init__(f"no room for {item.name!r} {where}")
        self.name = item.name


def place(task: Task, seed: int) -> dict[str, Placement]:
    """Each object's x and y in m and yaw in rad, in the frame of the robot's base."""
    try:
        return draw(objects_of(task), seed)
    except NoRoom as error:
        raise InputError(f"{task.name}: {error}") from None


def draw(
    objects: Sequence[TaskObject], seed: int, max_draws: int = MAX_DRAWS
) -> dict[str, Placement]:
    """Place objects in turn, and start again when the earlier ones leave no room for one."""
    if not objects:
        return {}
    # Python promises the stream of `Random.random` across versions; numpy does not of its own.
    random = Random(seed)
    props = {item.name: PROPS[item.prop] for item in objects}
    placed: dict[str, Placement] = {}
    misses = furthest = 0
    for _ in range(max_draws):
        furthest = max(furthest, len(placed))
        item = objects[len(placed)]
        spot = _candidate(item, random, props, placed)
        if spot and all(_apart(item, spot, other, placed) for other in objects[: len(placed)]):
            placed[item.name], misses = spot, 0
            if len(placed) == len(objects):
                return placed
        elif (misses := misses + 1) == _DRAWS_BEFORE_RESTART:
            placed, misses = {}, 0
    raise NoRoom(objects[furthest])


def objects_of(task: Task) -> tuple[TaskObject, ...]:
    # A host's native task has a definition of the host's own design.
    if task.definition.keys() != Definition.model_fields.keys():
        return ()
    return Definition.model_validate({"objects": task.definition["objects"]}).objects


def _candidate(
    item: TaskObject, random: Random, props: dict[str, Prop], placed: dict[str, Placement]
) -> Placement | None:
    x, y, yaw_deg = (
        low + (high - low) * random.random() for low, high in (item.x_m, item.y_m, item.yaw_deg)
    )
    yaw = math.radians(yaw_deg)
    radius_m = props[item.name].radius_m
    if item.frame:
        if not props[item.frame].encloses(x, y, radius_m + GAP_INSIDE_M):
            return None
        x0, y0, turn = placed[item.frame]
        cos, sin = math.cos(turn), math.sin(turn)
        x, y, yaw = x0 + cos * x - sin * y, y0 + sin * x + cos * y, yaw + turn
    elif not _on_free_table(x, y, radius_m):
        return None
    # Adding zero turns -0.0, which JSON would spell differently, into 0.0.
    return round(x, 4) + 0.0, round(y, 4) + 0.0, round(yaw, 3) + 0.0


def _on_free_table(x_m: float, y_m: float, radius_m: float) -> bool:
    to_edge_m = min(x_m - TABLE_X_M[0], TABLE_X_M[1] - x_m, y_m - TABLE_Y_M[0], TABLE_Y_M[1] - y_m)
    return min(to_edge_m, math.hypot(x_m, y_m) - BASE_RADIUS_M) >= radius_m


def _apart(
    item: TaskObject, spot: Placement, other: TaskObject, placed: dict[str, Placement]
) -> bool:
    if item.frame != other.frame:
        return True
    radii_m = PROPS[item.prop].radius_m + PROPS[other.prop].radius_m
    least_m = radii_m + (GAP_INSIDE_M if item.frame else GAP_M)
    dx, dy = spot[0] - placed[other.name][0], spot[1] - placed[other.name][1]
    return dx * dx + dy * dy >= least_m * least_m
