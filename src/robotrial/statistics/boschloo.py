"""Exact tests of two independent rates. Both are twice the smaller one-sided p-value."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from robotrial.statistics.sample import Floats

MOST_ROLLOUTS = 5_000
"""Boschloo's cost outgrows the data. Past this, Fisher's p-value is barely larger, and is used."""

_NEGLIGIBLE_LOG = 25.0


def fisher(hits_a: int, size_a: int, hits_b: int, size_b: int) -> float:
    tails = _fisher(hits_a, size_a, hits_b, size_b), _fisher(hits_b, size_b, hits_a, size_a)
    return min(1.0, 2 * min(tails))


@lru_cache(maxsize=4096)
def boschloo(hits_a: int, size_a: int, hits_b: int, size_b: int) -> float:
    """The largest chance, over all common rates, of a table that Fisher's test finds as extreme."""
    if hits_a * size_b == hits_b * size_a:
        return 1.0
    if hits_a * size_b < hits_b * size_a:
        return boschloo(hits_b, size_b, hits_a, size_a)
    observed = _fisher(hits_a, size_a, hits_b, size_b)
    if observed == 0:
        return 0.0
    return min(1.0, 2 * _largest_mixture(_extreme_given_total(size_a, size_b, observed)))


def _log_choose(size: int) -> Floats:
    log_factorial = special.gammaln(np.arange(size + 1) + 1)
    return np.asarray(log_factorial[-1] - log_factorial - log_factorial[::-1])


def _fisher(hits_a: int, size_a: int, hits_b: int, size_b: int) -> float:
    """The chance that a has this many of the hits, or more."""
    total = hits_a + hits_b
    hits = np.arange(hits_a, min(size_a, total) + 1)
    ways = _log_choose(size_a)[hits] + _log_choose(size_b)[total - hits]
    return float(np.exp(ways - _log_choose(size_a + size_b)[total]).sum())


def _extreme_given_total(size_a: int, size_b: int, observed: float) -> Floats:
    """For each total of hits, the chance of a Fisher p-value of at most `observed`."""
    size, smaller = size_a + size_b, min(size_a, size_b)
    # Hoeffding's bound says how far from its mean a's count can matter. A tail that starts
    # below the mean holds about a half or more, so small p-values need only the upper side.
    reach = min(smaller, math.ceil(math.sqrt(smaller / 2 * (_NEGLIGIBLE_LOG - math.log(observed)))))
    totals = np.arange(size + 1)[:, None]
    hits = totals * size_a // size + np.arange(reach + 1, -reach - 1 if observed > 0.25 else -2, -1)
    rest = totals - hits
    possible = (hits >= 0) & (hits <= size_a) & (rest >= 0) & (rest <= size_b)
    ways = _log_choose(size_a).take(hits, mode="clip") + _log_choose(size_b).take(rest, mode="clip")
    tails = np.exp(np.where(possible, ways - _log_choose(size)[:, None], -np.inf)).cumsum(axis=1)
    return np.asarray(np.where(tails <= observed * (1 + 1e-9), tails, 0.0).max(axis=1))


def _largest_mixture(extreme: Floats) -> float:
    """The largest mean of `extreme` over a binomial total, on a grid and then around its peaks."""
    size = len(extreme) - 1
    totals, ways = np.arange(size + 1), _log_choose(size)

    def mixture(angles: Floats) -> Floats:
        rates = (np.sin(angles) ** 2).clip(1e-15, 1 - 1e-15)[..., None]
        logs = ways + totals * special.logit(rates) + size * np.log1p(-rates)
        return np.asarray(np.exp(np.maximum(logs, -745.0)) @ extreme)

    # On the arcsine scale the total's standard deviation is 1 / (2 sqrt(size)) at every rate.
    angles, step = np.linspace(0, np.pi / 2, 32 + 5 * math.isqrt(size), retstep=True)
    heights = mixture(angles)
    around = np.concatenate([[0.0], heights, [0.0]])
    peaks = np.flatnonzero((heights >= around[:-2]) & (heights >= around[2:]))
    best = angles[peaks[np.argsort(heights[peaks])[-4:]]]
    for zoom in range(4):
        near = best[:, None] + np.linspace(-1, 1, 11) * step / 5**zoom
        heights = mixture(near)
        best = near[np.arange(len(best)), heights.argmax(axis=1)]
    return float(heights.max())
