"""Which policies still need trials, after each scene. The order of scenes must have been drawn at
random across tasks: tasks run in blocks would let one task's difference pass for the overall one.

A rule follows many studies at once, so that a simulation runs the very rule that a study does.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray
from scipy import special

from robotrial.statistics.betting import evidence, leader, log_gains
from robotrial.statistics.estimation import ALPHA
from robotrial.statistics.sample import Floats
from robotrial.statistics.spending import Signs

Flags = NDArray[np.bool_]

LEAST_HOPE = 0.2
"""A pair is given up when its chance of being separated falls below this."""
_PRICE_OF_LOOKS = 0.14
"""What the spending test's last threshold adds to the fixed test's z: 2.1 in place of 1.96."""
_HOPED_MARGIN = 0.7
"""How far past that threshold z is expected to end, if the study has 80% power."""


class Rule(ABC):
    running: Flags
    """(studies, policies): who is to run the next scene."""

    @abstractmethod
    def add_scene(self, means: Floats, cautious: Floats | None = None) -> None:
        """Takes (studies, policies) means from 0 to 1, and the same with voids as failures. Those
        of a policy that is not running are ignored."""


class Bets:
    """Many betting tests at once, with the p-values of `betting_p_value`."""

    def __init__(self, levels: Floats) -> None:
        self._levels = levels
        self._totals, self._favoured = np.zeros((2, len(levels)))
        self._log_wealth, self._most = log_gains(self._totals), np.ones(len(levels))

    def add(self, differences: Floats) -> None:
        self._log_wealth += log_gains(differences)
        self._totals += differences
        now = evidence(self._log_wealth)
        self._favoured = np.where(now > self._most, leader(self._totals), self._favoured)
        self._most = np.maximum(self._most, now)

    @property
    def stopped(self) -> Floats:
        return np.where(1 / self._most <= self._levels, self._favoured, 0.0)


class PairRule(Rule):
    """Tests each declared pair at an equal share of alpha, while both of its policies run.

    A pair is decided once it is separated, also with its leader's voids as failures, or once it is
    unlikely ever to be. A policy runs until all its pairs are decided, and one that is in no pair
    until all are. Giving a pair up adds no false claim.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[int, int]],
        policies: int,
        scenes: int,
        alpha: float = ALPHA,
        *,
        spending: bool = False,
        sparing: bool = True,
        studies: int = 1,
    ) -> None:
        """Without `sparing`, all run until every pair is separated at once."""
        self._sides = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        self._members = (self._sides[:, :, None] == np.arange(policies)).any(axis=0)
        self._members |= ~self._members.any(axis=0)
        self._scenes, self._alpha, self._spending, self._sparing = scenes, alpha, spending, sparing
        self._seen, shape = 0, (studies, len(pairs))
        levels = np.full(math.prod(shape), alpha / len(pairs))
        # As counted, with the first's voids as failures, and with the second's.
        self._tests = [Signs(levels, scenes) if spending else Bets(levels)]
        self._totals, self._squares = np.zeros((1, *shape)), np.zeros(shape)
        self.running = np.ones((studies, policies), dtype=bool)
        self.separated = np.zeros(shape)
        """(studies, pairs): 1 or -1 for the side that won, and otherwise 0."""
        self.futile = np.zeros(shape, dtype=bool)

    def add_scene(self, means: Floats, cautious: Floats | None = None) -> None:
        a, b = self._sides
        tested = self.running[:, a] & self.running[:, b]
        leads = [means[:, a] - means[:, b]]
        if len(self._tests) == 1 and cautious is not None and (cautious != means).any():
            self._tests += [deepcopy(self._tests[0]) for _ in "ab"]
            self._totals = self._totals.repeat(3, axis=0)
        if len(self._tests) > 1:
            least = means if cautious is None else cautious
            leads += [least[:, a] - means[:, b], means[:, a] - least[:, b]]
        differences = np.where(tested, leads, 0.0)
        for test, each in zip(self._tests, differences, strict=True):
            test.add(each.ravel())
        self._seen += 1
        self._totals += differences
        self._squares += differences[0] ** 2
        latest = np.where(tested, self._separated(), 0.0)
        if self._sparing:
            self.separated = np.where(self.separated != 0, self.separated, latest)
            self.futile = (self.futile | self._hopeless()) & (self.separated == 0)
            self.running &= ((self.separated == 0) & ~self.futile) @ self._members
        else:
            self.separated = np.where(tested, latest, self.separated)
            self.running &= ~self.separated.all(axis=1, keepdims=True)

    def _separated(self) -> Floats:
        stopped = np.reshape([test.stopped for test in self._tests], self._totals.shape)
        won = np.where(stopped == leader(self._totals), stopped, 0.0)
        if len(won) == 1:
            return np.asarray(won[0])
        return np.where(np.where(won[0] > 0, won[1], won[2]) == won[0], won[0], 0.0)

    def _hopeless(self) -> Flags:
        """By the chance of reaching even the whole of alpha, if the rest of the scenes showed the
        difference that a study of this size finds four times in five."""
        if (done := self._seen / self._scenes) >= 1:
            return np.zeros_like(self.futile)
        if self._spending:
            needed = _PRICE_OF_LOOKS - special.ndtri(self._alpha / 2)
        else:
            # Wealth is near sqrt(pi / 2V) exp(z² / 2), where V is the sum of squares at the end.
            spread = np.maximum(1, 2 * self._squares / done / math.pi)
            needed = np.sqrt(np.log(spread / self._alpha**2))
        z = np.abs(self._totals[0]) / np.sqrt(np.maximum(self._squares, 1e-18))
        expected = z * math.sqrt(done) + (needed + _HOPED_MARGIN) * (1 - done)
        return np.asarray(special.ndtr((expected - needed) / math.sqrt(1 - done)) < LEAST_HOPE)
