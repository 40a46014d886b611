"""An exact sign test that spends its error evenly over a planned number of scenes.

It is for a yes or a no, with one rollout of each policy a scene. Given which scenes two equal
policies differ on, who wins each is a fair coin, so the chance of every lead is known. After scene
t of N, the largest leads are ruled out for as long as all that was ever ruled out has a chance of
at most level * t / N. The test stops at a lead that is ruled out. With repeats or graded scores,
equal means do not make the signs fair, and it errs far too often.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from robotrial.statistics.sample import Floats

TEST = "exact sequential sign"
_MOST_SCENES = 5_000
"""The work grows as the scenes to the power 1.5, so larger studies bet."""
INTERVAL_SHARE = 0.25
"""Of alpha, for Tango's interval where the test ended. With all of alpha it would cover 91%."""

_ROUNDING = 1e-15
_GRID = 2.0 ** np.concatenate([np.arange(-24, -5), np.arange(-5, 20, 1 / 8)])


@dataclass(frozen=True)
class Budget:
    """What a frozen plan gave one pair."""

    scenes: int
    alpha: float
    pairs: int = 1
    ended: bool = True
    """False while the pair awaits trials."""

    @property
    def level(self) -> float:
        return self.alpha / self.pairs


def holds(scenes: int, rollouts_a_scene: int, binary: bool) -> bool:
    return binary and rollouts_a_scene == 1 and 0 < scenes <= _MOST_SCENES


class Signs:
    """Many such tests at once, one for each of `levels`."""

    def __init__(self, levels: Floats, scenes: int, base: int | None = None) -> None:
        """With `base`, all see the same scenes, and each test after that one rules out what that
        one does. Only the excess of its level is then its own to spend."""
        self._base, self._seen = base, 0
        self._rates = levels / scenes
        if base is not None:
            self._rates[base + 1 :] -= self._rates[base]
        self._chances = np.ones((len(levels), 1))
        """Under equality, of each size of lead with the test still going."""
        self._spent = np.zeros(len(levels))
        self._leads = np.zeros(len(levels), dtype=np.int64)
        self._favoured = np.zeros(len(levels))

    def add(self, differences: Floats) -> None:
        """Each test's next scene: 1, 0 or -1."""
        before, moved = self._chances, (differences != 0)[:, None]
        halves = before * (moved / 2)
        now = np.zeros((len(before), before.shape[1] + 1))
        now[:, :-1] = before * ~moved
        now[:, 1:] += halves
        now[:, :-2] += halves[:, 1:]
        now[:, 1] += halves[:, 0]
        self._seen += 1
        self._leads += differences.astype(np.int64)
        left = self._rates * self._seen - self._spent
        if (base := self._base) is not None:
            now[base + 1 :] *= _kept(now[base, None], left[base, None])
        kept = _kept(now, left)
        self._spent += (now * np.logical_not(kept)).sum(axis=1)
        limits = kept.sum(axis=1)
        self._chances = (now * kept)[:, : max(1, limits.max())]
        stops = (np.abs(self._leads) >= limits) & (self._favoured == 0)
        self._favoured[stops] = np.sign(self._leads[stops])

    @property
    def stopped(self) -> Floats:
        """1 or -1 for the side that each has stopped for, and otherwise 0."""
        return self._favoured


def _kept(chances: Floats, left: Floats) -> NDArray[np.bool_]:
    return np.asarray(chances[:, ::-1].cumsum(axis=1)[:, ::-1] > left[:, None] + _ROUNDING)


def spending_p_value(differences: Floats, budget: Budget) -> float:
    """The least level on a grid from which all larger ones have stopped. It is at most the
    budget's level exactly if that test has stopped, for the policy that still leads."""
    return _p_value(tuple(differences.tolist()), budget)


@lru_cache(maxsize=4096)
def _p_value(differences: tuple[float, ...], budget: Budget) -> float:
    levels = budget.alpha * _GRID
    levels = np.sort(
        [*levels[(levels < 1) & ~np.isclose(levels, budget.level, atol=0)], budget.level]
    )
    tests = Signs(levels, budget.scenes, base=int(levels.searchsorted(budget.level)))
    for difference in differences:
        tests.add(np.full(len(levels), difference))
    least = np.flatnonzero(tests.stopped == 0).max(initial=-1) + 1
    if least == len(levels) or tests.stopped[least] * sum(differences) <= 0:
        return 1.0
    # Multiplied by the number of pairs again, it must not be rounded up past alpha.
    return float(levels[least]) * (1 - 1e-12)
