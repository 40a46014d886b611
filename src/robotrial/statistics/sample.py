"""One policy's values for one outcome, and their reduction to one row a scene."""

import math
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = Collection[Hashable]
Order = Iterable[tuple[Hashable, Hashable]]
"""Scenes as (stratum, scene key), in the random order that was fixed before the first trial."""

SceneKey = tuple[str, str | None]
Place = tuple[str, str | None, int]
"""A scene's key, and the index of its one rollout if that key is unknown."""
ByCondition = dict[Place, dict[str, list[float]]]

_OF_LAYOUT = ("rollouts", "weights", "evenly_weighted", "rows")


@dataclass(frozen=True, eq=False)
class Scenes:
    """A row a scene, in an order that does not depend on the order of the rollouts."""

    keys: list[SceneKey]
    strata: Ints
    groups: Ints
    totals: Floats
    repeats: Ints

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def means(self) -> Floats:
        return self.totals / self.repeats

    @cached_property
    def rollouts(self) -> int:
        return int(self.repeats.sum())

    @cached_property
    def weights(self) -> Floats:
        """Groups count equally, and so do the scenes of a group. Sums to one."""
        sizes = np.bincount(self.groups)
        return np.asarray(1 / (sizes[self.groups] * np.count_nonzero(sizes)))

    @cached_property
    def evenly_weighted(self) -> bool:
        return bool((self.weights == self.weights[0]).all())

    @cached_property
    def unanimous(self) -> bool:
        """Whether every scene's rollouts all succeeded or all failed, so repeats added nothing."""
        return bool(((self.totals == 0) | (self.totals == self.repeats)).all())

    @cached_property
    def rows(self) -> dict[SceneKey, int]:
        """The row of each scene whose key is known."""
        return {key: row for row, key in enumerate(self.keys) if key[1] is not None}

    def average(self, values: Floats) -> float:
        """The weighted mean of a value a scene, rounded once so that a plain rate is k/n."""
        if self.evenly_weighted:
            return math.fsum(values.tolist()) / len(self)
        mean = math.fsum((self.weights * values).tolist())
        return float(min(max(mean, values.min()), values.max()))

    def take(self, rows: list[int]) -> "Scenes":
        if len(rows) == len(self) and rows == sorted(rows):
            return self
        keys = [self.keys[row] for row in rows]
        return Scenes(
            keys, self.strata[rows], self.groups[rows], self.totals[rows], self.repeats[rows]
        )

    def in_order(self, order: Order) -> list[int]:
        """Rows in the planned order. Planned scenes that have no value yet are passed over."""
        planned = dict.fromkeys((str(stratum), _label(scene)) for stratum, scene in order)
        rows = [self.rows[key] for key in planned if key in self.rows]
        if len(rows) < len(self):
            stray = next(key for key in self.keys if key[1] is None or key not in planned)
            raise ValueError(f"scene {stray} has a value but no place in the order")
        return rows


