"""When a study may end early."""

from collections.abc import Iterable, Mapping

import numpy as np

from robotrial.statistics.betting import evidence, leader, log_gains
from robotrial.statistics.estimation import ALPHA


class StoppingRule:
    """Stops once the betting test has separated every declared pair, with alpha split among them.

    Its p-values are those of `compare(..., order=...)` on the same scenes in the same order, so
    Holm's correction separates every pair in the report. To resume, add the finished scenes again.
    The order must have been drawn at random across tasks before the first trial: tasks run in
    blocks would let one task's difference pass for the overall one.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]], alpha: float = ALPHA) -> None:
        self._pairs = list(pairs)
        self._alpha = alpha
        self._log_wealth = log_gains(np.zeros(len(self._pairs)))
        self._most_evidence = np.ones(len(self._pairs))
        self._totals = np.zeros(len(self._pairs))
        self._favoured = np.zeros(len(self._pairs))
        """Who led when each pair's evidence was at its most."""

    def add_scene(self, means: Mapping[str, float | None]) -> None:
        """Take each policy's mean outcome on the next completed scene.

        A policy that is absent, None or NaN leaves its pairs as they were.
        """
        values = np.array([(means.get(a), means.get(b)) for a, b in self._pairs], dtype=np.float64)
        if ((values < 0) | (values > 1)).any():
            raise ValueError(f"a scene's means lie in [0, 1], unlike {dict(means)}")
        a, b = values.reshape(-1, 2).T
        differences = np.nan_to_num(a - b)
        self._log_wealth += log_gains(differences)
        self._totals += differences
        now = evidence(self._log_wealth)
        self._favoured = np.where(now > self._most_evidence, leader(self._totals), self._favoured)
        self._most_evidence = np.maximum(self._most_evidence, now)

    @property
    def should_stop(self) -> bool:
        """All that the operator may be told: it names no policy and no direction."""
        p_values = self.p_values.values()
        return bool(p_values) and max(p_values) * len(p_values) <= self._alpha

    @property
    def p_values(self) -> dict[tuple[str, str], float]:
        """Unadjusted. Showing these during a study would unblind it."""
        p_values = np.where(self._favoured * leader(self._totals) > 0, 1 / self._most_evidence, 1.0)
        return dict(zip(self._pairs, p_values.tolist(), strict=True))
