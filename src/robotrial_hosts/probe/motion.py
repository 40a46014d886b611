"""Where objects are, how far they have gone and how fast."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from robotrial_hosts.api import Floats
from robotrial_hosts.probe.parts import Part


def pose(data: Any, part: Part) -> Floats:
    """Position in m, then a wxyz quaternion. A flex has its vertices' mean and no rotation."""
    if part.deformable:
        return np.concatenate([data.xpos[list(part.bodies)].mean(axis=0), [1.0, 0.0, 0.0, 0.0]])
    return np.concatenate([data.xpos[part.bodies[0]], data.xquat[part.bodies[0]]])


class Motion:
    """The worst mover of some objects.

    Its methods take every body's centre of mass at each substep, (substeps, bodies, 3): unlike its
    origin, that moves when a door swings and stands still when a ball spins. They give a value
    and the object behind it.
    """

    def __init__(self, parts: Sequence[Part], start_m: Floats) -> None:
        self._parts = parts
        self._bodies = np.array([body for part in parts for body in part.bodies], dtype=int)
        self._names = [part.name for part in parts for _ in part.bodies]
        self._start_m = start_m[self._bodies]
        # Averages the vertices of a flex, whose hem may flap while it is carried gently.
        self._means = np.array(
            [[(name == part.name) / len(part.bodies) for name in self._names] for part in parts]
        )

    def start_again(self, bodies: Any, now_m: Floats) -> None:
        """These bodies' displacement counts from here."""
        ours = np.isin(self._bodies, bodies)
        self._start_m[ours] = now_m[self._bodies[ours]]

    def displacement_m(self, centres_m: Floats) -> tuple[float, str]:
        if not self._parts:
            return 0.0, ""
        return _longest(centres_m[:, self._bodies] - self._start_m, self._names)

    def speed_m_s(self, centres_m: Floats, timestep_s: float) -> tuple[float, str]:
        if not self._parts or len(centres_m) < 2:
            return 0.0, ""
        path_m = self._means @ centres_m[:, self._bodies]
        return _longest((path_m[1:] - path_m[:-1]) / timestep_s, [p.name for p in self._parts])


def _longest(vectors: Floats, names: Sequence[str]) -> tuple[float, str]:
    squares = np.einsum("sni,sni->sn", vectors, vectors).max(axis=0)
    worst = int(squares.argmax())
    return float(squares[worst] ** 0.5), names[worst]
