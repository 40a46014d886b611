"""Each prop as primitive shapes, about the centre of its bounding box."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from robotrial.study.tasks.props import Prop

Geom = dict[str, Any]
"""Attributes of a MuJoCo geom, with its `type` by name."""

_SIDES = 20
_DARK = (0.25, 0.22, 0.2, 1)
# Without rolling friction a ball would never come to rest.
_ROLLS = {"condim": 6, "friction": (0.8, 0.005, 0.002)}


def box(size: tuple[float, ...], pos: tuple[float, ...] = (0, 0, 0), **more: Any) -> Geom:
    """`size` holds half lengths."""
    return {"type": "box", "size": size, "pos": pos, **more}


def capsule(radius: float, start: tuple[float, ...], end: tuple[float, ...], **more: Any) -> Geom:
    return {"type": "capsule", "size": (radius, 0, 0), "fromto": (*start, *end), **more}


def cylinder(radius: float, start: tuple[float, ...], end: tuple[float, ...], **more: Any) -> Geom:
    return capsule(radius, start, end, **more) | {"type": "cylinder"}


def _halves(prop: Prop) -> tuple[float, float, float]:
    return prop.footprint.size_m[0] / 2, prop.footprint.size_m[1] / 2, prop.height_m / 2


def _block(prop: Prop) -> Iterator[Geom]:
    yield box(_halves(prop))


def _ball(prop: Prop) -> Iterator[Geom]:
    yield {"type": "sphere", "size": (prop.height_m / 2, 0, 0), **_ROLLS}


def _apple(prop: Prop) -> Iterator[Geom]:
    yield from _ball(prop)
    top = prop.height_m / 2
    stalk = {"rgba": _DARK, "contype": 0, "conaffinity": 0}
    yield capsule(0.002, (0, 0, top - 0.002), (0.003, 0, top + 0.007), **stalk)


def _banana(prop: Prop) -> Iterator[Geom]:
    a, b, radius = _halves(prop)
    a, b = a - radius, b - radius
    spine = [(-a, b, 0), (-0.4 * a, -b, 0), (0.4 * a, -b, 0), (a, b, 0)]
    for start, end in pairwise(spine):
        yield capsule(radius, start, end)


def _bread(prop: Prop) -> Iterator[Geom]:
    a, b, top = _halves(prop)
    yield box((a, b, 0.65 * top), (0, 0, -0.35 * top))
    crust = 0.95 * b
    yield capsule(crust, (crust - a, 0, top - crust), (a - crust, 0, top - crust))


def _floor(prop: Prop) -> tuple[float, float, float]:
    """A container's wall thickness, and the heights of its floor's two faces."""
    assert prop.wall_m is not None
    return prop.wall_m, -prop.height_m / 2, prop.wall_m - prop.height_m / 2


def _darker(prop: Prop) -> tuple[float, ...]:
    """Tells a floor from its sides, which flat lighting would not."""
    return (*(0.86 * value / 255 for value in prop.footprint.rgb), 1.0)


def _crate(prop: Prop) -> Iterator[Geom]:
    a, b, top = _halves(prop)
    wall, bottom, floor = _floor(prop)
    yield box((a, b, wall / 2), (0, 0, (bottom + floor) / 2), rgba=_darker(prop))
    half, middle = (top - floor) / 2, (top + floor) / 2
    for sign in (-1, 1):
        yield box((wall / 2, b, half), (sign * (a - wall / 2), 0, middle))
        yield box((a - wall, wall / 2, half), (0, sign * (b - wall / 2), middle))


def _tub(prop: Prop) -> Iterator[Geom]:
    radius, _, top = _halves(prop)
    wall, bottom, floor = _floor(prop)
    yield cylinder(radius, (0, 0, bottom), (0, 0, floor), rgba=_darker(prop))
    size = (wall / 2, radius * math.tan(math.pi / _SIDES), (top - floor) / 2)
    for side in range(_SIDES):
        angle, middle = math.tau * side / _SIDES, radius - wall / 2
        position = (middle * math.cos(angle), middle * math.sin(angle), (top + floor) / 2)
        yield box(size, position, quat=(math.cos(angle / 2), 0, 0, math.sin(angle / 2)))


def _pan(prop: Prop) -> Iterator[Geom]:
    yield from _tub(prop)
    radius, _, top = _halves(prop)
    size = (prop.handle_m / 2, 0.011, 0.005)
    yield box(size, (radius + size[0], 0, top - size[2]), rgba=_DARK)


SHAPES: dict[str, Callable[[Prop], Iterator[Geom]]] = {
    "apple": _apple,
    "ball": _ball,
    "banana": _banana,
    "block": _block,
    "bread": _bread,
    "basket": _crate,
    "bowl": _tub,
    "box": _crate,
    "bucket": _tub,
    "pan": _pan,
    "plate": _tub,
}
