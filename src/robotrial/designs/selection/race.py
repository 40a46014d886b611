"""Dropping policies as they fall behind, by a one-sided bet of every policy against every other.

If i is the best, or as good as the best, then betting that j beats it is at most a fair game, and
the wealth ever reaches (K - 1) / alpha with chance at most alpha / (K - 1). It has K - 1 rivals,
so it is dropped with chance at most alpha. That holds for repeats and graded scores too.

Of two equal policies either may be dropped, which would call the other the best. So two get the
threshold of three.
"""

import numpy as np

from robotrial.statistics.betting import evidence, log_gains
from robotrial.statistics.sample import Floats
from robotrial.statistics.stopping import Rule


def stakes(policies: int) -> int:
    """How many bets alpha is split among."""
    return max(policies - 1, 2)


class Race(Rule):
    """It ends when one policy is left. A bet on a policy counts its voids as failures, so the
    policy with the highest total is never dropped."""

    def __init__(self, policies: int, alpha: float, studies: int = 1) -> None:
        self._threshold = stakes(policies) / alpha
        self._log_wealth = _gains(np.zeros((studies, policies, policies)))
        self._totals = np.zeros((2, studies, policies))
        self.running = np.ones((studies, policies), dtype=bool)
        self.kept = self.running.copy()
        """(studies, policies): those that may still be the best."""
        self.dropped_by = np.full((studies, policies), -1)

    def add_scene(self, means: Floats, cautious: Floats | None = None) -> None:
        least = means if cautious is None else cautious
        both = self.running[:, :, None] & self.running[:, None, :]
        self._log_wealth += _gains(np.where(both, least[:, :, None] - means[:, None, :], 0.0))
        self._totals += np.where(self.running, [least, means], 0.0)
        wealth = np.where(both, evidence(self._log_wealth), 0.0)
        dropped = wealth.max(axis=1) >= self._threshold
        self.dropped_by[dropped] = wealth.argmax(axis=1)[dropped]
        self.kept &= ~dropped
        self.running = self.kept & (self.kept.sum(axis=1, keepdims=True) > 1)

    def ranking(self, study: int = 0) -> list[int]:
        """Of those kept, the leader first. Voids count as failures, so that a second chance never
        wins. Ties go to the earlier policy."""
        cautious, counted = self._totals[:, study].round(9)
        kept = np.flatnonzero(self.kept[study]).tolist()
        return sorted(kept, key=lambda at: (-cautious[at], -counted[at]))

    def totals(self, study: int = 0) -> Floats:
        """Each policy's sum over the scenes that it ran."""
        return np.asarray(self._totals[1, study].round(9))


def _gains(differences: Floats) -> Floats:
    return log_gains(differences, sides=1)
