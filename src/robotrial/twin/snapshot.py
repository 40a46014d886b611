"""What can be said of a scene at one instant: who touches whom, and what lies where."""

import math
from collections import defaultdict
from collections.abc import Mapping

import mujoco
import numpy as np

from robotrial.study.tasks.props import Prop
from robotrial.twin import cloth, rig
from robotrial.twin.model import TABLE
from robotrial.twin.simulation import Simulation
from robotrial_hosts.api import Floats

REACH_M = 0.03
"""From the point between the pads to the circle round an object."""
CORNER_M = 0.06
"""How near to a cloth's corner counts as at it."""
REST_M_S, REST_RAD_S = 0.01, 0.5
_UPRIGHT_COS = 0.9
_SLACK_M = 0.008
"""How much nearer to a side than half its width an object's centre may be, and still be inside."""
_PINCHED = 0.75
"""How far shut the gripper must be to hold a cloth, rather than stand on it."""
_CLEAR_M = 0.02
"""Half the way between a cloth's vertices."""


class Snapshot:
    def __init__(self, simulation: Simulation, props: Mapping[str, Prop]) -> None:
        self._simulation, self._model, self._data = simulation, simulation.model, simulation.data
        self._bodies, self._props = simulation.bodies, props
        self.squeezing = simulation.squeezing
        self._pinching = simulation.closing and simulation.gripper > _PINCHED
        hand = self._data.body(self._bodies.hand)
        self.pinch_m: Floats = hand.xpos + rig.PINCH_M * hand.xmat[2::3]
        self._touching: dict[str, set[str]] = defaultdict(set)
        contact = self._data.contact
        owners = np.where(contact.geom < 0, ~contact.flex, self._model.geom_bodyid[contact.geom])
        for pair in set(map(tuple, owners.tolist())):
            a, b = map(self._name, pair)
            self._touching[a].add(b)
            self._touching[b].add(a)

    def _name(self, owner: int) -> str:
        """Of a body, or of a flex if its number is inverted."""
        kind = mujoco.mjtObj.mjOBJ_FLEX if owner < 0 else mujoco.mjtObj.mjOBJ_BODY
        return str(mujoco.mj_id2name(self._model, kind, max(owner, ~owner)))

    def points_m(self, name: str) -> Floats:
        """(n, 3): a cloth's vertices, or any other object's centre."""
        return self._simulation.points_m(name)

    def position_m(self, name: str) -> Floats:
        return np.asarray(self.points_m(name).mean(axis=0))

    def nearest(self, name: str) -> int:
        """Which of its points the gripper is at."""
        return int(np.linalg.norm(self.points_m(name) - self.pinch_m, axis=1).argmin())

    def near(self, name: str) -> bool:
        prop = self._props[name]
        if prop.kind == "drawer":
            return not self.let_go(name) or self._from_front_m(name) < REACH_M
        distance_m = math.dist(self.points_m(name)[self.nearest(name)], self.pinch_m)
        return distance_m < REACH_M + (_CLEAR_M if prop.kind == "cloth" else prop.radius_m)

    def held(self, name: str) -> bool:
        shut = self._pinching if self._props[name].kind == "cloth" else self.squeezing
        return shut and self._touching[name].issuperset(self._bodies.fingers)

    def let_go(self, name: str) -> bool:
        return self._touching[name].isdisjoint(self._bodies.robot)

    def at_rest(self, name: str) -> bool:
        freedoms = self._simulation.body_ids[name]
        first, count = self._model.body_dofadr[freedoms][0], self._model.body_dofnum[freedoms].sum()
        speeds = self._data.qvel[first : first + count]
        if self._props[name].kind == "drawer":
            return bool(abs(speeds[0]) < REST_M_S)
        lengths = np.linalg.norm(speeds.reshape(-1, 3), axis=1)
        if self._props[name].kind == "cloth":
            return bool(lengths.mean() < REST_M_S)
        return bool(lengths[0] < REST_M_S and lengths[1] < REST_RAD_S)

    def upright(self, name: str) -> bool:
        return bool(self._data.body(name).xmat[8] > _UPRIGHT_COS)

    def over(self, name: str, container: str) -> bool:
        """Above an upright container's floor, and within its sides rather than on its rim."""
        x_m, y_m, z_m = self._seen_from(container, self.position_m(name))
        prop, holder = self._props[name], self._props[container]
        margin_m = min(*prop.footprint.size_m, prop.height_m) / 2 - _SLACK_M
        above = z_m > -holder.height_m / 2
        return bool(self.upright(container) and above and holder.encloses(x_m, y_m, margin_m))

    def lies_on(self, name: str, container: str) -> bool:
        """Let go over the container, and borne by it or by its other contents alone."""
        supports = self._touching[name]
        borne = container in supports or any(
            other in self._props and self.over(other, container) for other in supports
        )
        off_table = supports.isdisjoint(self._bodies.furniture)
        return self.over(name, container) and self.let_go(name) and borne and off_table

    def lies_in(self, name: str, container: str) -> bool:
        """As `lies_on`, and with its underside below the rim, not lying across it."""
        prop, holder = self._props[name], self._props[container]
        underside_m = self._seen_from(container, self.position_m(name))[2] - prop.height_m / 2
        depth_m = holder.height_m - (holder.wall_m or 0.0)
        below_rim = bool(underside_m < holder.height_m / 2 - depth_m / 4)
        return self.lies_on(name, container) and below_rim

    def clear_of(self, name: str, covered: str) -> bool:
        """Whether no part of a cloth touches an object, or lies or hangs over it."""
        prop, centre_m = self._props[covered], self.position_m(covered)
        vertices_m = self.points_m(name)
        vertices_m = vertices_m[vertices_m[:, 2] > centre_m[2] - prop.height_m]
        vertices_m[:, 2] = centre_m[2]
        reach_m = np.array([*prop.footprint.size_m, prop.height_m]) / 2 + _CLEAR_M
        above = (np.abs(self._seen_from(covered, vertices_m)) < reach_m).all(axis=1)
        return covered not in self._touching[name] and not above.any()

    def laid_down(self, name: str) -> bool:
        return self.let_go(name) and TABLE in self._touching[name]

    def folded(self, name: str) -> bool:
        return self.laid_down(name) and cloth.is_folded(self.points_m(name), self._props[name])

    def at_corner(self, name: str) -> bool:
        return bool(self._to_corners_m(name).min() < CORNER_M)

    def holds_corner_over_opposite(self, name: str) -> bool:
        """With the crease spread: a cloth that merely hangs has one corner over the other too."""
        corners_m = self.points_m(name)[cloth.CORNERS]
        across_m = corners_m - np.roll(corners_m, 2, axis=0)
        apart_m = np.linalg.norm(across_m[:, :2], axis=1)
        over = (apart_m < CORNER_M) & (np.abs(across_m[:, 2]) < 2 * CORNER_M)
        spread = np.roll(apart_m, 1) > cloth.SPREAD * 2 * self._props[name].radius_m
        at_hand = self._to_corners_m(name) < CORNER_M
        return self.held(name) and bool((at_hand & over & spread).any())

    def opening_m(self, name: str) -> float:
        """How far a drawer is open."""
        return float(self._data.joint(name).qpos[0])

    def _to_corners_m(self, name: str) -> Floats:
        return np.asarray(np.linalg.norm(self.points_m(name)[cloth.CORNERS] - self.pinch_m, axis=1))

    def _from_front_m(self, name: str) -> float:
        prop = self._props[name]
        length_m, width_m = prop.footprint.size_m
        offset_m = np.abs(self._seen_from(name, self.pinch_m) + np.array([length_m / 2, 0, 0]))
        return math.hypot(*np.maximum(offset_m - (0, width_m / 2, prop.height_m / 2), 0))

    def _seen_from(self, frame: str, points_m: Floats) -> Floats:
        body = self._data.body(frame)
        return np.asarray((points_m - body.xpos) @ body.xmat.reshape(3, 3))
