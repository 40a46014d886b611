"""The study's own measures, by entry point or as `module:Class`."""

from operator import not_
from typing import Annotated

from pydantic import Field

from robotrial.documents.model import OneOrMore
from robotrial.study.keys import AnalysisEntryKeys, AnalysisKeys, Name


class DeclaredEntry(AnalysisEntryKeys):
    measures: Annotated[tuple[Name, ...], OneOrMore, Field(max_length=50)] = ()
    """Further measures to estimate and compare, each a `robotrial.Measure`: the name of its entry
    point in the group `robotrial.measures`, or `module:Class`."""


class DeclaredAnalysis(AnalysisKeys):
    measures: tuple[str, ...] = Field(default=(), exclude_if=not_)
