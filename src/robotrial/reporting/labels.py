"""One rule for short labels: leave out the words that names share, and keep what differs."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from robotrial.analysis.results import Results

GAP = "…"
POLICY_CHARACTERS, _TASK_CHARACTERS = 24, 42
# A word ends with its separator. The hyphen of an exponent and the point of a decimal are none.
_WORD = re.compile(r"(?:\de-\d|\d\.\d|[^\s_/:,.-])*[\s_/:,.-]*")
_SEPARATORS = " _/:,.-"
_Words = tuple[str, ...]


def short(names: Iterable[str], most: int) -> dict[str, str]:
    """A label of at most `most` characters for each name. No two are the same."""
    words = {n: tuple(filter(None, _WORD.findall(" ".join(n.split())))) for n in names}
    families, labels = defaultdict(list), dict[str, str]()
    for name, each in words.items():
        families[each[:1]].append(name)
    for family in families.values():
        kin = [words[name] for name in family]
        if all(len("".join(each)) <= most for each in kin):
            labels |= {name: "".join(words[name]) for name in family}
        else:
            labels |= zip(family, _abridged(kin, most, headed=len(families) > 1), strict=True)
    return _distinct({name: labels[name] for name in words}, most)


def _abridged(kin: Sequence[_Words], most: int, headed: bool) -> Iterable[str]:
    """Of names that begin alike. If `headed`, their first word tells them from other names."""
    start = end = 0
    if len(kin) > 1:
        spare = min(map(len, kin)) - 1
        start = min(_alike(kin), spare)
        end = min(_alike(each[::-1] for each in kin), spare - start)
    shared = Counter(word for each in kin for word in set(each))
    following = Counter(each[: at + 1] for each in kin for at in range(len(each)))
    for each in kin:
        kept = set(range(start, len(each) - end)) | ({0} if headed else set())
        # Where it parts from another name, it needs its word.
        needed = {at for at in kept if not at or following[each[: at + 1]] < following[each[:at]]}
        middle = len(each) / 2
        for at in sorted(kept - needed, key=lambda at: (-shared[each[at]], abs(at - middle))):
            if len(_joined(each, kept)) > most and len(kept) > 1:
                kept.remove(at)
        yield _cut(_joined(each, kept), most)


def _alike(kin: Iterable[_Words]) -> int:
    """How many words they all begin with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*kin, strict=False))))


def _joined(words: _Words, kept: Collection[int]) -> str:
    text = ""
    for at, word in enumerate(words):
        text = text + word if at in kept else text.rstrip(_SEPARATORS + GAP) + GAP
    return text


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}{GAP}{text[-(most // 2) :]}"


def _distinct(labels: dict[str, str], most: int) -> dict[str, str]:
    """Those that are still alike are numbered."""
    taken, number = Counter(labels.values()), 0
    for name in [name for name, label in labels.items() if taken[label] > 1]:
        stem = labels[name]
        while labels[name] in taken:
            number += 1
            labels[name] = f"{_cut(stem, most - len(f' #{number}'))} #{number}"
    return labels


def _policies(results: Results) -> dict[str, str]:
    return short(results.policies, POLICY_CHARACTERS)


def _tasks(results: Results) -> dict[str, str]:
    return short(results.by_task, _TASK_CHARACTERS)


def short_names(results: Results) -> dict[str, str]:
    """Each policy's label, which is the same wherever it stands."""
    return results.of(_policies)


def short_tasks(results: Results) -> dict[str, str]:
    return results.of(_tasks)


def explained(labels: dict[str, str]) -> str:
    """A sentence with one example, or nothing if no name is shortened."""
    cut = (f"{label} is {name}" for name, label in labels.items() if GAP in label and label != name)
    return f"Names are shortened: {example}." if (example := next(cut, "")) else ""
