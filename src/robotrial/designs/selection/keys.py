"""The keys of a study that looks for the best policy."""

from operator import not_
from typing import Annotated, Literal

from pydantic import Field

from robotrial.documents.model import AnyCase, Frozen, Model
from robotrial.study.keys import AnalysisEntryKeys, AnalysisKeys, Name


class ConfirmEntry(Model):
    against: Name
    """The baseline: one of the study's policies."""
    scenes: Annotated[int, Field(ge=1)]
    """How many fresh scenes each task gets, beyond the study's `scenes`."""


class SelectionEntry(AnalysisEntryKeys):
    goal: Annotated[Literal["compare", "best"], AnyCase] = "compare"
    """`best` looks for the best policy, and drops the others as they fall behind. It implies
    `stop_early` and `order: random`."""
    confirm: ConfirmEntry | None = None
    """With `goal: best`, tests the winner against a baseline on fresh scenes, as in
    `{against: shipped, scenes: 40}`."""


class Confirm(Frozen):
    against: str
    first_scene: int
    """Each task's scenes from this one on are the fresh ones."""


class Checkpoint(Frozen):
    series: str
    """Equal for the checkpoints of one training run."""
    step: int


class SelectionPlan(AnalysisKeys):
    goal: Literal["compare", "best"] = Field(
        default="compare", exclude_if=lambda goal: goal == "compare"
    )
    confirm: Confirm | None = Field(default=None, exclude_if=not_)
    checkpoints: dict[str, Checkpoint] = Field(default={}, exclude_if=not_)
    """Of the policies whose training step is known."""

    @property
    def selects(self) -> bool:
        return self.goal == "best"

    def is_fresh(self, scene: int) -> bool:
        return self.confirm is not None and scene >= self.confirm.first_scene
