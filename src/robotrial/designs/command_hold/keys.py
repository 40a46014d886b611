"""The keys of a command-hold study."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from robotrial.documents.model import Frozen, Model, OneOrMore
from robotrial.study.keys import PlanKeys, StudyKeys, TrialKeys

if TYPE_CHECKING:
    from robotrial.study.plan import Trial


class Hold(Frozen):
    """An arm of a command-hold study."""

    steps: int = 1
    """How many host steps each command lasts."""
    same_query_time: bool = False
    """Whether fewer rows of each chunk are executed, so that queries come as often as with 1."""

    @staticmethod
    def of(trial: "Trial") -> "Hold":
        return HoldTrial.of(trial).hold

    @property
    def label(self) -> str:
        return f"hold_{self.steps}" + ("_same_query_time" if self.same_query_time else "")

    def rows(self, usual: int) -> int:
        return usual // self.steps if self.same_query_time else usual


class HoldEntry(Model):
    steps: Annotated[int, Field(ge=1, le=100)]
    """How many of the host's steps each command lasts."""
    same_query_time: bool = False
    """Whether to execute fewer rows of each chunk, so that queries come as often as with 1 step."""


def _bare_steps(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"steps": entry}


class HoldFile(StudyKeys):
    command_hold: Annotated[
        tuple[Annotated[HoldEntry, BeforeValidator(_bare_steps)], ...], OneOrMore
    ] = ()
    """The arms of a study in which each command lasts several steps, as in `[1, 2]`."""

    @property
    def holds(self) -> tuple[Hold, ...]:
        return tuple(
            Hold(steps=arm.steps, same_query_time=arm.same_query_time and arm.steps > 1)
            for arm in self.command_hold
        )


class HoldPlan(PlanKeys):
    command_hold: tuple[Hold, ...] = ()


class HoldTrial(TrialKeys):
    hold: Hold = Hold()
