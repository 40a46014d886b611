"""Which rollouts of two policies are set against each other, so that like meets like.

A policy that is worse under every condition must not win by having met the easy ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from robotrial.statistics.sample import ByCondition, Sample, Scenes, codes

_MOST_LOST = 0.1
"""The share of scenes that may lie in tasks with few pairs, as a stray void leaves them."""


@dataclass(frozen=True)
class Match:
    """The scenes of each side that are compared. If paired, they are in one order.

    Attributes:
        by_condition: Whether the policies met conditions in different proportions. Unpaired
            scenes then have a stratum for each task and set of conditions.
    """

    a: Scenes
    b: Scenes
    paired: bool
    by_condition: bool = False


def matched(a: Sample, b: Sample) -> Match:
    """Pairs, unless they would discard most scenes of both sides, in all or in some tasks."""
    if a.conditions is not None and b.conditions is not None and not _alike(a, b):
        return _by_condition(a, b)
    all_a, all_b = a.by_scene, b.by_scene
    if all_a and all_a.keys == all_b.keys and len(all_a.rows) == len(all_a):
        return Match(all_a, all_b, paired=True)
    shared = [key for key in all_a.rows if key in all_b.rows]
    apart = _in_shared_strata(all_a, all_b)
    if not _enough(len(shared), *apart) or _loses_tasks(shared, all_a, all_b):
        return Match(*apart, paired=False)
    first, second = (side.take([side.rows[key] for key in shared]) for side in (all_a, all_b))
    return Match(first, second, paired=True)


def mix_gap(a: Scenes, b: Scenes) -> float:
    """The most by which the mix of strata alone could set two equal policies apart."""
    in_a, in_b = (Counter(stratum for stratum, _ in side.keys) for side in (a, b))
    excess = sum(abs(count * len(b) - in_b[stratum] * len(a)) for stratum, count in in_a.items())
    return excess / (2 * len(a) * len(b))


def _enough(pairs: int, a: Scenes, b: Scenes) -> bool:
    return pairs > 0 and 2 * pairs >= min(len(a), len(b))


def _loses_tasks(pairs: Iterable[tuple[str, *tuple[object, ...]]], a: Scenes, b: Scenes) -> bool:
    """Whether pairs would speak for some tasks only, though both policies met the others too."""
    in_a, in_b, paired = (Counter(key[0] for key in keys) for keys in (a.keys, b.keys, pairs))
    met = in_a & in_b
    lost = sum(scenes for stratum, scenes in met.items() if 2 * paired[stratum] < scenes)
    return lost > _MOST_LOST * met.total()


def _in_shared_strata(a: Scenes, b: Scenes) -> tuple[Scenes, Scenes]:
    both = {stratum for stratum, _ in a.keys} & {stratum for stratum, _ in b.keys}
    first, second = (
        side.take([row for row, (stratum, _) in enumerate(side.keys) if stratum in both])
        for side in (a, b)
    )
    return first, second


def _alike(a: Sample, b: Sample) -> bool:
    """Whether conditions can be ignored: each task has one mix, or each scene has on both sides."""
    if a.mixes == b.mixes and len(a.by_scene.rows) == len(a.by_scene):
        return True
    found = {(key[0], mix) for side in (a, b) for key, mix in side.mixes.items()}
    return len(found) == len({stratum for stratum, _ in found})


def _by_condition(a: Sample, b: Sample) -> Match:
    ours, theirs = a.by_condition, b.by_condition
    apart = _in_shared_strata(_under_shared(a, theirs), _under_shared(b, ours))
    both = {
        key: common
        for key in sorted(key for key in ours if key[1] is not None and key in theirs)
        if (common := ours[key].keys() & theirs[key].keys())
    }
    if not _enough(len(both), *apart) or _loses_tasks(both, a.by_scene, b.by_scene):
        if not _unlike_within_tasks(a, b):
            return Match(*_in_shared_strata(a.by_scene, b.by_scene), paired=False)
        return Match(*apart, paired=False, by_condition=True)
    moved = {key for key in both if a.mixes[key] != b.mixes[key]}
    first, second = (
        _scenes(
            [(key[0], key[1], [cells[key][c] for c in both[key]], key in moved) for key in both],
        )
        for cells in (ours, theirs)
    )
    crossed = any(key[1] is not None and key in theirs and key not in both for key in ours)
    return Match(first, second, True, bool(moved) or crossed)


def _unlike_within_tasks(a: Sample, b: Sample) -> bool:
    in_a, in_b = (Counter((key[0], mix) for key, mix in s.mixes.items()) for s in (a, b))
    of_a, of_b = (Counter(key[0] for key in side.mixes) for side in (a, b))
    return any(in_a[each] * of_b[each[0]] != in_b[each] * of_a[each[0]] for each in in_a | in_b)


def _under_shared(sample: Sample, other: ByCondition) -> Scenes:
    """Under the conditions that the other policy met in that task, which count equally."""
    met: defaultdict[str, set[str]] = defaultdict(set)
    for key, cells in other.items():
        met[key[0]].update(cells)
    rows = [
        (repr((key[0], names)), key[1], [cells[name] for name in names], True)
        for key, cells in sample.by_condition.items()
        if (names := sorted(cells.keys() & met[key[0]]))
    ]
    return _scenes(sorted(rows, key=lambda row: (row[0], row[1] or "", row[2])))


def _scenes(rows: list[tuple[str, str | None, list[list[float]], bool]]) -> Scenes:
    """From each scene's stratum, key, values by condition, and whether conditions count equally."""
    repeats = [sum(map(len, cells)) for _, _, cells, _ in rows]
    return Scenes(
        keys=[(stratum, key) for stratum, key, _, _ in rows],
        strata=codes([row[0] for row in rows]),
        groups=np.zeros(len(rows), dtype=np.int64),
        totals=np.array([_total(cells, equally) for _, _, cells, equally in rows]),
        repeats=np.array(repeats, dtype=np.int64),
    )


def _total(cells: Collection[list[float]], equally: bool) -> float:
    if not equally or len(set(map(len, cells))) == 1:
        return math.fsum(value for values in cells for value in values)
    mean = math.fsum(math.fsum(values) / len(values) for values in cells) / len(cells)
    return mean * sum(map(len, cells))
