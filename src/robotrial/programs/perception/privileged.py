"""Perception that reads the twin's true poses. Reports flag a policy that uses it."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from robotrial.core.policy import Briefing, Needs, Query
from robotrial.programs.perception.interface import Point
from robotrial.programs.perception.props import PropPerception
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.props import Prop
from robotrial.twin import rig
from robotrial.twin.baselines.pick_and_place import Sighting


class Privileged(PropPerception):
    """Sees every object, hidden or not. It does not pass on the task's goals."""

    def __init__(self) -> None:
        self._props: Mapping[str, Prop] = {}

    def needs(self) -> Needs:
        return Needs(actions=None, privileged=True)

    def reset(self, briefing: Briefing) -> None:
        scene = briefing.scene
        self._props = Definition.model_validate(scene.definition if scene else {}).props

    def names(self) -> Collection[str]:
        # The order in a task's file could tell which object is the target.
        return sorted(self._props)

    def sight(self, query: Query, names: Collection[str]) -> dict[str, Sighting]:
        return {name: Sighting.of(self._props[name], query.world[name]) for name in names}

    def corners(self, query: Query, cloth: str) -> list[Point]:
        return [tuple(query.world[key][:3].tolist()) for key in rig.corners_of(cloth)]
