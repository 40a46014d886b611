"""The interface of perception. Positions are in the frame of the robot's base."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from robotrial.core.errors import RobotrialError
from robotrial.core.policy import Briefing, Needs, Query
from robotrial.twin import rig
from robotrial_hosts.api import Image, Offer

Point = tuple[float, float, float]
Ask = Callable[[Literal["perceive"], str, Sequence["Image"]], str]

_LOWEST_GRASP_M = rig.FINGERTIP_M + 0.006
_DEEPEST_GRASP_M = 0.04
"""Below an object's top, which keeps it clear of the palm."""


class ToolError(RobotrialError):
    """A tool cannot do what was asked. The program gets the message, and may go on."""


def not_in_view(name: str) -> ToolError:
    return ToolError(f"no {name!r} is in view; detect_objects() lists what is")


@dataclass(frozen=True)
class Detection:
    name: str
    position_m: Point
    """Of the centre of its bounding box."""
    size_m: Point
    """Length, width and height."""
    yaw_rad: float = 0.0
    """The direction of its length."""


class Perception(ABC):
    """Only `detect` must be written: the other answers follow from it, unless overridden.

    The constructor takes the policy's `options` as keywords. Raise `ToolError` for what the
    program should hear of, and `Outage` when a server is away.
    """

    table_m: float = 0.0
    """The height of the table. The gripper is never sent below it."""
    ask: Ask
    """`ask("perceive", text, images)` is the reply of the policy's model. Set after `__init__`."""

    def needs(self) -> Needs:
        """Only its `cameras`, `state` and `privileged` are read."""
        return Needs(actions=None, cameras=("scene", "wrist"))

    def check(self, offer: Offer) -> None:  # noqa: B027
        """Raise `InputError` if it cannot see on this host. Called before any motion."""

    def reset(self, briefing: Briefing) -> None:  # noqa: B027
        """Forget the previous attempt."""

    @abstractmethod
    def detect(self, query: Query, name: str | None) -> Sequence[Detection]:
        """The objects that answer to a name, best first, or all of them."""

    def find(self, query: Query, name: str) -> Detection:
        for found in self.detect(query, name):
            return found
        raise not_in_view(name)

    def grasp(self, query: Query, name: str) -> Sequence[float]:
        """x, y, z, yaw, tilt and roll: from above, with the fingers closing across its width."""
        found = self.find(query, name)
        (x_m, y_m, z_m), (length_m, width_m, height_m) = found.position_m, found.size_m
        if width_m > rig.OPENING_M:
            raise ToolError(
                f"the {found.name} is {width_m:.3f} m wide, and the fingers open to "
                f"{rig.OPENING_M}; take it by one of its keypoints"
            )
        period_rad = math.pi / 2 if math.isclose(length_m, width_m) else math.pi
        z_m += max(0.0, _LOWEST_GRASP_M - height_m / 2, height_m / 2 - _DEEPEST_GRASP_M)
        z_m = max(z_m, self.table_m + _LOWEST_GRASP_M)
        return x_m, y_m, z_m, math.remainder(found.yaw_rad, period_rad), 0.0, 0.0

    def placement(self, query: Query, name: str) -> Point:
        """The point, level with an object's top, over which to put something down."""
        return _top_m(self.find(query, name))

    def keypoints(self, query: Query, name: str) -> Mapping[str, Point]:
        return box_keypoints(self.find(query, name))

    def answer(self, query: Query, question: str) -> str:
        text = (
            f"These are a robot's cameras: {', '.join(query.images)}. Answer briefly. If yes or no "
            f"will do, answer with that one word.\n{question}"
        )
        reply = self.ask("perceive", text, list(query.images.values())).strip()
        word = reply.lower().strip(".!*\"'")
        return word if word in ("yes", "no") else reply


def box_keypoints(found: Detection) -> dict[str, Point]:
    half_m = found.size_m[0] / 2
    return {
        "centre": found.position_m,
        "top": _top_m(found),
        "end1": beside(found, -half_m),
        "end2": beside(found, half_m),
    }


def beside(found: Detection, along_m: float) -> Point:
    """A point level with an object's centre, given along its length."""
    (x_m, y_m, z_m), cos, sin = found.position_m, math.cos(found.yaw_rad), math.sin(found.yaw_rad)
    return x_m + cos * along_m, y_m + sin * along_m, z_m


def _top_m(found: Detection) -> Point:
    x_m, y_m, z_m = found.position_m
    return x_m, y_m, z_m + found.size_m[2] / 2
