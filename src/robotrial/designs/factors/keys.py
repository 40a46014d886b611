"""A study's factors, as it gives them and as its plan freezes them."""

import math
import re
from collections.abc import Mapping
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from robotrial.core.names import fold
from robotrial.documents.model import Frozen, OneOrMore, at_key
from robotrial.study.keys import CROSSED, Name, PlanKeys, StudyKeys

MAX_FACTORS, MAX_LEVELS = 20, 20
WORDINGS = "wordings"
"""Stands for a task's labelled wordings, among the factors that are crossed."""
Value = int | float | str
Change = tuple[tuple[str, Value], ...]
"""Each factor that is not at its plain level, with its level."""
Kind = Literal["delay", "images", "visual", "physical", "operator"]
"""What a factor changes. A host sets those that are `visual` or `physical`."""

_NAME = re.compile(r"[^\W\d]\w{0,39}")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LONGEST_LEVEL = 60


def label(change: Change) -> str:
    """As in `light=0.25 + table=red`, which is the end of a trial's condition."""
    return CROSSED.join(f"{name}={level}" for name, level in change)


def number(text: str) -> int | float | None:
    if _NUMBER.fullmatch(text) and math.isfinite(value := float(text)):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return None


def _level(name: str, given: object) -> Value:
    """One spelling for each number, so that `1` and `1.0` give the same trials."""
    if given is None:
        return "none"
    if isinstance(given, bool):
        # What another YAML reader made of `on` and `off`.
        return "on" if given else "off"
    text = str(given).strip()
    if (value := number(text)) is not None:
        return value
    if not isinstance(given, str) or not 0 < len(text) <= _LONGEST_LEVEL or not text.isprintable():
        raise at_key(name, f"each level of {name} must be a number or a few words")
    if CROSSED in text:
        raise at_key(name, f"a level cannot hold {CROSSED!r}, which joins crossed levels")
    return text


def _factors(given: Any) -> dict[str, tuple[Value, ...]]:
    if not isinstance(given, dict) or not 0 < len(given) <= MAX_FACTORS:
        raise ValueError(
            f"'factors' must give 1 to {MAX_FACTORS} names with their levels, as in "
            "{light: [1, 0.25], latency_ms: [0, 200]}"
        )
    found: dict[str, tuple[Value, ...]] = {}
    for key, listed in given.items():
        if not _NAME.fullmatch(name := fold(str(key))) or name == WORDINGS:
            raise at_key(key, f"{str(key)[:80]!r} cannot name a factor; use a word such as 'lamp'")
        if name in found:
            raise at_key(key, f"{name!r} is given twice")
        if not isinstance(listed, list | tuple) or not 2 <= len(listed) <= MAX_LEVELS:
            raise at_key(
                key,
                f"{name} needs a list of 2 to {MAX_LEVELS} levels in square brackets, with the "
                "plain one first",
            )
        found[name] = levels = tuple(_level(name, each) for each in listed)
        spelt = [str(each).casefold() for each in levels]
        if twice := [each for each in spelt if spelt.count(each) > 1]:
            hint = "" if isinstance(levels[0], str) else " (write 0.5 and 1000, with no comma)"
            raise at_key(key, f"{name} has the level {twice[0]} twice{hint}")
    return found


class FactorsFile(StudyKeys):
    factors: Annotated[dict[str, tuple[Value, ...]], BeforeValidator(_factors)] = {}
    """What to change about each scene, as in `{light: [1, 0.25], latency_ms: [0, 200]}`. The first
    level of each is the plain one."""
    cross: Annotated[tuple[Name, ...], OneOrMore] = ()
    """The factors to run in every combination, where `wordings` stands for labelled wordings. The
    rest change one at a time."""


class PlannedFactor(Frozen):
    levels: tuple[Value, ...]
    kind: Kind | None = None
    """None until the host has said what it offers."""
    meaning: str = ""


class FactorsPlan(PlanKeys):
    factors: dict[str, PlannedFactor] = Field(default={}, exclude_if=not_)
    cross: tuple[str, ...] = Field(default=(), exclude_if=not_)

    def change(self, levels: Mapping[str, Any] | None, *kinds: Kind) -> Change:
        """Of a trial with these levels, in the factors of these kinds or else in all."""
        return tuple(
            (name, levels[name])
            for name, factor in self.factors.items()
            if levels and name in levels and (not kinds or factor.kind in kinds)
        )

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name, factor in self.factors.items() if factor.kind == kind]
