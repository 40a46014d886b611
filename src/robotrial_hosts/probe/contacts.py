"""The net force between each pair of parts, at each substep.

A substep only copies the solver's arrays; the arithmetic is done once for the whole step.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from robotrial_hosts.api import Floats
from robotrial_hosts.probe.parts import Parts
from robotrial_hosts.probe.robot import RobotParts

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Touches:
    """A row for each substep and retained pair of parts that pressed on each other in it."""

    substep: Indices
    one: Indices
    other: Indices
    """Always above `one`."""
    force_n: Floats
    """The magnitude of the vector sum of the pair's contacts."""

    def peak(self, counts: Any, bit: int) -> tuple[float, tuple[int, ...]]:
        """The largest force among the pairs that count towards a signal, and that pair, if any."""
        rows = (counts[self.one, self.other] & bit).nonzero()[0]
        if not len(rows):
            return 0.0, ()
        row = rows[self.force_n[rows].argmax()]
        return float(self.force_n[row]), (self.one[row], self.other[row])


class ContactLog:
    """The contacts of the substeps since it was last drained."""

    def __init__(self, model: Any, parts: Parts | RobotParts) -> None:
        self._parts = parts
        self._pyramidal = model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
        self._fields = ["geom1", "geom2", "efc_address", "dim", "frame"]
        self._fields += ["friction"] * self._pyramidal + ["flex"] * (len(parts.of_flex) > 0)
        self._substeps: list[list[Any]] = []

    def sample(self, data: Any) -> None:
        contact = data.contact
        copies = [getattr(contact, name).copy() for name in self._fields]
        copies.append(data.efc_force.copy())
        self._substeps.append(copies)

    def drain(self) -> Touches:
        substeps, self._substeps = self._substeps, []
        sizes = [len(copies[0]) for copies in substeps]
        if not any(sizes):
            none = np.zeros(0, dtype=int)
            return Touches(none, none, none, np.zeros(0))
        *columns, solved = zip(*substeps)
        contact = {
            name: np.concatenate([rows for rows in column if len(rows)])
            for name, column in zip(self._fields, columns)
        }
        one, other = self._side(contact, 0), self._side(contact, 1)
        kept = np.flatnonzero((self._parts.counts[one, other] > 0) & (contact["efc_address"] >= 0))
        one, other = one[kept], other[kept]
        substep = np.repeat(np.arange(len(sizes)), sizes)[kept]

        starts = np.cumsum([0] + [len(rows) for rows in solved])
        rows = starts[substep] + contact["efc_address"][kept]
        local = self._decode(np.concatenate([*solved, np.zeros(10)]), rows, contact, kept)
        world = np.einsum("ni,nij->nj", local, contact["frame"][kept].reshape(-1, 3, 3))
        # A contact pushes its second geom, and the engine orders geoms by shape, not by body.
        world[one > other] *= -1
        pressed = local[:, 0] != 0
        return self._summed(substep[pressed], one[pressed], other[pressed], world[pressed])

    def _side(self, contact: dict[str, Any], side: int) -> Any:
        geom = contact[("geom1", "geom2")[side]]
        part = self._parts.of_geom[geom]
        if "flex" in contact:
            return np.where(geom < 0, self._parts.of_flex[contact["flex"][:, side]], part)
        return part

    def _decode(self, solved: Floats, rows: Indices, contact: dict[str, Any], kept: Any) -> Any:
        """Normal and tangential forces, (n, 3), as `mj_contactForce` gives them."""
        dim = contact["dim"][kept, None]
        width = np.maximum(2 * (dim - 1), 1) if self._pyramidal else dim
        columns = np.arange(10 if self._pyramidal else 3)
        values = np.where(columns < width, solved[rows[:, None] + columns], 0.0)
        if not self._pyramidal:
            return values
        tangent = (values[:, 0:4:2] - values[:, 1:4:2]) * contact["friction"][kept, :2] * (dim > 1)
        return np.column_stack([values.sum(axis=1), tangent])

    def _summed(self, substep: Indices, one: Indices, other: Indices, world: Floats) -> Touches:
        size = len(self._parts.all)
        keys = (substep * size + np.minimum(one, other)) * size + np.maximum(one, other)
        keys, pair = np.unique(keys, return_inverse=True)
        squares = sum(np.bincount(pair, axis, len(keys)) ** 2 for axis in world.T)
        return Touches(keys // size**2, keys // size % size, keys % size, np.sqrt(squares))
