"""A parsed formula. Each `column` counts characters of the formula's text from 1."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from robotrial.core.errors import InputError

_SLACK_STEPS = Fraction(1, 10**6)
"""A period such as 1/15 s has no exact float, and 1 s must still come to 15 steps."""
_EXCERPT = 40


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Signal:
    name: str
    index: int | None
    column: int


@dataclass(frozen=True)
class Arithmetic:
    operator: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Comparison:
    operator: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Connective:
    operator: str
    """`not`, `and` or `or`. The parser writes `a implies b` as `not a or b`."""
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Bounds:
    low: Fraction
    high: Fraction
    in_seconds: bool
    column: int

    def steps(self, period_s: float | None) -> tuple[int, int]:
        """The first and last step that fall within the bounds."""
        if not self.in_seconds:
            return int(self.low), int(self.high)
        if period_s is None:
            raise FormulaError(self.column, "bounds in time need the sampling period, period_s")
        first = math.ceil(self.low / Fraction(period_s) - _SLACK_STEPS)
        last = math.floor(self.high / Fraction(period_s) + _SLACK_STEPS)
        if first > last:
            problem = f"no step falls within these bounds, as steps are {period_s:g} s apart"
            raise FormulaError(self.column, f"{problem}; widen them")
        return first, last


@dataclass(frozen=True)
class Temporal:
    operator: str
    operands: tuple["Node", ...]
    bounds: Bounds | None


Node = Number | Signal | Arithmetic | Comparison | Connective | Temporal


def walk(node: Node) -> Iterator[Node]:
    """Every node of a formula, from left to right."""
    yield node
    if not isinstance(node, Number | Signal):
        for operand in node.operands:
            yield from walk(operand)


class FormulaError(Exception):
    """A fault at one column, for code that does not hold the formula's text."""

    def __init__(self, column: int, problem: str) -> None:
        super().__init__(column, problem)
        self.column = column
        self.problem = problem

    def in_text(self, text: str) -> InputError:
        """The error that users see, with a caret under the fault."""
        position = self.column - 1
        line = text.count("\n", 0, position) + 1
        line_start = text.rfind("\n", 0, position) + 1
        place = (f"line {line}, " if line > 1 else "") + f"column {position - line_start + 1}"
        start = max(line_start, position - _EXCERPT)
        excerpt = text[start : position + _EXCERPT].partition("\n")[0].replace("\t", " ")
        caret = " " * (position - start) + "^"
        return InputError(f"formula, {place}: {self.problem}\n  {excerpt}\n  {caret}")
