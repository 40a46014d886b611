"""Whether the twin's objects began where the plan placed them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.definition import TaskObject
from robotrial.study.tasks.props import PROPS

_STANDING_M, _STANDING_RAD = 0.005, 0.05
"""How far an object that stands by itself may move as the scene settles."""
_NESTED_M = 0.05
"""A cloth slides as it drapes, and what lies under it or in a container may roll."""


def misplaced(
    objects: Sequence[TaskObject], scene: PlannedScene, first: Mapping[str, Any]
) -> Iterator[str]:
    """`first` is row 0 of the trace."""
    parents = {each.name: each.inside or each.under for each in objects}
    for each in objects:
        name = each.name
        x_m, y_m, yaw = scene.placements[name]
        pose = first[f"world.{name}"]
        off_m = math.hypot(pose[0] - x_m, pose[1] - y_m)
        off_rad = abs(math.remainder(2 * math.atan2(pose[6], pose[3]) - yaw, math.tau))
        nested = bool(parents[name]) or name in parents.values()
        turns = not nested and PROPS[each.prop].kind != "cloth"
        if not off_m <= (_NESTED_M if nested else _STANDING_M):
            off = f"{off_m * 1000:.0f} mm"
        elif turns and not off_rad <= _STANDING_RAD:
            off = f"{math.degrees(off_rad):.0f} degrees"
        else:
            continue
        yield f"starts the {name} {off} from its place in scene {scene.index} of {scene.task}"
