"""The keys of a study of corrections."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from robotrial.documents.model import OneOrMore
from robotrial.study.keys import DefaultsKeys, Name, PlanKeys, StudyKeys, not_a_count

if TYPE_CHECKING:
    from robotrial.study.plan import Trial


class CorrectionsFile(StudyKeys):
    participants: Annotated[
        tuple[Name, ...], OneOrMore, Field(max_length=1000), not_a_count("[P1, P2, P3]")
    ] = ()
    """The codes of the people who correct the agents in a study of corrections."""
    max_corrections: Annotated[int, Field(ge=1, le=100)] = 5
    """The most corrections that one trial may get."""


class CorrectionsPlan(PlanKeys):
    participants: tuple[str, ...] = ()
    """Who corrects the programs. They take a task's scenes in turn."""
    max_corrections: int = 0
    """Of one trial."""

    def participant(self, trial: "Trial") -> str | None:
        return (
            self.participants[trial.scene % len(self.participants)] if self.participants else None
        )


class CorrectionsDefaults(DefaultsKeys):
    blind_participants: bool = False
    """Whether those who correct programs are blinded where no operator is."""
