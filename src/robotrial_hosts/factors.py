"""What a host can change about a scene, one thing at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from random import Random
from typing import Any, Mapping

from robotrial_hosts.errors import InputError


@dataclass(frozen=True)
class Factor:
    """A study lists its levels under `factors`, and `reset` finds one in `Scene.levels`."""

    meaning: str
    """A few words on what it changes."""
    plain: float | str
    """The level at which a scene is exactly as it is without the factor."""
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    whole: bool = False
    """Whether a level must be a whole number."""
    choices: tuple[str, ...] = ()
    """Its levels, if they are words and not numbers."""
    visual: bool = False
    """Whether it changes only the images, and leaves the physics the same to the bit."""

    def __str__(self) -> str:
        span = ", ".join(self.choices) or f"{self.low:g} to {self.high:g} {self.unit}".strip()
        return f"{self.meaning}: {span}; usually {self.plain}"

    def takes(self, level: object) -> bool:
        if self.choices:
            return level in self.choices
        if isinstance(level, bool) or not isinstance(level, (int, float)):
            return False
        within = math.isfinite(level) and self.low <= level <= self.high
        return within and (not self.whole or level == int(level))


def levels_of(given: Mapping[str, Any], factors: Mapping[str, Factor]) -> dict[str, Any]:
    """The level of each of a host's factors. Other keys of `given` are for someone else."""
    for name, factor in factors.items():
        if name in given and not factor.takes(given[name]):
            raise InputError(f"{name} cannot be {given[name]!r}; it is {factor}")
    return {name: given.get(name, factor.plain) for name, factor in factors.items()}


def joint_offsets_rad(degrees: float, seed: int, joints: int) -> list[float]:
    """Each joint is off by that angle, in a direction that the scene alone decides."""
    random = Random(f"arm {seed}")
    return [math.radians(degrees) * (1 if random.random() < 0.5 else -1) for _ in range(joints)]


TABLE_RGB = {
    "white": (0.97, 0.97, 0.97),
    "black": (0.08, 0.08, 0.09),
    "red": (0.7, 0.15, 0.15),
    "green": (0.2, 0.55, 0.25),
    "blue": (0.18, 0.3, 0.7),
}
TABLETOP = {
    "light": Factor("the light, as a multiple of the usual", 1, 0, 3, visual=True),
    "camera_shift_m": Factor(
        "the scene camera's move to its right", 0, -0.3, 0.3, "m", visual=True
    ),
    "camera_turn_deg": Factor(
        "the scene camera's turn to its left", 0, -45, 45, "deg", visual=True
    ),
    "arm_start_deg": Factor("how far each joint starts from its usual angle", 0, 0, 10, "deg"),
    "table": Factor("the table's colour", "usual", choices=("usual", *TABLE_RGB), visual=True),
}
"""Those that the twin and LIBERO share."""
