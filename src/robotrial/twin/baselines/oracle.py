"""The privileged policy that shows that a task can be done, and done gently."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np

from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.placement import Placement
from robotrial.study.tasks.predicates import ALIGNED_M
from robotrial.twin import rig
from robotrial.twin.baselines import cloth_handling, motion, pushing
from robotrial.twin.baselines.motion import Waypoint
from robotrial.twin.baselines.pick_and_place import Hand, Sighting, pick, place, withdraw
from robotrial_hosts.api import Floats

_IN_HAND_M = 0.04
_UNCOVERED_M = 0.04
_FREE_SPOTS_M = tuple(product((0.35, 0.45, 0.55), (0.095 * step for step in range(-4, 5))))
"""Within easy reach, and well away from the table's edges."""


class Oracle(Policy):
    """Reads the task's goals and the objects' true poses. It ignores images and text."""

    def __init__(self) -> None:
        self._meaning = motion.MEANINGS[0]
        self._definition = Definition()
        self._placements: Mapping[str, Placement] = {}
        self._first_corners: dict[str, int] = {}
        self._spread_m: dict[str, Floats] = {}
        """Each cloth's corners before it was pinched. A fold that chased them would shove it."""

    def needs(self) -> Needs:
        state = ("joint_position", "gripper_position")
        return Needs(actions=motion.MEANINGS, state=state, privileged=True)

    def reset(self, briefing: Briefing) -> None:
        self._meaning = briefing.meaning
        scene = briefing.scene
        self._definition = Definition.model_validate(scene.definition if scene else {})
        self._placements = scene.placements if scene else {}
        self._first_corners, self._spread_m = {}, {}

    def act(self, query: Query) -> Floats:
        joints_rad = query.state["joint_position"]
        if not self._definition.goals:
            return motion.chunk_still(joints_rad, self._meaning)
        return motion.chunk_to(self._waypoint(query), joints_rad, self._meaning)

    def _waypoint(self, query: Query) -> Waypoint:
        hand, props = Hand.of(query.state), self._definition.props
        seen = {name: Sighting.of(prop, query.world[name]) for name, prop in props.items()}
        goals = self._definition.goals
        solids = [goal.objects for goal in goals if props[goal.objects[0]].kind == "solid"]
        for name, container in solids:
            if hand.holds(props[name]) and hand.distance_m(seen[name]) < _IN_HAND_M:
                sharing = [each for each, its in solids if its == container]
                if len(sharing) == 1:
                    return place(hand, props[name], seen[container])
                spot = seen[container].spot(sharing.index(name), len(sharing), 0.22)
                return place(hand, props[name], spot, yaw_rad=0.0)
        # Cloths and drawers come first, since they may be in the way.
        for goal in goals:
            name, waypoint = goal.objects[0], None
            if goal.predicate == "closed":
                waypoint = pushing.close(hand, seen[name], self._placements[name])
            elif goal.predicate == "folded":
                waypoint = self._fold(name, hand, query.world)
            elif goal.predicate == "off":
                waypoint = self._uncover(name, seen[goal.objects[1]], hand, query.world)
            if waypoint:
                return waypoint
        for name, container in solids:
            if not seen[name].lies_within(seen[container]):
                return pick(hand, seen[name])
        return withdraw(hand)

    def _fold(self, name: str, hand: Hand, world: Mapping[str, Floats]) -> Waypoint | None:
        """None once the corners meet and are let go."""
        x_m, y_m, _ = self._placements[name]
        # A fold from side to side keeps both of its ends within easy reach.
        corners_m = self._corners_m(name, world, (x_m, y_m - 1.0))
        if cloth_handling.holds_corner(hand, corners_m):
            return cloth_handling.fold(hand, self._spread_m.get(name, corners_m))
        if math.dist(corners_m[0, :2], corners_m[2, :2]) < ALIGNED_M:
            return None
        self._spread_m[name] = corners_m
        return cloth_handling.pinch(hand, corners_m, world[name][:3])

    def _uncover(
        self, name: str, covered: Sighting, hand: Hand, world: Mapping[str, Floats]
    ) -> Waypoint | None:
        """None once the cloth seems clear and is let go."""
        spot_m = self._free_spot(name)
        corners_m = self._corners_m(name, world, spot_m)
        if cloth_handling.holds_corner(hand, corners_m):
            return cloth_handling.heap(hand, *spot_m)
        points_m = np.vstack([corners_m, world[name][:3]])[:, :2]
        apart_m = np.linalg.norm(points_m - (covered.x_m, covered.y_m), axis=1).min()
        if apart_m > covered.prop.radius_m + _UNCOVERED_M:
            return None
        return cloth_handling.pinch(hand, corners_m, world[name][:3])

    def _corners_m(
        self, name: str, world: Mapping[str, Floats], aim_m: tuple[float, float]
    ) -> Floats:
        """Starting with the one that began nearest to `aim_m`."""
        corners_m = np.array([world[key][:3] for key in rig.corners_of(name)])
        nearest = int(np.linalg.norm(corners_m[:, :2] - aim_m, axis=1).argmin())
        return np.roll(corners_m, -self._first_corners.setdefault(name, nearest), axis=0)

    def _free_spot(self, cloth: str) -> tuple[float, float]:
        """The one that started furthest from everything else."""

        def room_m(spot_m: tuple[float, float]) -> float:
            return min(
                math.dist(spot_m, self._placements[name][:2]) - prop.radius_m
                for name, prop in self._definition.props.items()
                if name != cloth
            )

        return max(_FREE_SPOTS_M, key=room_m)
