"""How a feature adds keys to the study file and to what a run stores.

It declares them in its `keys.py`, in a subclass of the base below for the place where they go:

    class LampFile(StudyKeys):
        lamps: tuple[Name, ...] = ()

The core's model for that place then has the key as one of its own, so it is validated, stored
and compared like any other, and `LampFile.of(study.file).lamps` reads it with its type. Every
key needs a default, which is what it means in the studies and stored runs that lack it.

A `keys.py` is imported while those models are being built. Of robotrial it may import only this
module, `documents` and other features' `keys.py`, and its package's `__init__.py` is empty.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    create_model,
    model_serializer,
)

from robotrial.core.registry import parts
from robotrial.documents.model import Frozen, Model

if TYPE_CHECKING:
    from robotrial.study.plan import Analysis, Defaults, PlannedPolicy, PlanSettings, Trial  # noqa: F401
    from robotrial.study.settings import AnalysisEntry, PolicyEntry, StudyFile  # noqa: F401
    from robotrial.study.tasks.task import Task  # noqa: F401

MAX_STEPS = 100_000
CROSSED = " + "
"""Between the names of levels of different designs, in a trial's condition."""

Name = Annotated[str, Field(min_length=1, max_length=200)]
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]

Whole = TypeVar("Whole", bound=BaseModel)


class Keys(Generic[Whole]):
    @classmethod
    def of(cls, whole: Whole) -> Self:
        return cast(Self, whole)

    def into(self, whole: Whole) -> Whole:
        """A copy of `whole` that has these values."""
        return whole.model_copy(update=vars(self))


class StudyKeys(Model, Keys["StudyFile"]):
    """At the top of the study file."""


class AnalysisEntryKeys(Model, Keys["AnalysisEntry"]):
    """Under the study file's `analysis`."""


class EntryKeys(Model, Keys["PolicyEntry"]):
    """In a study's entry for one kind of policy. The first key chooses that kind."""

    shares: ClassVar[tuple[str, ...]] = ()
    """The keys of `PolicyEntry` that go with it too, beside `timeout_s` and `checkpoint`."""
    goes_with: ClassVar[tuple[str, ...]] = ()
    """If these keys choose no kind of their own, the first keys of the kinds that may have them."""

    @classmethod
    def check(cls, entry: "PolicyEntry") -> None:
        """Raises `at_key` if an entry of this kind lacks a key, or has two that disagree."""


class PolicySettings(Frozen):
    """What can change the outcomes of one kind of policy. Trials' ids hash it, so only the keys
    that were given are stored."""

    kinds: ClassVar[tuple[str, ...]]
    """The values of `PlannedPolicy.kind` that have these settings."""
    free: ClassVar[str | None] = None
    """The only key that may hold a secret, if the rest is numbers and wire keys."""
    under: ClassVar[tuple[str, ...]] = ()
    """Where they stand in the study's entry."""

    @classmethod
    def of(cls, policy: "PlannedPolicy") -> Self:
        assert isinstance(policy.settings, cls)
        return policy.settings

    @model_serializer(mode="wrap")
    def _as_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}

    def unlike(self, other: "PolicySettings") -> str | None:
        """Plainer words for how they differ, if it has any, as the end of "its policy has ..."."""
        return None


class PlanKeys(Frozen, Keys["PlanSettings"]):
    """In the frozen plan. A run refuses to resume if one of them has changed."""


class AnalysisKeys(Frozen, Keys["Analysis"]):
    """Under the plan's `analysis`."""


class DefaultsKeys(Frozen, Keys["Defaults"]):
    """Under the plan's `defaults`."""


class PolicyKeys(Frozen, Keys["PlannedPolicy"]):
    """In each of the plan's policies. Trials' ids hash those that are not None."""


class TaskKeys(Frozen, Keys["Task"]):
    """In each of the plan's tasks, whose methods it may override. Trials' ids hash a task as it
    is stored, so a new key must be left out where it is unused, with `Field(exclude_if=...)`."""


class TrialKeys(Frozen, Keys["Trial"]):
    """In each trial. A `Level` gives their values."""


def with_keys(base: type[BaseModel]) -> Callable[[type[Whole]], type[Whole]]:
    """Gives one of the core's models the keys that features declare in subclasses of `base`."""

    def extended(core: type[Whole]) -> type[Whole]:
        added = parts("keys", base)
        names = [name for each in (core, *added) for name in each.model_fields]
        if twice := {name for name in names if names.count(name) > 1}:
            raise TypeError(f"{core.__name__} is given the key {twice.pop()!r} twice")
        whole = create_model(core.__name__, __base__=(*added, core), __module__=core.__module__)
        return cast(type[Whole], whole)

    return extended


def not_a_count(example: str) -> BeforeValidator:
    """A list of one may be written as its only item, unless that could be taken for a count."""

    def check(value: Any, info: ValidationInfo) -> Any:
        text = str(value).strip() if isinstance(value, str | int) else ""
        if re.fullmatch(r"\+?0*([2-9]|[1-9][0-9]+)(\.0*)?", text):
            raise ValueError(
                f"'{info.field_name}: {text}' could be how many there are, or the only one. "
                f"List them, as in {example}, or write [{text}] for that one"
            )
        return value

    return BeforeValidator(check)
