"""What practice and the study of corrections share: one program, corrected again and again."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from robotrial.programs.policy import ProgramPolicy
from robotrial.running.operator import Operator, Placing, Quit
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import Trial

Desk = Callable[[], AbstractContextManager[Operator]]
"""Finds a person for one prompt, even while a simulator runs by itself."""


class Postponed(Quit):
    """This lesson cannot go on now, though others may. The same command takes it up again."""


@dataclass(frozen=True)
class Lesson:
    subject: str
    """Its name in the log of corrections."""
    folder: Path
    """Where its rollouts go."""
    matched: MatchedPolicy
    trial: Trial
    placing: Placing
    """Each rollout's code is this one's, with the rollout's number."""
    author: str
    """Who corrects it, unless its model does."""
    blinded: bool
    video: bool
    budget: int | None = None
    """Of practice."""

    @property
    def program(self) -> ProgramPolicy:
        assert self.matched.program
        return self.matched.program

    @property
    def by_model(self) -> bool:
        teaching = self.matched.planned.teaching
        return teaching is not None and teaching.by == "model"

    def code(self, rollout: Path) -> str:
        """The trial's own attempt lies elsewhere, and keeps its code."""
        own = rollout.parent == self.folder
        return f"{self.placing.code}-{int(rollout.name)}" if own else self.placing.code
