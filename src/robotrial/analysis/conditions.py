"""What besides its task makes a trial easy or hard, and must be alike in a comparison."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cache

from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import Row, grouped
from robotrial.study.plan import STANDARD

_FEWEST_A_WORDING = 5
"""Rollouts of a policy, on average. Wordings that are rarer vary as part of the scene."""


def condition_of(
    sides: Collection[Sequence[Row]], imported: bool
) -> Callable[[Row], Hashable] | None:
    """None if there is one condition, or if the sides are the conditions of a single policy.

    A plan spreads its wordings evenly. In a table they may be a condition that has no column.
    """
    if len({side[0].policy for side in sides if side}) < 2:
        return None
    worded = _worded(sides) if imported else set()

    def condition(row: Row) -> Hashable:
        name = _name(row)
        return (name, row.trial.instruction) if (row.task, name) in worded else name

    rows = [row for side in sides for row in side]
    distinct = rows if worded else {row.trial.condition: row for row in rows}.values()
    return condition if len(set(map(condition, distinct))) > 1 else None


@cache
def _plain_levels() -> list[str]:
    return [part.plain_level for part in analysis_parts() if part.plain_level]


def _name(row: Row) -> str:
    """The conditions that are just like an ordinary trial have one name."""
    condition, plain = row.trial.condition, _plain_levels()
    return plain[0] if plain and (condition == STANDARD or condition in plain) else condition


def _worded(sides: Collection[Sequence[Row]]) -> set[tuple[str, str]]:
    """Where policies have a wording in common. A policy's very own wording is part of it."""
    found = set()
    every = (row for side in sides for row in side)
    for place, rows in grouped(every, lambda row: (row.task, _name(row))).items():
        met = {(row.policy, row.trial.instruction) for row in rows}
        by_policy = [{text for name, text in met if name == policy} for policy in dict(met)]
        if set.intersection(*by_policy) and len(rows) >= _FEWEST_A_WORDING * len(met):
            found.add(place)
    return found
