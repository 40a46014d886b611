"""Inference that stays valid however often one looks, by betting on each scene's difference.

A gambler stakes a share of their wealth on each difference d in [-1, 1]. If d has mean zero the
game is fair, and by Ville's inequality wealth ever reaches 1 / alpha with chance at most alpha.
Wealth is averaged over ten shares and both directions.
"""

import math

import numpy as np

from robotrial.statistics.intervals import boundary
from robotrial.statistics.results import Interval
from robotrial.statistics.sample import Floats

_SHARES = np.arange(0.05, 1, 0.1)
_STEPS = 24
_ROUNDING = 1e-9


def log_gains(differences: Floats, mean: float = 0.0, sides: int = 2) -> Floats:
    """(10 * sides, ...) log returns of the bets against `mean`, scaled so that none can lose
    everything. With one side, they are the bets that the true mean is higher."""
    stakes = np.concatenate([_SHARES / (1 + mean), -_SHARES / (1 - mean)][:sides])
    return np.asarray(np.log1p(np.multiply.outer(stakes, differences - mean)))


def evidence(log_wealth: Floats) -> Floats:
    """The mean wealth over the first axis. It is held within what a float can carry."""
    return np.asarray(np.exp(log_wealth.clip(-700, 700)).sum(axis=0) / len(log_wealth))


def leader(totals: Floats) -> Floats:
    """1 where a sum of differences favours the first policy, -1 the second, and 0 neither."""
    return np.where(np.abs(totals) < _ROUNDING, 0.0, np.sign(totals))


def betting_p_value(differences: Floats) -> float:
    """One over the most wealth so far, unless that was won on a policy that no longer leads."""
    wealth, leaders = evidence(log_gains(differences).cumsum(axis=1)), leader(differences.cumsum())
    best = int(wealth.argmax())
    return 1 / max(1.0, float(wealth[best])) if leaders[best] * leaders[-1] > 0 else 1.0


def confidence_sequence(differences: Floats, alpha: float) -> Interval:
    """The means that the bets never refuted, widened if need be to hold the observed mean."""
    observed = math.fsum(differences.tolist()) / len(differences)
    lower, upper = _lower(differences, alpha, 0), -_lower(-differences, alpha, 0)
    if lower >= upper:
        # Early and late scenes contradict each other. The last look alone is valid too.
        lower, upper = _lower(differences, alpha, -1), -_lower(-differences, alpha, -1)
    return min(lower, observed) + 0.0, max(upper, observed) + 0.0


def _lower(differences: Floats, alpha: float, first_look: int) -> float:
    running = differences.cumsum() / np.arange(1, len(differences) + 1)

    def rejects(mean: float) -> bool:
        # Wealth is convex in the mean and at most 1 at the running mean, so this turns once.
        wealth = evidence(log_gains(differences, mean).cumsum(axis=1))
        return bool(((wealth >= 1 / alpha) & (running > mean))[first_look:].any())

    return boundary(rejects, 1.0, -1.0, _STEPS)
