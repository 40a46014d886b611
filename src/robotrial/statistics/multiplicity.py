"""Several claims at once: Holm's correction, and letters for groups that are not separated."""

from collections.abc import Iterable, Sequence
from string import ascii_letters

import numpy as np


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values, in the order given. A claim is separated if its own is at most alpha."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values, dtype=np.float64)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1.0)
    return [float(p_value) for p_value in adjusted]


def letters(names: Sequence[str], separated: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A compact letter display: two names share a letter exactly if they are not separated.

    List the best policy first, and it gets "a". A pair that was never tested is not separated.
    After z and Z, letters go on as a1, b1 and so on.
    """
    apart = {frozenset(pair) for pair in separated}
    groups: list[list[str]] = []
    covered: set[frozenset[str]] = set()
    # Growing a group from each uncovered pair takes polynomial time, as listing all would not.
    for index, first in enumerate(names):
        for second in names[index:]:
            if (pair := frozenset((first, second))) in apart or pair in covered:
                continue
            group = set(pair)
            for name in names:
                if not any(frozenset((name, member)) in apart for member in group):
                    group.add(name)
            groups.append([name for name in names if name in group])
            covered |= _pairs(groups[-1])
    for members in groups[::-1]:
        others = [other for other in groups if other is not members]
        if _pairs(members) <= set().union(*map(_pairs, others)):
            groups = others
    groups.sort(key=lambda members: [names.index(name) for name in members])
    return {
        name: "".join(_letter(index) for index, members in enumerate(groups) if name in members)
        for name in names
    }


def _pairs(members: list[str]) -> set[frozenset[str]]:
    return {frozenset((first, second)) for first in members for second in members}


def _letter(index: int) -> str:
    lap, place = divmod(index, len(ascii_letters))
    return ascii_letters[place] + (str(lap) if lap else "")
