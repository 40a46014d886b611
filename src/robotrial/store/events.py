"""What `events.jsonl` holds: a line for each thing that happened between attempts."""

import getpass
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AwareDatetime,
    JsonValue,
    PlainSerializer,
    ValidationInfo,
    field_serializer,
    field_validator,
)

from robotrial.documents.model import Frozen
from robotrial.store.records import alias
from robotrial.study.privacy.withheld import withhold


class Details(Frozen):
    """What one kind of event says. A subclass in this module is a kind that can be logged."""

    kind: ClassVar[str]

    @classmethod
    def read(cls, stored: object) -> Self:
        return cls.model_validate(stored)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Opened(Details):
    kind = "opened"
    software: dict[str, str] = {}
    """The version of each package, and under `workers` where any workers ran."""

    @classmethod
    def read(cls, stored: object) -> Self:
        return super().read({"software": stored})

    def stored(self) -> dict[str, Any]:
        return dict(self.software)


class Closed(Details):
    kind = "closed"


class Caution(Details):
    kind = "caution"
    text: str


class Connected(Details):
    kind = "connected"
    policy: str
    server: dict[str, JsonValue]
    """What its server said of itself."""


class RigFaulted(Details):
    kind = "rig_fault"
    problem: str


class WorkerFaulted(Details):
    kind = "worker_fault"


class Unblinded(Details):
    kind = "unblinded"
    reason: str = ""


class StoppedEarly(Details):
    kind = "stopped_early"


class ImportedFrom(Details):
    """From a table, which has `sha256` and `rollouts`, or from a script, with its exit `status`."""

    kind = "imported"
    source: str
    format: str
    sha256: str | None = None
    rollouts: int | None = None
    status: int | None = None
    notes: list[str] = []


_KINDS = {each.kind: each for each in Details.__subclasses__()}


def _unless_login(author: str) -> str:
    return alias() if author == getpass.getuser() else author


class Event(Frozen):
    kind: str
    at: AwareDatetime
    author: Annotated[str, PlainSerializer(_unless_login, str, "json")]
    attempts: int
    """How many attempts had begun. This orders events, since clocks can jump."""
    trials: int
    """How many trials the plan held."""
    details: Details
    """Written without local paths, addresses or secrets."""
    fingerprints: dict[str, str] = {}
    """On connecting, of what a server said that `details` withholds."""
    public: tuple[str, ...] = ()
    """On opening, what the study marked public. The latest invocation's stands."""

    @field_validator("details", mode="before")
    @classmethod
    def _of_its_kind(cls, details: object, info: ValidationInfo) -> Details:
        if (model := _KINDS.get(info.data.get("kind", ""))) is None:
            raise ValueError(f"its kind is none of {', '.join(_KINDS)}")
        return details if isinstance(details, model) else model.read(details)

    @field_serializer("details")
    def _withheld(self, details: Details) -> Any:
        return withhold(details.stored())
