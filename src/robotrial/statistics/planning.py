"""What a paired study of success can detect, by seeded simulation of the test it would get."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import special

from robotrial.core.errors import InputError
from robotrial.statistics import spending
from robotrial.statistics.betting import evidence, log_gains
from robotrial.statistics.estimation import ALPHA
from robotrial.statistics.intervals import (
    OPEN_REACH,
    boundary,
    gaffke_p_value,
    skewed_p_value,
    unseen_p_value,
)
from robotrial.statistics.looks import anytime_level
from robotrial.statistics.matching import matched
from robotrial.statistics.sample import Floats, Ints, Sample
from robotrial.statistics.stopping import PairRule, Rule
from robotrial.statistics.strata import Moments

POWER = 0.8
MOST_SCENES = 1_000_000
REPEAT_CORRELATION = 0.5
"""Between one policy's rollouts on one scene. Policies are independent, which errs on caution."""

_STUDIES = 2_000
_MOST_REPEATS = 10  # More would take under a tenth off the variance of a scene's mean.
_MOST_LOOKS = 25  # Fewer looks than scenes can only understate the power.
_MOST_EXACT_SCENES = 50
_MOST_FOLLOWED = 150
_LOG_MOST = math.log(1e12)

R = TypeVar("R", bound=Rule)


@dataclass(frozen=True)
class Assumptions:
    """All that power depends on, besides the number of scenes and the true difference.

    Attributes:
        baseline: The other policy's success rate. Without it the two rates lie either side of
            a half, where a difference is hardest to see.
        repeats: Rollouts of each policy on each scene.
        comparisons: Pairs in the declared family. Each gets Holm's strictest threshold.
        binary: Whether the deciding outcome is a yes or a no, as the spending test needs.
        open_ended: Whether it is a number with no declared range.
    """

    baseline: float | None = None
    repeats: int = 1
    comparisons: int = 1
    early_stopping: bool = False
    alpha: float = ALPHA
    binary: bool = True
    open_ended: bool = False

    def __post_init__(self) -> None:
        if self.baseline is not None and not 0 <= self.baseline <= 1:
            raise InputError(f"the baseline rate is {self.baseline}; give a fraction from 0 to 1")
        if self.repeats < 1 or self.comparisons < 1:
            raise ValueError("power needs at least one repeat and one comparison")


def rates_apart(difference: float, baseline: float | None) -> tuple[float, float]:
    """The worse and the better."""
    base = (1 - difference) / 2 if baseline is None else baseline
    worse, better = sorted((base, base + difference))
    if not -1e-9 <= worse <= better <= 1 + 1e-9:
        raise InputError(
            f"a difference of {difference:g} needs success rates of {worse:g} and {better:g}; "
            "give a difference, as a fraction, that keeps both between 0 and 1"
        )
    return worse, better


