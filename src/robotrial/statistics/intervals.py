"""Two-sided intervals at level 1 - alpha, from counts or moments."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from robotrial.statistics.results import Interval, hull
from robotrial.statistics.sample import Floats, Ints, Scenes
from robotrial.statistics.strata import Moments

UNSEEN_SHARE = 0.8
"""Of alpha, for the unseen scenes at each end of a difference. Those at opposite ends cancel, so
only one end can mislead. With all of alpha, the t interval's own misses would pass the level."""
PADDING_SCENES = 0.5
"""A quarter of a scene at each end of the range."""
OPEN_REACH = 2.0
"""How many times their own range Gaffke's bound allows scores that have no declared one."""
_LOG_TILTS = (-30.0, 10.0)
_TILT_STEPS = 20


def wilson(rate: float, size: float, alpha: float) -> Interval:
    z = -float(special.ndtri(alpha / 2))
    centre = size * rate + z * z / 2
    half = z * math.sqrt(size * rate * (1 - rate) + z * z / 4)
    lower, upper = (centre - half) / (size + z * z), (centre + half) / (size + z * z)
    return (lower if rate > 0 else 0.0), (upper if rate < 1 else 1.0)


def clopper_pearson(rate: float, size: float, alpha: float) -> Interval:
    hits, misses = size * rate, size * (1 - rate)
    lower = float(special.betaincinv(hits, misses + 1, alpha / 2)) if rate > 0 else 0.0
    upper = 1 - float(special.betaincinv(misses, hits + 1, alpha / 2)) if rate < 1 else 1.0
    return lower, upper


def effective_size(rate: Moments, rollouts: int, cap: float, alpha: float) -> float:
    """Korn and Graubard's count of independent rollouts that would be as informative."""
    if rate.variance == 0:
        return min(rate.scenes, cap)
    penalty = (_t(rollouts - 1, alpha) / _t(rate.freedom, alpha)) ** 2
    # However few the degrees of freedom, the data hold at least one scene.
    return max(1.0, min(rate.mean * (1 - rate.mean) / rate.variance * penalty, cap))


def padded_t(difference: Moments, alpha: float) -> Interval:
    """For a mean in [-1, 1]. The padding keeps the width when every scene agrees."""
    if difference.freedom == 0:
        return -1.0, 1.0
    centre, error = _padded(difference)
    half = _t(difference.freedom, alpha) * error
    interval = max(-1.0, centre - half), min(1.0, centre + half)
    return hull(interval, (difference.mean, difference.mean))


def skewed_t(difference: Moments, skew: float, alpha: float) -> Interval:
    """The padded t interval, lengthened on the side where the mean's `skew` leaves it short."""
    interval = padded_t(difference, alpha)
    if difference.freedom == 0 or abs(skew) < 1e-9:
        return interval
    (centre, error), t = _padded(difference), _t(difference.freedom, alpha)
    # The inverse of `_unskewed`.
    upper, lower = (3 / skew * (math.cbrt(1 + skew * (end - skew / 6)) - 1) for end in (t, -t))
    return hull(interval, (max(-1.0, centre - upper * error), min(1.0, centre - lower * error)))


def skewed_p_value(difference: Moments, skew: float) -> float:
    """The alpha at which the skewed t interval leaves zero."""
    if difference.freedom == 0:
        return 1.0
    centre, error = _padded(difference)
    t = centre / error
    distance = min(abs(t), max(0.0, math.copysign(1, t) * _unskewed(t, skew)))
    return 2 * float(special.stdtr(difference.freedom, -distance))


def gaffke(differences: Floats, alpha: float) -> Interval:
    """Gaffke's (2005) interval for a mean in [-1, 1], which assumes no shape.

    For each end, one scene is added at that end of the range, and all get weights that are drawn
    evenly from those that sum to one. It is Clopper-Pearson's interval for two values, and has the
    p of McNemar's test for three. It is wide for scores that vary little, and knows no strata.
    """
    values, counts = np.unique(differences, return_counts=True)
    z = -float(special.ndtri(alpha / 2))
    (lower, upper), _ = _tilted(np.stack([values, -values]), counts, lambda _, far: far >= z)
    return float(lower), -float(upper)


def gaffke_p_value(values: Floats, counts: Ints) -> Floats:
    """The alpha at which its lower end leaves zero. `counts` may have a row for each study."""
    _, z = _tilted(values, counts, lambda mean, _: mean <= 0)
    return np.asarray(np.minimum(1.0, 2 * special.ndtr(-z)))


def unseen_differences(scenes: Scenes, differences: Floats, alpha: float) -> Interval:
    """The room for scenes in which one policy has the whole range over the other."""
    return unseen_scenes(scenes, differences, (-1.0, 1.0), 2 * UNSEEN_SHARE * alpha)


def unseen_p_value(difference: Moments) -> float:
    """The alpha at which that room leaves zero."""
    return min(1.0, math.pow(1 + abs(difference.mean), -difference.scenes) / UNSEEN_SHARE)


