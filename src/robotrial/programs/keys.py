"""The keys of a `program:` policy, and what a plan stores of it and of its teaching."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from robotrial.documents.model import AnyCase, Frozen, at_key
from robotrial.study.keys import EntryKeys, Name, PolicyKeys, PolicySettings, Seconds

if TYPE_CHECKING:
    from robotrial.study.plan import PlannedPolicy
    from robotrial.study.settings import PolicyEntry


class ProgramEntry(EntryKeys):
    shares: ClassVar = ("url", "api_key_env", "options")

    program: Annotated[Literal["once", "agent"], AnyCase] | None = None
    """For a program that a language model writes: `once`, or `agent`."""
    model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """The language model's name at the endpoint."""
    reply_timeout_s: Seconds = 300.0
    """The deadline of one answer of the language model. It may change when the run resumes."""
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The limit on a reply of the language model. It is sent only if you give it."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """The language model's temperature. It is sent only if you give it."""
    perception: Name = "pixel"
    """How a program sees: `pixel`, `privileged`, `vlm` or `module:Class`."""
    skills: Annotated[str, Field(min_length=1)] | None = None
    """The folder of an agent's library. It must exist, unless practice will make it."""
    corrections: Annotated[Literal["operator", "model"], AnyCase] | None = None
    """Who corrects an agent: the `operator`, or its own `model`."""
    practice: Annotated[int, Field(ge=0, le=100)] | None = None
    """The most practice rollouts for each task. By default it is 5 with `corrections`."""

    @classmethod
    def check(cls, entry: "PolicyEntry") -> None:
        own = ProgramEntry.of(entry)
        if not (entry.url and own.model):
            raise at_key("program", "a program needs the 'model' that writes it, and its 'url'")
        if own.program == "once":
            for key in sorted(own.model_fields_set & {"skills", "corrections", "practice"}):
                raise at_key(key, f"{key!r} needs 'program: agent'; 'once' learns nothing")

    def skills_folder(self, beside: Path) -> Path | None:
        return beside / Path(self.skills).expanduser() if self.skills else None


class ProgramSettings(PolicySettings):
    kinds: ClassVar = ("program",)

    model: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    perception: str | None = None
    timeout_s: float | None = None
    options: dict[str, JsonValue] = {}
    """Of its perception."""

    def unlike(self, other: PolicySettings) -> str | None:
        differs = isinstance(other, ProgramSettings) and other.model != self.model
        return "another model" if differs else None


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
