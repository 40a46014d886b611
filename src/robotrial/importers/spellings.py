"""Names that were typed more than one way: those that are the same, and those that may be."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from robotrial.importers.cells import folded, worded
from robotrial.importers.table import ImportedRollout

_MOST_SHOWN = 5
_RAREST_CHECKED = 10
"""Each is compared with every other name, and there may be thousands of tasks."""
_DECIMAL = re.compile(r"(?<![\w.])(?![1-9]\d*\.10)\d*\.\d\d?(?![\d.])")
"""Not 1.000, which may be a thousand, nor 1.10, which may be the next after 1.9."""


def unify(rollouts: Sequence[ImportedRollout]) -> list[str]:
    """Spells as it first was each name that differs only in case or the like. Returns notes."""
    read, doubts = [], []
    for kind, plain in (("policy", worded), ("task", worded), ("condition", _level)):
        first: dict[str, str] = {}
        names = dict.fromkeys(getattr(each, kind) for each in rollouts)
        spelt = {name: first.setdefault(plain(name), name) for name in names}
        read += [f"{name!r} as {proper!r}" for name, proper in spelt.items() if name != proper]
        for each in rollouts:
            setattr(each, kind, spelt[getattr(each, kind)])
        uses = Counter(getattr(each, kind) for each in rollouts)
        doubts += [
            f"The {kind} {rare!r} has {uses[rare]:,} rollout(s), and {usual!r} has "
            f"{uses[usual]:,}. They are counted apart; if they are one, mend it and import again."
            for rare, usual in (_near_misses(uses) if plain is worded else ())
        ]
    more = f", and {len(read) - _MOST_SHOWN} more" if len(read) > _MOST_SHOWN else ""
    return [f"Read {', '.join(read[:_MOST_SHOWN])}{more}."] * bool(read) + doubts


def _level(condition: str) -> str:
    """With one spelling for each number, since a data frame writes 1 as 1.0."""
    return _DECIMAL.sub(lambda number: repr(float(number[0])).removesuffix(".0"), folded(condition))


def _near_misses(uses: Counter[str]) -> Iterator[tuple[str, str]]:
    """A name, and a like one that is twice as common. `pi0` and `pi05` differ on purpose."""
    digits = {name: re.sub(r"\D", "", name) for name in uses}
    for rare in sorted(uses, key=uses.__getitem__)[:_RAREST_CHECKED]:
        usual = {
            worded(name): name
            for name, count in uses.items()
            if count >= 2 * uses[rare] and digits[name] == digits[rare]
        }
        for near in difflib.get_close_matches(worded(rare), usual, n=1, cutoff=0.85):
            yield rare, usual[near]
