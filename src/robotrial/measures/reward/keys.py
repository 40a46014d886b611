"""Which of a trial's rewards is compared, if the host gives any, and on what range."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from robotrial.documents.model import AnyCase
from robotrial.study.keys import AnalysisEntryKeys, AnalysisKeys


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("give the lowest reward and then the highest, as in [0, 1]")
    return ends


_End = Annotated[float, Field(ge=-1e100, le=1e100)]
_Range = Annotated[tuple[_End, _End], AfterValidator(_rising)]


class RewardAnalysisEntry(AnalysisEntryKeys):
    reward: Annotated[Literal["max", "sum"], AnyCase] = "max"
    """Which reward is compared, if the host gives one: the `max` of any step, or the `sum`."""
    reward_range: _Range | None = None
    """The lowest and the highest that the compared reward can be, as in `[0, 1]`. One beyond them
    counts as the nearer. A reward needs it to stop a study early, and for `robotrial gate`."""


class RewardAnalysis(AnalysisKeys):
    reward: Literal["max", "sum"] = "max"
    reward_range: _Range | None = Field(default=None, exclude_if=lambda ends: ends is None)
