"""What the twin's two back ends share: they know its props, and no other word."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Collection, Mapping

from robotrial.core.policy import Query
from robotrial.programs.perception.interface import (
    Detection,
    Perception,
    Point,
    ToolError,
    beside,
    box_keypoints,
    not_in_view,
)
from robotrial.twin.baselines.pick_and_place import Sighting

_QUESTION = re.compile(r"is (?:the )?(.+?) (?:on top of|on|inside|in) (?:the )?(.+)")
_RESTING_M = 0.02


class PropPerception(Perception):
    @abstractmethod
    def names(self) -> Collection[str]:
        """Of what it could see."""

    @abstractmethod
    def sight(self, query: Query, names: Collection[str]) -> dict[str, Sighting]:
        """Those that it does see."""

    @abstractmethod
    def corners(self, query: Query, cloth: str) -> list[Point]:
        """In order round it."""

    def detect(self, query: Query, name: str | None) -> list[Detection]:
        names = self.names() if name is None else self._matching(name)
        return [_detection(*each) for each in self.sight(query, names).items()]

    def keypoints(self, query: Query, name: str) -> Mapping[str, Point]:
        name, seen = self._see(query, name)
        found = _detection(name, seen)
        if seen.prop.kind == "cloth":
            corners = {f"corner{n}": at for n, at in enumerate(self.corners(query, name), 1)}
            return {"centre": found.position_m, **corners}
        if seen.prop.kind == "drawer":
            half_m = found.size_m[0] / 2
            front, back = beside(found, -half_m), beside(found, half_m)
            return {"centre": found.position_m, "front": front, "back": back}
        return box_keypoints(found)

    def answer(self, query: Query, question: str) -> str:
        asked = _QUESTION.fullmatch(" ".join(_words(question)))
        # A further word, such as "not", could reverse the meaning.
        known = {" ".join(_words(name)): name for name in self.names()}
        if not asked or not all(part in known for part in asked.groups()):
            raise ToolError(
                'this perception answers only "Is the A on the B?" and "Is the A in the B?", '
                "with names that detect_objects() gives"
            )
        (_, item), (_, container) = (self._see(query, known[part]) for part in asked.groups())
        low = item.support_m < container.support_m + container.prop.height_m + _RESTING_M
        resting = item != container and item.support_m >= container.support_m and low
        return "yes" if resting and item.lies_within(container) else "no"

    def _see(self, query: Query, name: str) -> tuple[str, Sighting]:
        for each in self.sight(query, self._matching(name)).items():
            return each
        raise not_in_view(name)

    def _matching(self, text: str) -> list[str]:
        """Names found whole in the text, longest first, then those that hold all of the text."""
        words, own = set(_words(text)), {name: set(_words(name)) for name in self.names()}
        within = sorted((n for n in own if own[n] <= words), key=lambda n: -len(own[n]))
        return within + [name for name in own if words and words < own[name]]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _detection(name: str, seen: Sighting) -> Detection:
    prop = seen.prop
    length_m, width_m = prop.footprint.size_m
    circular = prop.footprint.shape == "ellipse" and length_m == width_m
    position_m = (seen.x_m, seen.y_m, seen.support_m + prop.height_m / 2)
    size_m = (length_m, width_m, prop.height_m)
    return Detection(name, position_m, size_m, 0.0 if circular else seen.yaw_rad)
