"""The variance of a mean over scenes, with tasks as strata."""

from dataclasses import dataclass

import numpy as np

from robotrial.statistics.sample import Floats, Ints, Scenes


@dataclass(frozen=True)
class Moments:
    """A weighted mean of `scenes` values, its variance, and that variance's degrees of freedom."""

    mean: float
    variance: float
    freedom: int
    scenes: float


def merged(strata: Ints) -> Ints:
    """Strata renumbered from 0, with none of one scene, which could show no variance.

    One-scene strata are pooled. If there is only one, it joins the smallest of the others.
    """
    sizes = np.bincount(strata)
    if sizes.min() > 1:
        return strata
    alone, others = np.flatnonzero(sizes == 1), np.flatnonzero(sizes > 1)
    target = np.arange(len(sizes))
    if len(alone) > 1:
        target[alone] = alone[0]
    elif len(others):
        target[alone] = others[sizes[others].argmin()]
    return np.unique(target[strata], return_inverse=True)[1].astype(np.int64)


def skews(scenes: Scenes, values: Floats) -> set[float]:
    """Of the mean of the values, which is theirs over the square root of their number: over all
    scenes, and within strata. Gaps between strata hide the first, and small strata the second."""
    shares = scenes.weights * (values - scenes.average(values))
    return {
        float((each**3).sum() / spread**1.5) if (spread := float(each @ each)) > 1e-24 else 0.0
        for each in (shares, _residuals(merged(scenes.strata), shares))
    }


def moments(scenes: Scenes, values: Floats) -> Moments:
    """The variance is the sum over strata of w_h² s_h² / n_h; freedom is scenes - strata."""
    mean = scenes.average(values)
    strata = merged(scenes.strata)
    sizes = np.bincount(strata)
    residuals = _residuals(strata, scenes.weights * (values - mean))
    variance = float((sizes / np.maximum(sizes - 1, 1))[strata] @ residuals**2)
    size, freedom = float(len(scenes)), len(scenes) - len(sizes)
    if not scenes.evenly_weighted:
        # Unequal weights leave fewer scenes' worth of evidence (Kish's effective size).
        size = 1 / float(scenes.weights @ scenes.weights)
        freedom = max(1, int(freedom * size / len(scenes)))
    # Rounding leaves a trace of variance among equal values.
    return Moments(mean, variance if variance > 1e-24 else 0.0, freedom, size)


def _residuals(strata: Ints, shares: Floats) -> Floats:
    return np.asarray(shares - (np.bincount(strata, shares) / np.bincount(strata))[strata])
