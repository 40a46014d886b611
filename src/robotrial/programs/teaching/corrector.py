"""What teaching asks of a person, beyond what a trial does."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from robotrial.programs.transcript import Transcript
from robotrial.running.operator import Operator
from robotrial.store.records import End
from robotrial.study.tasks.task import Task


@dataclass(frozen=True)
class CorrectionRequest:
    """A program's failed rollout, to be corrected in a few words."""

    code: str
    task: Task
    instruction: str
    policy: str | None
    """None if its name is hidden."""
    participant: str | None
    """None in practice."""
    end: End
    video: Path | None
    transcript: Transcript
    left: int
    """How many more rollouts the budget allows."""
    budget: int
    blinded: bool = False
    """Whether the run is blinded, or will be once practice is over."""
    views: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """As in a `ScoreRequest`."""


@dataclass(frozen=True)
class SavedSkill:
    path: Path
    text: str


class Corrector(Operator):
    """Both consoles are one."""

    @abstractmethod
    def correct(self, request: CorrectionRequest) -> str | None:
        """The correction, never blank. None gives the task or the trial up."""

    @abstractmethod
    def show_skill(self, skill: SavedSkill) -> None:
        """The library is read again afterwards, so a person may edit the file first."""


def turn(participant: str) -> str:
    return f"It is {participant}'s turn."
