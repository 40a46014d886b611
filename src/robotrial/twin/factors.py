"""The twin's factors, and the clutter that one of them adds."""

import math
from collections.abc import Mapping
from itertools import cycle
from random import Random

from robotrial.core.errors import InputError
from robotrial.study.tasks.definition import Definition, TaskObject
from robotrial.study.tasks.placement import GAP_M, MAX_DRAWS, Placement
from robotrial.study.tasks.props import DRAWER_OPEN_M, PROPS
from robotrial_hosts.factors import TABLETOP, Factor

FACTORS = TABLETOP | {"distractors": Factor("further objects on the table", 0, 0, 6, whole=True)}
_X_M, _Y_M = (0.25, 0.72), (-0.36, 0.45)
"""Where distractors go: the part of the table that the scene camera sees."""


def cluttered(
    definition: Definition, placements: Mapping[str, Placement], count: int, seed: int
) -> tuple[Definition, dict[str, Placement]]:
    """With bystanders of kinds that the task has none of, so that its words stay unambiguous.
    A scene's first distractors are the same whatever their number, and move nothing else."""
    random, objects, placed = Random(f"distractors {seed}"), [*definition.objects], {**placements}
    used = {item.prop for item in objects}
    spare = [name for name, prop in PROPS.items() if prop.kind == "solid" and name not in used]
    if count and not spare:
        raise InputError("this task uses every kind of small prop, so none is left to distract")
    spare.sort(key=lambda _: random.random())
    for number, prop in zip(range(1, count + 1), cycle(spare)):
        for _ in range(MAX_DRAWS):
            x_m, y_m = (low + (high - low) * random.random() for low, high in (_X_M, _Y_M))
            room_m = (math.dist((x_m, y_m), placed[o.name][:2]) - _reach_m(o) for o in objects)
            if min(room_m, default=math.inf) > PROPS[prop].radius_m + GAP_M:
                break
        else:
            raise InputError(f"this scene has room for only {number - 1} distractor(s)")
        name = f"distractor/{number}"
        objects.append(TaskObject(name=name, prop=prop, x_m=_X_M, y_m=_Y_M, yaw_deg=(0, 180)))
        placed[name] = x_m, y_m, math.pi * random.random()
    return definition.model_copy(update={"objects": tuple(objects)}), placed


def _reach_m(item: TaskObject) -> float:
    prop = PROPS[item.prop]
    return prop.radius_m + DRAWER_OPEN_M * prop.sliding
