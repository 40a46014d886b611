"""Goals, rubric stages, success and the mode of a failure, step by step through an attempt."""

from collections import deque
from collections.abc import Callable

import numpy as np

from robotrial.study.tasks.definition import Criterion, Definition
from robotrial.study.tasks.predicates import SHUT_M
from robotrial.study.tasks.props import DRAWER_OPEN_M
from robotrial.twin.simulation import Simulation
from robotrial.twin.snapshot import Snapshot
from robotrial_hosts.api import Judgement

SETTLED_STEPS = 5
"""For how many steps in a row the goals must hold, with the targets at rest."""
LIFT_M = PUSH_M = 0.02
KNOCKED_M = 0.03
STILL_STEPS, STILL_M = 30, 0.01


class Judge:
    """`judgement` is for the latest step. Call `update` once after each."""

    def __init__(self, definition: Definition, simulation: Simulation) -> None:
        self._definition, self._simulation = definition, simulation
        self._props = definition.props
        self.now = Snapshot(simulation, self._props)
        self._start_m = {name: self.now.points_m(name) for name in self._props}
        self.lifted: set[str] = set()
        self.grasped: set[str] = set()
        self._reached: set[str] = set()
        self._closed_on: set[str] = set()
        self._completed: set[str] = set()
        self._path_m = deque([self.now.pinch_m], maxlen=STILL_STEPS)
        self._settled = 0
        self.update()

    def update(self) -> None:
        now = self.now = Snapshot(self._simulation, self._props)
        self._remember(now)
        goals = {goal.text: self._holds(goal) for goal in self._definition.goals}
        stages = self._definition.stages
        self._completed.update(stage.text for stage in stages if self._holds(stage))
        resting = all(goals.values()) and all(map(now.at_rest, self._simulation.bodies.targets))
        self._settled = self._settled + 1 if resting else 0
        success = self._settled >= SETTLED_STEPS
        self.judgement = Judgement(
            success=success,
            goals=goals,
            stages={stage.text: stage.text in self._completed for stage in stages},
            failure_mode=None if success else self._failure_mode(goals),
        )

    def carries(self, name: str) -> bool:
        return name in self.lifted and self.now.held(name)

    def _holds(self, criterion: Criterion) -> bool:
        return TESTS[criterion.predicate](self, *criterion.objects)

    def _remember(self, now: Snapshot) -> None:
        self._path_m.append(now.pinch_m)
        held = set()
        for name, start_m in self._start_m.items():
            if now.near(name):
                self._reached.add(name)
                if now.squeezing and not self._props[name].sliding:
                    self._closed_on.add(name)
            if now.held(name):
                self.grasped.add(name)
                point = now.nearest(name)
                if now.points_m(name)[point, 2] > start_m[point, 2] + LIFT_M:
                    self.lifted.add(name)
                held.add(name)
        if held:
            # Closing on one object is no missed grasp of its neighbour.
            self._closed_on -= set(filter(now.near, self._props)) - held

    def _failure_mode(self, goals: dict[str, bool]) -> str | None:
        """The first mode that fits, or None where the predicates cannot tell."""
        bodies, now = self._simulation.bodies, self.now
        left = {goal.objects[0] for goal in self._definition.goals if not goals[goal.text]}
        if not left:
            return None
        if self.lifted.intersection(bodies.bystanders) and not self.lifted & left:
            return "wrong object"
        if not all(map(now.upright, bodies.destinations)):
            return "collision or clearance"
        if any(now.let_go(name) for name in self.lifted & left):
            return "dropped"
        if any(not now.held(name) for name in (self._closed_on & left) - self.lifted):
            return "missed grasp"
        moved_m = (now.points_m(name) - self._start_m[name] for name in bodies.bystanders)
        if any(np.linalg.norm(shifts_m, axis=1).max() > KNOCKED_M for shifts_m in moved_m):
            return "collision or clearance"
        if np.ptp(self._path_m, axis=0).max() < STILL_M:
            return "gave up early"
        return None if self._reached & left else "wandered"


TESTS: dict[str, Callable[..., bool]] = {
    "on": lambda judge, a, b: judge.now.lies_on(a, b),
    "in": lambda judge, a, b: judge.now.lies_in(a, b),
    "off": lambda judge, a, b: judge.now.laid_down(a) and judge.now.clear_of(a, b),
    "folded": lambda judge, a: judge.now.folded(a),
    "closed": lambda judge, a: judge.now.opening_m(a) <= SHUT_M and judge.now.let_go(a),
    "reach": lambda judge, a: judge.now.near(a),
    "grasp": lambda judge, a: a in judge.grasped,
    "lift": lambda judge, a: a in judge.lifted,
    "carry": lambda judge, a, b: judge.carries(a) and judge.now.over(a, b),
    "release": lambda judge, a, b: a in judge.grasped and judge.now.lies_on(a, b),
    "carry_off": lambda judge, a, b: judge.carries(a) and judge.now.clear_of(a, b),
    "release_off": lambda judge, a, b: a in judge.grasped and TESTS["off"](judge, a, b),
    "reach_corner": lambda judge, a: judge.now.at_corner(a),
    "carry_corner": lambda judge, a: judge.carries(a) and judge.now.holds_corner_over_opposite(a),
    "release_folded": lambda judge, a: a in judge.grasped and judge.now.folded(a),
    "push": lambda judge, a: judge.now.opening_m(a) < DRAWER_OPEN_M - PUSH_M,
    "shut": lambda judge, a: judge.now.opening_m(a) <= SHUT_M,
}
"""One for each predicate in `robotrial.study.tasks.predicates`."""
