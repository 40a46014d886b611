"""How far two sheets of results agree, for telling a copy from other rollouts.

A typed row has no identity, and honest sheets share many rows by chance. So rows are lined up, and
judged by how unlikely it is that they should agree as they do.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
_MOST_CORRECTED = 0.1


def lined_up(
    ours: Iterable[T], theirs: Iterable[T], place: Callable[[T], Hashable]
) -> list[tuple[T, T]]:
    """Each of their rows with ours at the same place, first with first, in their order."""
    waiting: dict[Hashable, list[T]] = {}
    for row in reversed(list(ours)):
        waiting.setdefault(place(row), []).append(row)
    return [(left.pop(), row) for row in theirs if (left := waiting.get(place(row)))]


def could_be_corrected(agreeing: int, shared: int) -> bool:
    return agreeing >= (1 - _MOST_CORRECTED) * shared


def log_chance(results: Iterable[tuple[Hashable, Hashable]]) -> float:
    """That independent rollouts repeat these results, each given with its policy and task."""
    counts = Counter(results)
    cells = Counter(cell for cell, _ in counts.elements())
    return sum(count * math.log(count / cells[cell]) for (cell, _), count in counts.items())
