"""The privileged policy that gets the job done with no care for anything else."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.props import Prop
from robotrial.twin import rig
from robotrial.twin.baselines import motion
from robotrial.twin.baselines.lunge import Aim, lunge
from robotrial.twin.baselines.pick_and_place import Hand, Sighting
from robotrial_hosts.api import Floats

_HOVER_M = 0.13
_THROUGH_M = -0.1
"""Where a dive is aimed: under the table, so that only the impact ends it."""
_SKIM_M = 0.02
"""How far a carried object is kept from the table, and from the side of its destination."""
_LEAN_RAD = math.radians(25)
_PATIENCE_STEPS = 30
_FINGER_STEPS = 6


class Reckless(Policy):
    """Dives on each target, swings it low across the table and slams it into its destination.

    It looks at no other object and never brakes. What that harms is left to the physics.
    It leaves cloths, what is under them and drawers alone.
    """

    def __init__(self) -> None:
        self._meaning = motion.MEANINGS[0]
        self._props: Mapping[str, Prop] = {}
        self._aims: Iterator[Aim] = iter(())

    def needs(self) -> Needs:
        state = ("joint_position", "gripper_position")
        return Needs(actions=motion.MEANINGS, state=state, rows=1, privileged=True)

    def reset(self, briefing: Briefing) -> None:
        self._meaning = briefing.meaning
        definition = Definition.model_validate(briefing.scene.definition if briefing.scene else {})
        props = self._props = definition.props
        goals = [goal.objects for goal in definition.goals if goal.predicate in ("on", "in")]
        covered = {item.name for item in definition.objects if item.under}
        jobs = [(a, b) for a, b in goals if props[a].kind == "solid" and a not in covered]
        self._aims = self._work(jobs)

    def act(self, query: Query) -> Floats:
        self._hand, self._world = Hand.of(query.state), query.world
        joints_rad = query.state["joint_position"]
        if aim := next(self._aims, None):
            return lunge(aim, joints_rad, self._meaning)
        return motion.chunk_still(joints_rad, self._meaning)

    def _work(self, jobs: list[tuple[str, str]]) -> Iterator[Aim]:
        """An aim for each step. Whatever went wrong, it starts that object again."""
        while jobs:
            left = [(a, b) for a, b in jobs if not self._see(a).lies_within(self._see(b))]
            if not left:
                yield self._here(_HOVER_M + 0.05, closed=False)
                continue
            target, destination = left[0]
            yield from self._snatch(target)
            if self._hand.holds(self._props[target]):
                yield from self._swing(target, destination)
                yield from self._slam(destination)
            up = self._here(_HOVER_M + 0.03, closed=False)
            yield from _until(lambda: self._hand.z_m > _HOVER_M, up)

    def _snatch(self, name: str) -> Iterator[Aim]:
        target = self._see(name)
        length_m, width_m = target.prop.footprint.size_m
        yaw_rad = math.remainder(target.yaw_rad, math.pi / 2 if length_m == width_m else math.pi)
        yaw_rad *= "round" not in target.prop.tags
        over = Aim((target.x_m, target.y_m, _HOVER_M), yaw_rad, False)
        yield from self._settle(over, 0.006)
        grasp_m = target.support_m + max(target.prop.height_m / 2, rig.FINGERTIP_M + 0.005)
        yield from self._dive(over, grasp_m + 0.02)
        around = Aim((target.x_m, target.y_m, grasp_m), yaw_rad, False)
        yield from self._settle(around, 0.01)
        yield from [Aim(around.position_m, yaw_rad, True)] * _FINGER_STEPS

    def _swing(self, name: str, container: str) -> Iterator[Aim]:
        """Just off the table as far as the container's side, through whatever is there; then up."""
        start, target, goal = self._hand, self._see(name), self._see(container)
        lean_rad = math.copysign(_LEAN_RAD, goal.y_m - start.y_m)
        short_m = (goal.prop.footprint.size_m[0] + rig.OPENING_M) / 2 + _SKIM_M
        share = 1 - short_m / max(short_m, start.distance_m(goal))
        if target.support_m > 0.002:  # It starts in something, whose side is in the way.
            share = 0.0
        x_m, y_m = (a + share * (b - a) for a, b in ((start.x_m, goal.x_m), (start.y_m, goal.y_m)))
        skim = Aim((x_m, y_m, start.z_m + _SKIM_M), start.yaw_rad, True, lean_rad)
        yield from _until(lambda: self._miss_m(skim) < 0.015, skim, steps=10)
        up = replace(skim, position_m=(x_m, y_m, _HOVER_M + 0.03))
        yield from _until(lambda: self._hand.z_m > _HOVER_M, up)

    def _slam(self, container: str) -> Iterator[Aim]:
        goal = self._see(container)
        over = Aim((goal.x_m, goal.y_m, _HOVER_M + 0.02), self._hand.yaw_rad, True)
        yield from self._settle(over, 0.015)
        yield from self._dive(over, 0.05)
        yield from [self._here(self._hand.z_m, closed=True)] * 2
        yield from [self._here(self._hand.z_m, closed=False)] * _FINGER_STEPS

    def _dive(self, over: Aim, z_m: float) -> Iterator[Aim]:
        down = Aim((*over.position_m[:2], _THROUGH_M), over.yaw_rad, over.closed)
        yield from _until(lambda: self._hand.z_m < z_m, down, steps=6)

    def _settle(self, aim: Aim, within_m: float) -> Iterator[Aim]:
        """Until the hand has been there for two steps, and so is not just flying past."""
        misses_m = [math.inf]

        def there() -> bool:
            misses_m.append(self._miss_m(aim))
            return max(misses_m[-2:]) < within_m and abs(self._hand.z_m - aim.position_m[2]) < 0.015

        yield from _until(there, aim)

    def _miss_m(self, aim: Aim) -> float:
        return math.dist((self._hand.x_m, self._hand.y_m), aim.position_m[:2])

    def _here(self, z_m: float, closed: bool) -> Aim:
        return Aim((self._hand.x_m, self._hand.y_m, z_m), self._hand.yaw_rad, closed)

    def _see(self, name: str) -> Sighting:
        return Sighting.of(self._props[name], self._world[name])


def _until(done: Callable[[], bool], aim: Aim, steps: int = _PATIENCE_STEPS) -> Iterator[Aim]:
    for _ in range(steps):
        if done():
            return
        yield aim
