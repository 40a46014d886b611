"""Tests of paired differences: if two policies are alike, each scene's sign is a coin toss."""

import math

import numpy as np
from scipy import special

from robotrial.statistics.sample import Floats, Ints

DRAWS = 10_000
MOST_ENUMERATED = 24
MOST_CONVOLUTION_STEPS = 5_000_000
_FINEST_GRID = 60
_TOLERANCE = 1e-9
_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float64)


def mcnemar(wins: int, losses: int) -> float:
    """Exact and two-sided."""
    if wins == losses:
        return 1.0
    return min(1.0, 2 * float(special.betainc(max(wins, losses), min(wins, losses) + 1, 0.5)))


def sign_flip(differences: Floats) -> float:
    """Two-sided. Exact where that is cheap, and otherwise from seeded draws."""
    if not differences.any():
        return 1.0
    scaled = differences[differences != 0] / np.abs(differences).max()
    sizes = np.sort(np.abs(scaled))
    wins = int((scaled > 0).sum())
    if sizes[0] > 1 - _TOLERANCE:
        return mcnemar(wins, len(sizes) - wins)
    # A flip is as extreme as the data if its lighter side weighs no more than theirs.
    lighter = float(min(scaled[scaled > 0].sum(), -scaled[scaled < 0].sum())) + _TOLERANCE
    if len(sizes) <= MOST_ENUMERATED:
        return min(1.0, 2 * _enumerated(sizes, lighter))
    if (grid := _grid(sizes)) and len(sizes) * lighter * grid <= MOST_CONVOLUTION_STEPS:
        steps = np.rint(sizes * grid).astype(np.int64)
        return min(1.0, 2 * _convolved(steps, round(lighter * grid)))
    return _drawn(sizes, lighter)


def _enumerated(sizes: Floats, most: float) -> float:
    """The share of subsets that weigh at most `most`, met in the middle."""
    left, right = _subset_sums(sizes[::2]), np.sort(_subset_sums(sizes[1::2]))
    return int(np.searchsorted(right, most - left, side="right").sum()) / (1 << len(sizes))


def _subset_sums(sizes: Floats) -> Floats:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums, sums + size])
    return sums


def _grid(sizes: Floats) -> int | None:
    """The least whole number that makes every size whole, as repeats and rubrics allow."""
    distinct = np.unique(sizes.round(12))
    if len(distinct) > _FINEST_GRID:
        return None
    multiples = np.arange(1, _FINEST_GRID + 1)[:, None] * distinct
    whole = (np.abs(multiples - np.rint(multiples)) < _TOLERANCE).all(axis=1)
    return int(whole.argmax()) + 1 if whole.any() else None


def _convolved(steps: Ints, most: int) -> float:
    chances = np.zeros(most + 1)
    chances[0] = 1.0
    for step in steps.tolist():
        if step:
            chances[step:] += chances[:-step]
            chances *= 0.5
    return float(chances.sum())


def _drawn(sizes: Floats, lighter: float) -> float:
    random = np.random.PCG64(0)
    sums = np.zeros(DRAWS)
    # One random byte flips eight scenes, through a table of their 256 subset sums.
    for eight in np.concatenate([sizes, np.zeros(-len(sizes) % 8)]).reshape(-1, 8):
        sums += (_BITS @ eight).take(random.random_raw(DRAWS // 8).view(np.uint8))
    hits = int((np.minimum(sums, sizes.sum() - sums) <= lighter).sum())
    # Draws cannot show a p-value below 1 / DRAWS, and Hoeffding's bound can.
    bound = 2 * math.exp(-((sizes.sum() - 2 * lighter) ** 2) / (2 * (sizes @ sizes)))
    return min((hits + 1) / (DRAWS + 1), max(bound, 1e-300))
