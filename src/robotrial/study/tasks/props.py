"""The props that a task's objects can be. The twin, the operator's map and baselines share them."""

import math
from dataclasses import dataclass
from typing import Literal

TABLE_X_M = (-0.25, 0.95)
TABLE_Y_M = (-0.6, 0.6)
"""The table top, which lies at height 0 in the frame of the robot's base."""
BASE_RADIUS_M = 0.15
"""What the robot's base takes up of the table."""
DRAWER_OPEN_M = 0.1
"""How far a drawer starts open. It closes along its own x."""

Kind = Literal["solid", "container", "cloth", "drawer"]


@dataclass(frozen=True)
class Footprint:
    """An object seen from above, centred on its placement."""

    shape: Literal["ellipse", "rectangle"]
    size_m: tuple[float, float]
    """Full length along the object's own x, which yaw turns, then full width."""
    rgb: tuple[int, int, int]
    """0 to 255."""

    @property
    def rgba(self) -> tuple[float, ...]:
        """0 to 1."""
        return (*(value / 255 for value in self.rgb), 1.0)

    @property
    def radius_m(self) -> float:
        """Of the smallest circle round it."""
        length, width = self.size_m
        if self.shape == "ellipse":
            return max(length, width) / 2
        return math.sqrt(length * length + width * width) / 2


@dataclass(frozen=True)
class Prop:
    """Its origin is the centre of its bounding box."""

    footprint: Footprint
    height_m: float
    mass_kg: float
    wall_m: float | None = None
    """For a prop that holds others, the thickness of its floor and sides."""
    tags: tuple[str, ...] = ()
    """What a task is tagged with when this prop is a target."""
    handle_m: float = 0.0
    """How far a handle sticks out of the footprint, along its own x."""
    sliding: bool = False
    """A drawer, whose footprint takes in its cabinet."""

    @property
    def kind(self) -> Kind:
        if self.holds:
            return "container"
        return "drawer" if self.sliding else "cloth" if "deformable" in self.tags else "solid"

    @property
    def radius_m(self) -> float:
        """Of the circle that other objects keep away from."""
        return self.footprint.radius_m + self.handle_m

    @property
    def holds(self) -> bool:
        return self.wall_m is not None

    def encloses(self, x_m: float, y_m: float, margin_m: float = 0.0) -> bool:
        """Whether a point in its own frame lies inside its sides by at least the margin."""
        a, b = (size / 2 - (self.wall_m or 0.0) - margin_m for size in self.footprint.size_m)
        if min(a, b) <= 0:
            return False
        if self.footprint.shape == "rectangle":
            return abs(x_m) <= a and abs(y_m) <= b
        return (x_m / a) * (x_m / a) + (y_m / b) * (y_m / b) <= 1


# Hues are at least 20 degrees apart, since the `pixel` baseline tells props apart by colour.
PROPS = {
    "apple": Prop(Footprint("ellipse", (0.06, 0.06), (215, 35, 40)), 0.06, 0.11, tags=("round",)),
    "ball": Prop(
        Footprint("ellipse", (0.056, 0.056), (125, 215, 45)), 0.056, 0.05, tags=("round",)
    ),
    "banana": Prop(Footprint("ellipse", (0.15, 0.044), (245, 215, 45)), 0.032, 0.11),
    "block": Prop(Footprint("rectangle", (0.042, 0.042), (40, 90, 230)), 0.042, 0.05),
    "bread": Prop(Footprint("rectangle", (0.09, 0.044), (215, 125, 55)), 0.044, 0.06),
    "basket": Prop(Footprint("rectangle", (0.19, 0.19), (225, 75, 150)), 0.06, 0.3, wall_m=0.008),
    "bowl": Prop(Footprint("ellipse", (0.23, 0.23), (45, 190, 122)), 0.05, 0.4, wall_m=0.006),
    "box": Prop(Footprint("rectangle", (0.25, 0.21), (190, 65, 186)), 0.06, 0.4, wall_m=0.006),
    "bucket": Prop(Footprint("ellipse", (0.18, 0.18), (150, 70, 210)), 0.085, 0.3, wall_m=0.006),
    "pan": Prop(
        Footprint("ellipse", (0.18, 0.18), (85, 62, 210)), 0.04, 0.6, wall_m=0.006, handle_m=0.08
    ),
    "plate": Prop(Footprint("ellipse", (0.21, 0.21), (55, 195, 200)), 0.016, 0.35, wall_m=0.008),
    "cloth": Prop(
        Footprint("rectangle", (0.24, 0.24), (50, 170, 55)), 0.006, 0.05, tags=("deformable",)
    ),
    "drawer": Prop(Footprint("rectangle", (0.26, 0.2), (70, 160, 215)), 0.1, 0.4, sliding=True),
}
