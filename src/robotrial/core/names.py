"""Matching the words that people type to the names that exist."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from robotrial.core.errors import InputError

_MOST_LISTED = 20


def fold(word: str) -> str:
    """One spelling for words that differ only in letter case or in their separators."""
    return word.strip().casefold().replace("-", "_").replace(" ", "_")


def snake(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s.-]+", "_", key).lower()


def folded(data: object) -> dict[str, Any]:
    """A mapping that has not been validated yet, by its keys' one spelling. Else it is empty."""
    return {fold(str(key)): item for key, item in data.items()} if isinstance(data, dict) else {}


def pick(word: str, names: Iterable[str], kind: str) -> str:
    """The name that `word` spells. Otherwise an error with the nearest valid one."""
    names = list(names)
    if word in names:
        return word
    folded = {fold(name): name for name in names}
    if fold(word) in folded:
        return folded[fold(word)]
    problem = f"unknown {kind} {word[:80]!r}"
    if "," in word and all(fold(part) in folded for part in word.split(",")):
        raise InputError(f"{problem}; put square brackets round a list, as in [a, b]")
    if near := difflib.get_close_matches(fold(word[:80]), folded, n=1, cutoff=0.5):
        raise InputError(f"{problem}; did you mean {folded[near[0]]!r}?")
    more = ", ..." if len(names) > _MOST_LISTED else ""
    raise InputError(f"{problem}; choose from: {', '.join(names[:_MOST_LISTED]) or 'none'}{more}")