def power(assumed: Assumptions, scenes: int, difference: float) -> float:
    """The chance of separating a pair, the right way round, on this many scenes over all tasks."""
    worse, better = rates_apart(difference, assumed.baseline)
    repeats, threshold = min(assumed.repeats, _MOST_REPEATS), assumed.alpha / assumed.comparisons
    if assumed.early_stopping and spending.holds(scenes, repeats, assumed.binary):

        def rule(size: int, studies: int) -> PairRule:
            return PairRule([(0, 1)], 2, size, threshold, spending=True, studies=studies)

        ended, _ = followed(rule, (better, worse), scenes, _STUDIES // 2)
        return float((ended.separated > 0).mean())
    of_better, of_worse = _successes(better, repeats), _successes(worse, repeats)
    # The chances that the better policy leads a scene by -repeats, ..., repeats successes.
    chances = np.convolve(of_better, of_worse[::-1])
    leads = np.arange(-repeats, repeats + 1)
    random = np.random.default_rng(0)
    if assumed.early_stopping:
        looks = np.linspace(0, scenes, min(scenes, _MOST_LOOKS) + 1).round().astype(np.int64)
        counts = random.multinomial(np.diff(looks), chances, (_STUDIES // 2, len(looks) - 1))
        counts = counts.cumsum(axis=1)
        wealth = evidence(np.tensordot(log_gains(leads / repeats), counts, (1, 2)))
        return float(((wealth >= 1 / threshold) & (counts @ leads > 0)).any(axis=1).mean())
    if repeats == 1 and assumed.binary:
        counts = random.multinomial(scenes, chances, _STUDIES)
        return float(
            ((_sign_flips(counts, leads, scenes) <= threshold) & (counts @ leads > 0)).mean()
        )
    tables = random.multinomial(scenes, np.outer(of_better, of_worse).ravel(), _STUDIES)
    tables = tables.reshape(_STUDIES, repeats + 1, repeats + 1)
    counts = np.stack([tables.trace(-lead, 1, 2) for lead in leads], axis=1)
    passed = (_sign_flips(counts, leads, scenes) <= threshold) & (counts @ leads > 0)
    return _separated(assumed, tables[passed], counts[passed], scenes) / _STUDIES


def followed(
    make: Callable[[int, int], R],
    rates: Sequence[float],
    scenes: int,
    studies: int,
    repeats: int = 1,
) -> tuple[R, float]:
    """The rule at the end of many simulated studies, and the mean share of their trials that ran.

    `make` takes the scenes and the number of studies. A long study is simulated as a shorter one
    whose rates lie as many standard errors apart.
    """
    size, repeats = min(scenes, _MOST_FOLLOWED), min(repeats, _MOST_REPEATS)
    angles = np.arcsin(np.sqrt(np.clip(rates, 0, 1)))
    if size < scenes:
        apart = (angles - angles.min()) * math.sqrt(scenes / size)
        lowest = angles.min() - (apart.max() - np.ptp(angles)) / 2
        angles = (max(0, min(lowest, math.pi / 2 - apart.max())) + apart).clip(max=math.pi / 2)
    random = np.random.default_rng(0)
    draws = random.random((len(rates), size, studies))
    means = [
        _successes(math.sin(angle) ** 2, repeats).cumsum()[:-1].searchsorted(each) / repeats
        for angle, each in zip(angles.tolist(), draws, strict=True)
    ]
    rule, ran = make(size, studies), 0.0
    for scene in np.stack(means, axis=2):
        if not rule.running.any():
            break
        ran += rule.running.mean()
        rule.add_scene(scene)
    return rule, ran / size


def detectable_difference(assumed: Assumptions, scenes: int) -> float | None:
    """The least gain, in whole hundredths, found with chance `POWER`. None if no gain would be."""
    short, enough = 0, math.floor(100 * (1 - (assumed.baseline or 0.0)) + 1e-9)
    if power(assumed, scenes, enough / 100) < POWER:
        return None
    while enough - short > 1:
        middle = (short + enough) // 2
        found = power(assumed, scenes, middle / 100) >= POWER
        short, enough = (short, middle) if found else (middle, enough)
    return enough / 100


def scenes_needed(assumed: Assumptions, difference: float) -> int | None:
    """Scenes over all tasks to find a difference with chance `POWER`. None if a million fail.

    With early stopping this is the number to plan, and not the number run.
    """
    if power(assumed, MOST_SCENES, difference) < POWER:
        return None
    short, enough = 0, MOST_SCENES
    # The simulation is not precise to within a hundredth of the answer.
    while enough - short > max(1, enough // 100):
        middle = max(short + 1, math.isqrt(max(short, 1) * enough))
        found = power(assumed, middle, difference) >= POWER
        short, enough = (short, middle) if found else (middle, enough)
    return enough


def spread(a: Sample, b: Sample) -> float:
    """The variance of one scene's difference. One more scene, at an end of the range, allows for
    the few that it may rest on."""
    match = matched(a, b)
    parts = [match.a.means - match.b.means] if match.paired else [match.a.means, match.b.means]
    return sum(((len(x) and len(x) * float(x.var())) + 1) / (len(x) + 1) for x in parts)


def scenes_for_margin(
    variance: float, margin: float, alpha: float, so_far: tuple[int, float] | None = None
) -> int:
    """Of a fixed study that shows, nine times in ten, that an equal policy is within the margin.
    A difference varies more at the margin than at zero, by about as much as Tango's does.

    With the scenes `so_far` and how far behind it was on them, the total for an unplanned look.
    """
    at_margin, at_zero = math.sqrt(math.hypot(variance, margin)), math.sqrt(variance)
    seen, behind = so_far or (0, 0.0)

    def passes(log_scenes: float) -> bool:
        scenes = math.exp(log_scenes)
        level = anytime_level(alpha, math.ceil(scenes)) if so_far else alpha
        reach = float(special.ndtri(0.9) * at_zero - special.ndtri(level / 2) * at_margin)
        return reach / math.sqrt(scenes) + behind * seen / scenes <= margin

    return math.ceil(math.exp(boundary(passes, math.log(max(1, 2 * seen)), _LOG_MOST, 40)))


def _successes(rate: float, repeats: int) -> Floats:
    """The beta-binomial chances of 0, ..., repeats successes on a scene."""
    size = 1 / REPEAT_CORRELATION - 1
    rate = min(max(rate, 1e-12), 1 - 1e-12)
    hits = np.arange(repeats + 1)
    ways = special.betaln(hits + size * rate, repeats - hits + size * (1 - rate))
    chances = special.comb(repeats, hits) * np.exp(ways)
    return np.asarray(chances / chances.sum())


def _separated(assumed: Assumptions, tables: Ints, counts: Ints, scenes: int) -> int:
    """How many studies with repeats or scores pass what they must besides their sign-flip test.

    `tables` count each study's scenes by the two policies' successes, and `counts` by the lead.
    """
    mixed = tables[:, 1:-1].any(axis=(1, 2)) | tables[:, :, 1:-1].any(axis=(1, 2))
    mixed |= not assumed.binary
    threshold, reach = assumed.alpha / assumed.comparisons, OPEN_REACH if assumed.open_ended else 1
    leads, counts = np.linspace(-1, 1, counts.shape[1]), counts[mixed]
    means = counts @ leads / scenes
    second, third = ((counts * (leads - means[:, None]) ** k).sum(axis=1) for k in (2, 3))
    skews = third / np.maximum(second, 1e-12) ** 1.5
    separated, skewed = int((~mixed).sum()), []
    moments = zip(means.tolist(), second.tolist(), skews.tolist(), strict=True)
    for at, (mean, squares, skew) in enumerate(moments):
        summary = Moments(mean, squares / scenes / max(1, scenes - 1), scenes - 1, scenes)
        if unseen_p_value(summary) > threshold:
            continue
        if skewed_p_value(summary, skew) <= threshold:
            separated += 1
        elif skewed_p_value(summary, 0.0) <= threshold:
            skewed.append(at)
    return separated + int((gaffke_p_value(leads / reach, counts[skewed]) <= threshold).sum())


def _sign_flips(counts: Ints, leads: Ints, scenes: int) -> Floats:
    """The sign-flip p-value of many studies at once, from how often each had each lead."""
    total = np.abs(counts @ leads)
    if len(leads) == 3:
        losses, wins = np.sort(counts[:, ::2]).T
        return np.asarray(2 * special.betainc(np.maximum(wins, 1), losses + 1, 0.5))
    if scenes > _MOST_EXACT_SCENES:
        return np.asarray(2 * special.ndtr((1 - total) / np.sqrt(np.maximum(counts @ leads**2, 1))))
    # Invert the flipped sum's characteristic function, a product of cosines, on its lattice.
    points = 2 * scenes * int(leads[-1]) + 1
    angles = 2 * np.pi * np.arange(1, points // 2 + 1) / points
    cosines = np.cos(np.outer(leads, angles))
    signs = 1 - 2 * ((counts @ (cosines < 0).astype(np.float64)).astype(np.int64) & 1)
    transform = signs * np.exp(counts @ np.log(np.abs(cosines)))
    windows = np.sin(np.outer(np.arange(total.max() + 1) - 0.5, angles)) / np.sin(angles / 2)
    within = (2 * total - 1 + 2 * (transform * windows[total]).sum(axis=1)) / points
    return np.asarray(1 - within)