@dataclass(frozen=True, eq=False)
class Sample:
    """One policy's values for one outcome. Every sequence has an entry a rollout.

    Build it once and reuse it: it keeps its scene means. Labels are compared as text.

    Attributes:
        values: 0 or 1, or anything between if `graded`. None and NaN are unscored and left out.
        strata: The task. Without it, all rollouts are of one task.
        scenes: The scene within its task. A rollout with None, or all of them if this is left
            out, is a scene of its own that pairs with nothing.
        graded: Whether the outcome is a score, such as progression, rather than a yes or no.
        groups: If given, groups of tasks (such as suites) count equally, whatever their size.
        unit: What `scenes` stand for, which results repeat.
        conditions: What else, besides its task, makes a rollout easy or hard. Two policies are
            compared within conditions.
        awaited: Whether a rollout that has no value may still get one.
        open_ended: Whether the values are shares of a range that the data gave, which a scene
            that was not drawn may leave.
    """

    values: Collection[float | None]
    strata: Labels | None = None
    scenes: Labels | None = None
    graded: bool = False
    groups: Labels | None = None
    unit: str = "scene"
    conditions: Labels | None = None
    awaited: Collection[bool] | None = None
    open_ended: bool = False

    def __post_init__(self) -> None:
        for name in ("strata", "scenes", "groups", "conditions", "awaited"):
            labels = getattr(self, name)
            if labels is not None and len(labels) != len(self.values):
                raise ValueError(f"{len(labels)} {name} were given for {len(self.values)} values")
        values = self.numbers[~np.isnan(self.numbers)]
        valid = (values >= 0) & (values <= 1) if self.graded else (values == 0) | (values == 1)
        if not valid.all():
            rule = "graded values lie in [0, 1]" if self.graded else "binary values are 0 or 1"
            raise ValueError(f"{rule}, but one is {values[~valid][0]}")

    @cached_property
    def numbers(self) -> Floats:
        return np.array(self.values, dtype=np.float64)

    @cached_property
    def by_scene(self) -> Scenes:
        kept = ~np.isnan(self.numbers)
        values = self.numbers[kept]
        only = tuple if len(values) == len(kept) else partial(_only, kept.tolist())
        columns = (
            (None,) * len(values) if labels is None else only(labels)
            for labels in (self.strata, self.scenes, self.groups)
        )
        empty, rows, ranks = _layout(*columns)
        if self.graded and len(empty) < len(values):
            # Summed exactly, since a running sum would depend on the order of the rollouts.
            ordered = iter(values[rows.argsort()].tolist())
            totals = np.array([math.fsum(islice(ordered, n)) for n in empty.repeats.tolist()])
        else:
            totals = np.bincount(rows, values, len(empty)).astype(np.float64)
        totals = totals[np.lexsort((totals, ranks))]
        scenes = Scenes(empty.keys, empty.strata, empty.groups, totals, empty.repeats)
        # What follows from the labels alone is worked out once for all outcomes.
        vars(scenes).update((name, getattr(empty, name)) for name in _OF_LAYOUT if empty)
        return scenes

    @cached_property
    def by_condition(self) -> ByCondition:
        """Each scene's values under each of its conditions."""
        columns = (
            (None,) * len(self.values) if labels is None else labels
            for labels in (self.strata, self.scenes, self.conditions)
        )
        found: ByCondition = {}
        rollouts = zip(self.numbers.tolist(), *columns, strict=True)
        for at, (value, stratum, scene, condition) in enumerate(rollouts):
            if not math.isnan(value):
                place = str(stratum), (key := _label(scene)), -1 if key else at
                found.setdefault(place, {}).setdefault(str(condition), []).append(value)
        return found

    @cached_property
    def mixes(self) -> dict[Place, frozenset[tuple[str, float]]]:
        """The share of each scene's rollouts that each condition has."""
        return {
            place: frozenset((name, len(values) / rollouts) for name, values in cells.items())
            for place, cells in self.by_condition.items()
            for rollouts in [sum(map(len, cells.values()))]
        }

    @cached_property
    def outstanding(self) -> int:
        return 0 if self.awaited is None else sum(self.awaited)

    @cached_property
    def extremes(self) -> tuple["Sample", "Sample"]:
        """The finished sample if every awaited value turns out 0, and if every one is 1."""
        if not self.outstanding:
            return self, self
        awaited = np.array(self.awaited, dtype=bool)
        worst, best = (
            replace(self, values=np.where(awaited, value, self.numbers), awaited=None)
            for value in (0.0, 1.0)
        )
        return worst, best


def _only(flags: list[bool], labels: Labels) -> tuple[Hashable, ...]:
    return tuple(compress(labels, flags))


@lru_cache(maxsize=64)
def _layout(strata: Labels, scenes: Labels, groups: Labels) -> tuple[Scenes, Ints, Ints]:
    """The scenes without their totals, each rollout's row, and each row's rank by its labels.

    A report takes many outcomes of the same rollouts. Only scenes without keys share a rank.
    """
    labels = [
        (str(stratum), key or "", str(group), -1 if key else at)
        for at, (stratum, key, group) in enumerate(
            zip(strata, map(_label, scenes), groups, strict=True)
        )
    ]
    row_of = {label: row for row, label in enumerate(sorted(set(labels)))}
    if len({(stratum, key, at) for stratum, key, _, at in row_of}) < len(row_of):
        raise ValueError("a scene's rollouts must all be in one group")
    rows = np.array([row_of[label] for label in labels], dtype=np.int64)
    empty = Scenes(
        keys=[(stratum, key or None) for stratum, key, _, _ in row_of],
        strata=codes([label[0] for label in row_of]),
        groups=codes([label[2] for label in row_of]),
        totals=np.zeros(len(row_of)),
        repeats=np.bincount(rows),
    )
    return empty, rows, codes([label[:3] for label in row_of])


def _label(scene: Hashable) -> str | None:
    # Data frames spell a missing key as NaN, and tables as an empty cell.
    if scene is None or (isinstance(scene, float) and math.isnan(scene)):
        return None
    return str(scene) or None


def codes(labels: Labels) -> Ints:
    code = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    return np.array([code[label] for label in labels], dtype=np.int64)
