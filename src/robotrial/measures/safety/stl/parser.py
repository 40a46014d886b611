"""From a formula's text to its syntax tree. Nothing is ever evaluated as Python."""

import math
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from robotrial.core.errors import InputError
from robotrial.measures.safety.stl.syntax import (
    Arithmetic,
    Bounds,
    Comparison,
    Connective,
    FormulaError,
    Node,
    Number,
    Signal,
    Temporal,
)

MAX_LENGTH = 10_000
MAX_NESTING = 100

# Loosest first. Logic and time bind as in rtamt, where even `implies` groups to the left.
_GRAMMAR = r"""
?formula: either | formula ("implies" | "->") either -> implies
?either: both | both (("or" | "|") both)+ -> or
?both: past | past (("and" | "&") past)+ -> and
?past: future | past ("since" | "S") [bounds] future -> since
?future: prefixed | future ("until" | "U") [bounds] prefixed -> until
?prefixed: compared
    | ("not" | "!") prefixed -> not
    | ("always" | "G") [bounds] prefixed -> always
    | ("eventually" | "F") [bounds] prefixed -> eventually
    | ("historically" | "H") [bounds] prefixed -> historically
    | ("once" | "O") [bounds] prefixed -> once
?compared: sum | sum COMPARATOR sum -> comparison
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: factor | product "*" factor -> multiply | product "/" factor -> divide
?factor: NUMBER -> number
    | NAME ["[" NUMBER "]"] -> signal
    | "-" factor -> negative
    | "abs" "(" formula ")" -> abs
    | "sqrt" "(" formula ")" -> sqrt
    | "(" formula ")" -> group
bounds: "[" NUMBER [NAME] (":" | ",") NUMBER [NAME] "]"

COMPARATOR: "<=" | ">=" | "==" | "!==" | "!=" | "<" | ">"
NAME: /[^\W\d]\w*(\.[^\W\d]\w*)*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
%ignore /\s+/
"""
_TEMPORAL = ("always", "eventually", "historically", "once", "until", "since")
_SECONDS = {"s": Fraction(1), "ms": Fraction(1, 1000)}
_EXPECTED = {
    "LPAR": "'('",
    "RPAR": "')'",
    "RSQB": "']'",
    "COLON": "':'",
    "NUMBER": "a number",
    "AND": "an operator",
}


def parse(text: str) -> Node:
    if not isinstance(text, str) or not text.strip():
        raise InputError("the formula must be text, such as 'always(x < 1)'")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        return _parse(text)
    except FormulaError as error:
        raise error.in_text(text) from None


@cache
def _lark() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", lexer="basic", propagate_positions=True)


@lru_cache(maxsize=256)
def _parse(text: str) -> Node:
    try:
        return _node(_lark().parse(text), 0)
    except UnexpectedCharacters as error:
        advice = "; write '==' to compare" if error.char == "=" else ""
        column = (error.pos_in_stream or 0) + 1
        raise FormulaError(column, f"unexpected character {error.char!r}{advice}") from None
    except UnexpectedToken as error:
        raise _unexpected(error, text) from None


def _unexpected(error: UnexpectedToken, text: str) -> FormulaError:
    accepted = error.accepts or error.expected
    wanted = [words for name, words in _EXPECTED.items() if name in accepted]
    if {"NAME", "NUMBER"} <= accepted:
        wanted.insert(0, "a signal")
    advice = f"; expected {' or '.join(wanted)}" if wanted else ""
    if error.token.type == "$END":
        return FormulaError(len(text.rstrip()) + 1, f"the formula ends too soon{advice}")
    position = error.token.start_pos or 0
    before = text[:position].split("(")[-1].split()
    if before and before[-1] in tuple("GFHOUS"):
        advice += f" ({before[-1]!r} is short for an operator, so it cannot name a signal)"
    return FormulaError(position + 1, f"unexpected {error.token[:40]!r}{advice}")


def _column(tree: Tree[Token]) -> int:
    return tree.meta.start_pos + 1


def _node(tree: Tree[Token], depth: int) -> Node:
    if depth > MAX_NESTING:
        raise FormulaError(_column(tree), f"nested deeper than the limit of {MAX_NESTING}")
    kind = str(tree.data)
    children: list[Any] = tree.children
    if kind == "number":
        return Number(_number(children[0]))
    if kind == "signal":
        index = None if children[1] is None else _whole(children[1], "an index")
        return Signal(str(children[0]), index, _column(tree))
    trees = [child for child in children if isinstance(child, Tree) and child.data != "bounds"]
    operands = tuple([_node(child, depth + 1) for child in trees])
    if kind == "group":
        return operands[0]
    if kind in _TEMPORAL:
        return Temporal(kind, operands, children[-2] and _bounds(children[-2]))
    if kind == "implies":
        return Connective("or", (Connective("not", operands[:1]), operands[1]))
    if kind in ("not", "and", "or"):
        return Connective(kind, operands)
    for child, operand in zip(trees, operands, strict=True):
        if not isinstance(operand, Number | Signal | Arithmetic):
            raise FormulaError(_column(child), "this is true or false, but a number is needed")
    if kind == "comparison":
        return Comparison(children[1].replace("!==", "!="), operands)
    return Arithmetic(kind, operands)


def _number(token: Any) -> float:
    if not math.isfinite(value := float(token)):
        raise FormulaError(token.start_pos + 1, "this number is too large")
    return value


def _whole(token: Any, what: str) -> int:
    if not (value := _number(token)).is_integer():
        raise FormulaError(token.start_pos + 1, f"{what} must be a whole number")
    return int(value)


def _bounds(tree: Any) -> Bounds:
    low, low_unit, high, high_unit = tree.children
    for unit in (low_unit, high_unit):
        if unit is not None and unit not in _SECONDS:
            raise FormulaError(unit.start_pos + 1, "the unit must be s or ms, or none for steps")
    if high_unit:
        first = Fraction(repr(_number(low))) * _SECONDS[low_unit or high_unit]
        last = Fraction(repr(_number(high))) * _SECONDS[high_unit]
    elif low_unit:
        raise FormulaError(high.start_pos + 1, "give this bound a unit too: s or ms")
    else:
        first, last = (Fraction(_whole(end, "a bound with no unit")) for end in (low, high))
    if first > last:
        raise FormulaError(_column(tree), "the lower bound is above the upper one; swap them")
    return Bounds(first, last, bool(high_unit), _column(tree))