def padded_t_of_score(score: Moments, alpha: float) -> Interval:
    """For a mean in [0, 1]."""
    stretched = Moments(2 * score.mean - 1, 4 * score.variance, score.freedom, score.scenes)
    lower, upper = padded_t(stretched, alpha)
    return (lower + 1) / 2, (upper + 1) / 2


def unseen_scenes(scenes: Scenes, values: Floats, limits: Interval, alpha: float) -> Interval:
    """The means that a kind of scene too rare to have been drawn could bring about.

    A share q of scenes escapes all G draws with chance (1 - q)^G. Setting that to alpha / 2 and
    putting those scenes at either limit gives room that no sample variance can show. Groups of
    unequal size each get their own room, squared and added, since a small one weighs heavily.
    """
    mean = scenes.average(values)
    if scenes.evenly_weighted:
        share = 1 - math.pow(alpha / 2, 1 / len(scenes))
        return mean + share * (limits[0] - mean), mean + share * (limits[1] - mean)
    sizes = np.bincount(scenes.groups)
    means, sizes = (
        np.bincount(scenes.groups, values)[sizes > 0] / sizes[sizes > 0],
        sizes[sizes > 0],
    )
    shares = (1 - (alpha / 2) ** (1 / sizes)) / len(sizes)
    down, up = (math.hypot(*shares * (limit - means)) for limit in limits)
    return mean - down, mean + up


@lru_cache(maxsize=4096)
def tango(wins: int, losses: int, pairs: int, alpha: float) -> Interval:
    """The score interval for a difference of paired rates."""
    z = float(special.ndtri(alpha / 2))

    def rejects(difference: float) -> bool:
        # The likeliest chance of a loss, given the difference, is the root of a quadratic.
        linear = (2 * pairs - wins + losses) * difference - wins - losses
        constant = -losses * difference * (1 - difference)
        loss = (math.sqrt(max(0.0, linear**2 - 8 * pairs * constant)) - linear) / (4 * pairs)
        variance = pairs * (2 * loss + difference * (1 - difference))
        return (wins - losses - pairs * difference) ** 2 > z * z * variance

    observed = (wins - losses) / pairs
    return boundary(rejects, observed, -1.0, 44), boundary(rejects, observed, 1.0, 44)


def newcombe(a: float, around_a: Interval, b: float, around_b: Interval) -> Interval:
    """For a - b from independent samples: square and add the arms of their own intervals."""
    lower = a - b - math.hypot(a - around_a[0], around_b[1] - b)
    upper = a - b + math.hypot(around_a[1] - a, b - around_b[0])
    return max(-1.0, lower), min(1.0, upper)


def boundary(rejects: Callable[[float], bool], inside: float, outside: float, steps: int) -> float:
    """Where `rejects` turns true between two points, by bisection, erring towards `outside`.

    Importing scipy.optimize would take longer than a small report's statistics.
    """
    for _ in range(steps):
        middle = (inside + outside) / 2
        if rejects(middle):
            outside = middle
        else:
            inside = middle
    return outside


def _tilted(
    values: Floats, counts: Ints, too_far: Callable[[Floats, Floats], NDArray[np.bool_]]
) -> tuple[Floats, Floats]:
    """Shifts weight to the lowest values until the mean and its normal score are `too_far`.

    The score is the saddlepoint approximation r*. At the saddlepoint, a value x has a weight in
    proportion to 1 / (x + 1 + tilt), so one search finds both.
    """
    values, counts = np.broadcast_arrays(values, counts)
    heights = np.concatenate([values + 1, np.zeros_like(values[..., :1])], axis=-1)
    times = np.concatenate([counts, np.ones_like(values[..., :1])], axis=-1)
    size = times.sum(axis=-1)

    def at(log_tilt: Floats) -> tuple[Floats, Floats]:
        tilt = np.exp(log_tilt)
        weights = 1 / (heights + tilt[..., None])
        harmonic = size / np.vecdot(times, weights)
        weights *= harmonic[..., None]
        root = np.sqrt(np.maximum(-2 * np.vecdot(times, np.log(weights)), 1e-24))
        spread = np.sqrt(np.maximum(np.vecdot(times, (1 - weights) ** 2), 1e-24))
        return harmonic - tilt - 1, root + np.log(spread / root) / np.maximum(root, 0.01)

    log_tilt, step = np.full(size.shape, _LOG_TILTS[0]), _LOG_TILTS[1] - _LOG_TILTS[0]
    for _ in range(_TILT_STEPS):
        step /= 2
        log_tilt += step * too_far(*at(log_tilt + step))
    mean, score = at(log_tilt)
    return np.maximum(mean, -1.0), score


def _unskewed(t: float, skew: float) -> float:
    """Hall's (1992) increasing cubic, which takes the skew out of a t statistic."""
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6


def _padded(difference: Moments) -> tuple[float, float]:
    """The centre and standard error."""
    size, padded = difference.scenes, difference.scenes + PADDING_SCENES
    centre = size * difference.mean / padded
    variance = size**2 * difference.variance + PADDING_SCENES * (1 + centre**2)
    return centre, math.sqrt(variance) / padded


def _t(freedom: int, alpha: float) -> float:
    return -float(special.stdtrit(freedom, alpha / 2))
