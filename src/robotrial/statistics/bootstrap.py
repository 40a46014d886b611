"""A share within a share, such as the unsafe among the successes, by resampling scenes."""

import numpy as np

from robotrial.statistics import intervals
from robotrial.statistics.estimation import ALPHA, copies
from robotrial.statistics.looks import anytime_level
from robotrial.statistics.results import NO_DATA, Estimate, hull
from robotrial.statistics.sample import Floats, Ints, Sample
from robotrial.statistics.strata import Moments, merged

DRAWS = 10_000
FEW_SCENES = 20
_MOST_KINDS_COUNTED = 64


def ratio(part: Sample, whole: Sample, *, alpha: float = ALPHA, anytime: bool = False) -> Estimate:
    """The rate of `part` over that of `whole`: two binary outcomes of the same rollouts.

    A rollout in `part` must be in `whole`. The counts returned are those of the whole's scenes
    and rollouts, and `successes` counts the part. An empty whole gives the value None.
    With `anytime`, the interval holds at every look.
    """
    top, bottom, unit = part.by_scene, whole.by_scene, whole.unit
    if part.graded or whole.graded or top.keys != bottom.keys or top.rollouts != bottom.rollouts:
        raise ValueError("a ratio needs two binary outcomes of the same rollouts")
    if (top.totals > bottom.totals).any():
        raise ValueError("every rollout in a ratio's part must also be in its whole")
    scenes, rollouts = int((bottom.totals > 0).sum()), int(bottom.totals.sum())
    if not scenes:
        return Estimate(None, (0.0, 1.0), NO_DATA, 0, 0, 0)
    alpha = anytime_level(alpha, scenes) if anytime else alpha
    value = float(top.means.sum() / bottom.means.sum())
    if not bottom.evenly_weighted:
        value = bottom.average(top.means) / bottom.average(bottom.means)
    # Scenes without keys are sorted by value, so a part's row still lies within its whole's.
    shares = np.column_stack([top.means, bottom.means]) * bottom.weights[:, None]
    sums = resampled_sums(shares, bottom.strata)
    ratios = sums[sums[:, 1] > 0, 0] / sums[sums[:, 1] > 0, 1]
    lower, upper = np.quantile(ratios, [alpha / 2, 1 - alpha / 2]).tolist()

    # Percentiles collapse when the part is rare or the whole is small. Wilson's interval does not.
    spread = float(ratios.var()) if np.ptp(ratios) > 1e-12 else 0.0
    size = intervals.effective_size(
        Moments(value, spread, max(1, scenes - 1), scenes),
        rollouts,
        rollouts // copies(top, bottom),
        alpha,
    )
    interval = hull((lower, upper), intervals.wilson(value, size, alpha))
    warning = f"This rests on fewer than {FEW_SCENES} {unit}s." if scenes < FEW_SCENES else None
    method, count = f"{'anytime-valid ' * anytime}guarded {unit} bootstrap", int(top.totals.sum())
    return Estimate(value, interval, method, scenes, rollouts, count, warning, unit)


def resampled_sums(rows: Floats, strata: Ints) -> Floats:
    """(DRAWS, columns) seeded replicates of the column sums of `rows`, a row a scene.

    Each draws n - 1 of a stratum's n scenes, which undoes the bootstrap's low variance in small
    strata, and scales them up so that the stratum keeps its weight.
    """
    random = np.random.default_rng(0)
    sums = np.zeros((DRAWS, rows.shape[1]))
    strata = merged(strata)
    for stratum in np.split(rows[strata.argsort(kind="stable")], np.bincount(strata).cumsum()[:-1]):
        size = len(stratum)
        kinds, counts = np.unique(stratum, axis=0, return_counts=True)
        if len(kinds) == 1:
            sums += stratum.sum(axis=0)
        else:
            sums += _drawn_sums(kinds, counts, size - 1, random) * (size / (size - 1))
    return sums


def _drawn_sums(kinds: Floats, counts: Ints, size: int, random: np.random.Generator) -> Floats:
    # Counting how often each kind of scene is drawn costs about as much as drawing six scenes.
    if 6 * (len(kinds) - 1) < size and len(kinds) <= _MOST_KINDS_COUNTED:
        return np.asarray(random.multinomial(size, counts / counts.sum(), DRAWS) @ kinds)
    rows = kinds.repeat(counts, axis=0)
    sums = np.zeros((DRAWS, rows.shape[1]))
    for _ in range(size):
        sums += rows.take(random.integers(len(rows), size=DRAWS), axis=0)
    return sums
