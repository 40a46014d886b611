"""The robot in a MuJoCo model that names no roles, told from the furniture by its actuators."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import mujoco
import numpy as np

from robotrial_hosts.probe.parts import ARM, SELF


class RobotParts:
    """A model's rigid pieces, and which signal each pair of them counts towards.

    An arm is a tree of joints that holds an actuator, and its hand is all that lies beyond a
    fork in that tree. A tree on a free joint is a loose object, and everything else is furniture.
    """

    def __init__(self, model: Any, arms: set[int]) -> None:
        self._model, self._arms = model, arms
        # Pieces that are fixed to the world stay apart, so that a contact names the table.
        pieces = np.where(model.body_weldid > 0, model.body_weldid, np.arange(model.nbody))
        self._bodies, of_geom = np.unique(pieces[model.geom_bodyid], return_inverse=True)
        self.all = [*map(self._name, self._bodies), "flex"]
        self.of_geom = of_geom
        self.of_flex = np.full(getattr(model, "nflex", 0), len(self._bodies))
        self._hands = {body for arm in arms for body in _hand(model, arm)}
        self._roots = {body: _root(model, body) for body in self._bodies}
        self.counts = np.zeros((len(self.all),) * 2, np.uint8)
        for (i, one), (j, other) in combinations(enumerate(self._bodies), 2):
            self.counts[i, j] = self.counts[j, i] = self._counts(one, other)
        self._as_lists = self.counts.tolist(), of_geom.tolist()

        ours = np.flatnonzero((self.counts & SELF).max(axis=1)[of_geom])
        one, other = np.nonzero(model.geom_contype[ours, None] & model.geom_conaffinity[ours])
        self.can_touch_itself = bool(
            (self.counts[of_geom[ours[one]], of_geom[ours[other]]] & SELF).any()
        )

    @classmethod
    def of(cls, model: Any) -> RobotParts | None:
        """None unless its robots stand on a fixed base: a walker's footfalls are no collisions."""
        driven = set(_driven(model))
        arms = {_root(model, model.jnt_bodyid[joint]) for joint in driven}
        hinge = mujoco.mjtJoint.mjJNT_HINGE
        bases = [j for j in range(model.njnt) if model.jnt_bodyid[j] in arms]
        fixed = all(model.jnt_type[joint] == hinge or joint in driven for joint in bases)
        return cls(model, arms) if arms and fixed else None

    def any_counts(self, contact: Any) -> bool:
        """Whether a substep's contacts are worth reading. Mostly objects just lie on the table."""
        counts, part = self._as_lists
        pairs = zip(contact.geom1.tolist(), contact.geom2.tolist())
        return any(counts[part[one]][part[other]] for one, other in pairs)

    def named(self, pair: tuple[int, ...]) -> str:
        return " + ".join(self.all[part] for part in pair)

    def _counts(self, one: int, other: int) -> int:
        model = self._model
        if self._roots[one] not in self._arms:
            one, other = other, one
        root, others = self._roots[one], self._roots[other]
        if root not in self._arms:
            return 0
        if others in self._arms:
            joined = _parent(model, one) == other or _parent(model, other) == one
            return 0 if joined or {one, other} <= self._hands else SELF
        loose = others and model.jnt_type[model.body_jntadr[others]] == mujoco.mjtJoint.mjJNT_FREE
        # The first link sits in whatever the arm is mounted on.
        return 0 if loose or (one == root and not others) else ARM

    def _name(self, body: int) -> str:
        return str(self._model.body(body).name or f"body {body}")


def _driven(model: Any) -> list[int]:
    """The joints that an actuator moves, by itself or through a tendon."""
    joints: list[int] = []
    for kind, target in zip(model.actuator_trntype, model.actuator_trnid[:, 0]):
        if kind == mujoco.mjtTrn.mjTRN_JOINT:
            joints.append(target)
        elif kind == mujoco.mjtTrn.mjTRN_TENDON:
            wraps = np.arange(model.tendon_num[target]) + model.tendon_adr[target]
            joints += model.wrap_objid[wraps][
                model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)
            ].tolist()
    return joints


def _parent(model: Any, body: int) -> int:
    """The moving piece that a piece hangs from, or 0."""
    return int(model.body_weldid[model.body_parentid[body]])


def _root(model: Any, body: int) -> int:
    """The first moving piece on the way from the world to a body, or 0."""
    body = int(model.body_weldid[body])
    while _parent(model, body):
        body = _parent(model, body)
    return body


def _hand(model: Any, arm: int) -> list[int]:
    """The piece at which an arm forks into fingers, and all that hangs from it."""
    moving = [b for b in range(arm, model.nbody) if model.body_weldid[b] == b]
    links = [body for body in moving if _root(model, body) == arm]
    parents = [_parent(model, body) for body in links]
    hand = [body for body in links if parents.count(body) > 1]
    return [body for body in links if any(_below(model, body, palm) for palm in hand)]


def _below(model: Any, body: int, top: int) -> bool:
    while body > top:
        body = _parent(model, body)
    return body == top
