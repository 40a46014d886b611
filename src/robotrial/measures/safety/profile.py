"""A profile once loaded: it refers to no file, and comes back unchanged from JSON."""

import hashlib
import json

from robotrial.documents.model import Frozen
from robotrial.measures.safety.stl.parser import parse
from robotrial.measures.safety.stl.syntax import Signal, walk

Limit = tuple[float, ...]
"""One value, or one for each element of a vector signal. In the signal's own unit."""


class Spec(Frozen):
    """Either a limit on the magnitude of a signal, or a formula."""

    name: str
    title: str
    scored: bool = True
    """Otherwise it is only logged and shown."""
    signal: str | None = None
    gate: str | None = None
    """A condition: the limit binds only at the steps where it is true."""
    limit: Limit = ()
    """Empty for a formula, and for a Boolean signal, which must never be true."""
    formula: str | None = None
    severe: Limit = ()
    """The peak that has depth 1. If empty, every violation has."""
    requires: tuple[str, ...] = ()
    """Tags that a task must all have."""
    exempt: tuple[str, ...] = ()
    """Tags of which any one makes a task exempt."""
    not_applicable: tuple[str, ...] = ()
    """Tags of which any one makes the spec meaningless."""
    unrated: bool = False
    """Whether its limit is a share of the robot's ratings, and the host gives none."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The names of the signals that it needs."""
        texts = filter(None, (self.signal, self.gate, self.formula))
        nodes = (node for text in texts for node in walk(parse(text)))
        return tuple(dict.fromkeys(node.name for node in nodes if isinstance(node, Signal)))

    def with_limit(self, limit: Limit) -> "Spec":
        """The spec at another limit, with its anchor in the same proportion."""
        width = max(len(limit), len(self.limit), len(self.severe))
        rows = zip(*(widen(part, width) for part in (limit, self.limit, self.severe)), strict=True)
        severe = tuple(new * (anchor / old) for new, old, anchor in rows)
        return self.model_copy(update={"limit": limit, "severe": severe})


class Variant(Frozen):
    """One row of the sensitivity sweep."""

    name: str
    limits: dict[str, Limit]
    """By the name of the spec. Other specs keep their own."""


class Profile(Frozen):
    name: str
    version: str
    specs: tuple[Spec, ...]
    sensitivity: tuple[Variant, ...] = ()

    @property
    def hash(self) -> str:
        """SHA-256 of the content, which no comment or layout of the YAML file can change."""
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()


def widen(limit: Limit, width: int) -> Limit:
    return limit * width if len(limit) == 1 else limit
