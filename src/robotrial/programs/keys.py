"""What a plan stores of an agent's teaching."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from robotrial.documents.model import Frozen
from robotrial.study.keys import PolicyKeys

if TYPE_CHECKING:
    from robotrial.study.plan import PlannedPolicy


def library_sha256(skills: Mapping[str, str]) -> str:
    """Of the files' names and texts, whatever their order and line endings."""
    files = sorted((name, re.sub(r"\r\n?", "\n", text)) for name, text in skills.items())
    return hashlib.sha256(json.dumps(files, separators=(",", ":")).encode()).hexdigest()


class Practised(Frozen):
    """What one task used of the practice budget."""

    rollouts: int = 0
    corrections: int = 0


class Teaching(Frozen):
    """What an agent was taught before its first scored trial."""

    skills: dict[str, str] = {}
    """The library: each file's text, by its name."""
    sha256: str = library_sha256({})
    budget: int = 0
    """Practice rollouts a task, at most."""
    by: Literal["operator", "model"] | None = None
    """Who gives corrections."""
    practised: dict[str, Practised] = {}
    """By task."""

    @staticmethod
    def of(policy: "PlannedPolicy") -> "Teaching | None":
        return TaughtPolicy.of(policy).teaching

    def with_library(self, skills: Mapping[str, str]) -> "Teaching":
        update = {"skills": dict(sorted(skills.items())), "sha256": library_sha256(skills)}
        return self.model_copy(update=update)


class TaughtPolicy(PolicyKeys):
    teaching: Teaching | None = None
    """Of an agent."""
