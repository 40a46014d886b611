"""Which of a trial's rewards is compared, if the host gives any: the largest, or their sum."""

from typing import Annotated, Literal

from robotrial.documents.model import AnyCase
from robotrial.study.keys import AnalysisEntryKeys, AnalysisKeys


class RewardAnalysisEntry(AnalysisEntryKeys):
    reward: Annotated[Literal["max", "sum"], AnyCase] = "max"
    """Which reward is compared, if the host gives one: the `max` of any step, or the `sum`."""


class RewardAnalysis(AnalysisKeys):
    reward: Literal["max", "sum"] = "max"
