"""A cloth as a MuJoCo flex: point masses in a grid, joined by threads and springs."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import mujoco
import numpy as np

from robotrial.study.tasks.placement import Placement
from robotrial.study.tasks.predicates import ALIGNED_M
from robotrial.study.tasks.props import Prop
from robotrial_hosts.api import Floats

GRID = 9
"""Vertices along each side. It is odd, so that both diagonals can be creases."""
CORNERS = [0, GRID - 1, GRID * GRID - 1, GRID * (GRID - 1)]
"""In order round the cloth, so opposite ones are two apart."""
SPREAD = 0.75
"""The share of its full size below which a folded cloth counts as bunched."""

_FRICTION = 0.7
_SHEAR_N_M, _BENDING_N_M, _DAMPING_N_S_M = 10.0, 1.0, 0.006
_CORNER_N_M, _HEM = 4.0, ((2, 2), (3, 3), (0, 3), (3, 0))
_UNDRAWN = 5
"""A group of flexes that OpenGL leaves out."""
_FLAT_M = 0.03


def add_cloth(spec: Any, name: str, prop: Prop, placement: Placement, support_m: float) -> None:
    """Spread flat, `support_m` above the table. The flex has the object's name."""
    x_m, y_m, yaw = placement
    cos, sin = math.cos(yaw), math.sin(yaw)
    along, across = (np.linspace(-size / 2, size / 2, GRID) for size in prop.footprint.size_m)
    mass_kg, radius_m = prop.mass_kg / GRID**2, prop.height_m / 2
    names = [f"{name}/{index}" for index in range(GRID**2)]
    for vertex, (a, b) in zip(names, product(along, across), strict=True):
        body = spec.worldbody.add_body(
            name=vertex,
            pos=(x_m + cos * a - sin * b, y_m + sin * a + cos * b, support_m + radius_m),
            explicitinertial=True,
            ipos=(0, 0, 0),
            mass=mass_kg,
            inertia=(mass_kg * radius_m**2,) * 3,
        )
        for axis in np.eye(3):
            body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
    spec.add_flex(
        name=name,
        dim=2,
        radius=radius_m,
        vertbody=names,
        elem=[vertex for a, b, c, d in _cells() for vertex in (a, b, c, a, c, d)],
        rgba=prop.footprint.rgba,
        flatskin=True,
        edgedamping=_DAMPING_N_S_M,
        friction=(_FRICTION, 0.005, 0.0001),
        priority=1,
        solref=(0.005, 1),
        selfcollide=mujoco.mjtFlexSelf.mjFLEXSELF_NONE,
    )
    _weave(spec, name, names)


def _weave(spec: Any, name: str, vertices: list[str]) -> None:
    """Threads keep their length, while springs resist shear and bending, as in a woven cloth.

    Were all the triangles' edges fixed, it would lock like a sheet of hinged plates.
    """

    def add(part: str, pairs: list[tuple[int, int]], stiffness_n_m: float = 0.0) -> None:
        spec.add_flex(
            name=f"{name}/{part}",
            dim=1,
            vertbody=vertices,
            elem=[end for pair in pairs for end in pair],
            edgestiffness=stiffness_n_m,
            contype=0,
            conaffinity=0,
            group=_UNDRAWN,
        )

    add("threads", _along_threads(1))
    spec.add_equality(type=mujoco.mjtEq.mjEQ_FLEX, name1=f"{name}/threads", solref=(0.005, 1))
    add("shear", [(a, c) for a, _, c, _ in _cells()], _SHEAR_N_M)
    add("bending", _along_threads(2), _BENDING_N_M)
    add("corners", _across_corners(), _CORNER_N_M)


def _across_corners() -> list[tuple[int, int]]:
    """Stiff, as a hem makes them. On so coarse a grid, a limp corner would tuck in by 4 cm."""
    index = np.arange(GRID**2).reshape(GRID, GRID)
    turned = [np.rot90(index, turn).tolist() for turn in range(4)]
    return [(rows[0][0], rows[row][column]) for rows in turned for row, column in _HEM]


def _along_threads(apart: int) -> list[tuple[int, int]]:
    index = np.arange(GRID**2).reshape(GRID, GRID)
    threads = [*index.tolist(), *index.T.tolist()]
    return [pair for thread in threads for pair in zip(thread, thread[apart:], strict=False)]


def _cells() -> Iterator[tuple[int, int, int, int]]:
    """Each cell's vertices in turn. Cuts run from the first to the third, and alternate."""
    for row, column in product(range(GRID - 1), repeat=2):
        a, b = row * GRID + column, (row + 1) * GRID + column
        c, d = b + 1, a + 1
        yield (b, c, d, a) if (row + column) % 2 else (a, b, c, d)


def vertex_bodies(model: Any, name: str) -> slice:
    first = model.body(f"{name}/0").id
    return slice(first, first + GRID**2)


def is_folded(vertices_m: Floats, prop: Prop) -> bool:
    """Whether two opposite corners meet, and both halves lie flat and spread as triangles."""
    if np.ptp(vertices_m[:, 2]) > _FLAT_M:
        return False
    half_m2 = math.prod(prop.footprint.size_m) / 2
    for turn in (0, 1):
        tip, start, other_tip, end = np.roll(vertices_m[CORNERS, :2], turn, axis=0)
        areas_m2 = [
            abs(np.linalg.det([end - start, each - start])) / 2 for each in (tip, other_tip)
        ]
        if math.dist(tip, other_tip) <= ALIGNED_M and min(areas_m2) >= SPREAD * half_m2:
            return True
    return False
