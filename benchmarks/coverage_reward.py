"""Coverage, false positives and power for reward, which has no bounds, by seeded simulation.

    python benchmarks/coverage_reward.py [--each 50] [--worst 1000] [--only WORD]

Each data set goes through the scale and the entry points that reports use, and each row has the
plain t method beside it. Exits with 1 if a row misses.
"""

import argparse
import itertools
import sys
import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from robotrial.statistics import ALPHA, Look, Sample, compare, estimate
from robotrial.statistics.scale import Scale

LEAST_MEAN, LEAST_WORST = 0.93, 0.90

# Each turns uniform noise into rewards, and has its true mean beside it.
SHAPES = {
    "normal, below zero": (lambda u: -200 + 50 * special.ndtri(u), -200),
    "Student's t with 3 degrees": (lambda u: special.stdtrit(3, u), 0),
    "exponential cost": (lambda u: 40 * np.log(u), -40),
    "lognormal": (lambda u: np.exp(special.ndtri(u)), np.exp(0.5)),
    "Pareto with index 2.5": (lambda u: (1 - u) ** -0.4, 5 / 3),
    "a ceiling, reached by half": (lambda u: np.where(u > 0.5, 10, 8 * u), 6),
    "a ceiling, reached by 95%": (lambda u: np.where(u > 0.05, 10, 80 * u), 9.6),
    "sparse, 20%": (lambda u: 1.0 * (u > 0.8), 0.2),
    "a fall in 10%": (lambda u: np.where(u < 0.1, -100, 200 * u), 89),
}
BEYOND = {"a bonus of 100 in 5%": (lambda u: u + 100 * (u > 0.95), 5.5)}
"""Rare, and far outside all else: no interval can allow for it until it has been seen."""
LAYOUTS = [(10,), (20,), (50,), (200,), (10,) * 8]


@dataclass(frozen=True)
class Cell:
    """A shape for each policy. Scenes fix half of the latent variance, in common."""

    shapes: tuple
    layout: tuple
    repeats: int = 1
    level: bool = False
    """Whether later policies' rewards are moved to the first one's mean."""
    gain: float = 0.0
    """Added to the first policy's rewards, in its interquartile ranges."""

    def rewards(self, random, paired=True):
        """For each policy, a row a scene and a column a repeat; and the true means."""
        scenes, known = sum(self.layout), SHAPES | BEYOND
        common, drawn, means = random.normal(size=(scenes, 1)), [], []
        for name in self.shapes:
            common = common if paired else random.normal(size=(scenes, 1))
            latent = (common + random.normal(size=(scenes, self.repeats))) / np.sqrt(2)
            shape, mean = known[name]
            if means:
                shift = known[self.shapes[0]][1] - mean if self.level else 0
            else:
                shift = self.gain * np.ptp(shape(np.array([0.25, 0.75])))
            drawn.append(shape(special.ndtr(latent)) + shift)
            means.append(mean + shift)
        return drawn, means

    def samples(self, rewards, paired=True, betting=False):
        scale = Scale.of(np.ravel(rewards).tolist())
        for each in () if paired and rewards[1:] and not betting else rewards:
            scale = scale.stretched(each.ravel().tolist())
        tasks = np.repeat(np.arange(len(self.layout)), self.layout)[: len(rewards[0])]
        scenes = np.arange(len(tasks)).repeat(self.repeats)
        return scale, [
            Sample(
                list(map(scale.share, each.ravel().tolist())),
                tasks[scenes].tolist(),
                (scenes + (0 if paired else 1000 * at)).tolist(),
                graded=True,
                open_ended=True,
            )
            for at, each in enumerate(rewards)
        ]


def plain_t(*sides):
    """The usual interval for a mean of scene means, or for a difference of two unpaired ones."""
    means = [side.mean(axis=1) for side in sides]
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in means))
    half = -special.stdtrit(len(means[0]) - 1, ALPHA / 2) * error
    centre = means[0].mean() - sum(each.mean() for each in means[1:])
    return centre - half, centre + half


def outside(interval, truth):
    return not interval[0] - 1e-9 <= truth <= interval[1] + 1e-9


def mean_missed(cell, random):
    rewards, (truth,) = cell.rewards(random)
    scale, (sample,) = cell.samples(rewards)
    found = scale.estimate(estimate(sample))
    return outside(found.interval, truth), outside(plain_t(*rewards), truth)


def compared(cell, rewards, paired, **how):
    scale, samples = cell.samples(rewards, paired, betting="order" in how)
    plain = plain_t(np.subtract(*rewards)) if paired else plain_t(*rewards)
    return scale.comparison(compare(*samples, **how)), plain


def difference_missed(cell, random, paired=True):
    rewards, (a, b) = cell.rewards(random, paired)
    found, plain = compared(cell, rewards, paired)
    return outside(found.interval, a - b), outside(plain, a - b)


def separated(cell, random, paired=True):
    found, plain = compared(cell, cell.rewards(random, paired)[0], paired)
    return found.p_value <= ALPHA, outside(plain, 0)


def looks(cell, random, betting):
    """A comparison at each of five looks, each with the scale that its own data give."""
    rewards, (a, b) = cell.rewards(random)
    for scenes in np.linspace(0, sum(cell.layout), 6).astype(int)[1:]:
        how = {"order": [(0, at) for at in range(scenes)]} if betting else {"look": Look.UNPLANNED}
        yield *compared(cell, [each[:scenes] for each in rewards], True, **how), a - b


def ever_missed(cell, random, betting=False):
    found = looks(cell, random, betting)
    return np.any([(outside(f.interval, true), outside(t, true)) for f, t, true in found], axis=0)


def ever_separated(cell, random, betting=False):
    found = looks(cell, random, betting)
    return np.any([(f.p_value <= ALPHA, outside(t, 0)) for f, t, _ in found], axis=0)


def cells(shapes, layouts=LAYOUTS, repeats=(1,), **more):
    return [Cell(*each, **more) for each in itertools.product(shapes, layouts, repeats)]


ONE, ALIKE = [(name,) for name in SHAPES], [(name, name) for name in SHAPES]
_LIKE_SIZED = ["Student's t with 3 degrees", "lognormal", "Pareto with index 2.5", "sparse, 20%"]
_LIKE_SIZED += [name for name in SHAPES if "ceiling" in name]
UNLIKE = list(itertools.combinations(_LIKE_SIZED, 2))
UNLIKE += [("normal, below zero", "exponential cost"), ("normal, below zero", "a fall in 10%")]
FEW = [(10,), (50,)]
# Moved down to another's mean, this one's rare failures lie far below zero and all else. So it
# stays where it is in the rows that are promised, and has a row of its own below them.
_RARE = "a ceiling, reached by 95%"
_SAME_MEAN = [pair[::-1] if pair[1] == _RARE else pair for pair in UNLIKE]
_LEVEL = cells(_SAME_MEAN, [(50,)], level=True)

COVERAGE = {
    "Mean": (mean_missed, cells(ONE, repeats=(1, 3))),
    "Paired": (difference_missed, cells(ALIKE + UNLIKE)),
    "Paired, repeats": (difference_missed, cells(ALIKE + UNLIKE, FEW, (3,))),
    "Unpaired": (partial(difference_missed, paired=False), cells(ALIKE + UNLIKE, FEW)),
    "Five unplanned looks": (ever_missed, cells(ALIKE + UNLIKE, [(50,)])),
    "Five looks, by betting": (partial(ever_missed, betting=True), cells(UNLIKE, [(50,)])),
}
FALSE_POSITIVES = {
    "Paired, one shape": (separated, cells(ALIKE)),
    "Paired, two shapes with one mean": (separated, cells(_SAME_MEAN, level=True)),
    "Unpaired, either": (
        partial(separated, paired=False),
        cells(ALIKE + _SAME_MEAN, FEW, level=True),
    ),
    "Five unplanned looks": (ever_separated, _LEVEL),
    "Five looks, by betting": (partial(ever_separated, betting=True), _LEVEL),
}
_SMOOTH = [(name, name) for name in list(SHAPES)[:5]]
TABLES = {
    "Coverage": COVERAGE,
    "False positives": FALSE_POSITIVES,
    "Not promised: coverage": {
        f"A rare bonus, {scenes} scenes": (mean_missed, cells([tuple(BEYOND)], [(scenes,)]))
        for scenes in (20, 100)
    },
    "Not promised: false positives": {
        "A rare loss, 20 scenes": (separated, cells([("sparse, 20%", _RARE)], [(20,)], level=True))
    },
    "Power": {
        f"A gain of {gain} interquartile ranges, {scenes} scenes": (
            separated,
            cells(_SMOOTH, [(scenes,)], gain=gain),
        )
        for gain, scenes in ((1.0, 50), (0.5, 50), (0.5, 200))
    },
}


def measure(name, happens, among, each, worst, sense):
    """The mean rate over `each` data sets a cell, and the rate of the worst cell from `worst` fresh
    ones; for robotrial and for plain t. `sense` is -1 where a low rate is the bad one."""
    random = np.random.default_rng(zlib.crc32(name.encode()))

    def rates(cell, count):
        return np.mean([happens(cell, random) for _ in range(count)], axis=0)

    first = np.array([rates(cell, each) for cell in among])
    suspects = [among[at] for at in np.argsort(-sense * first[:, 0])[:4]]
    suspect = max(suspects, key=lambda cell: sense * rates(cell, worst // 4)[0])
    plain = rates(among[np.argmax(sense * first[:, 1])], worst // 4)[1]
    return first[:, 0].mean(), rates(suspect, worst)[0], first[:, 1].mean(), plain, suspect


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", type=int, default=50, help="data sets in every cell")
    parser.add_argument("--worst", type=int, default=1000, help="data sets in a row's worst cell")
    parser.add_argument("--only", default="", help="runs the rows whose names contain this")
    options = parser.parse_args()
    most_false = ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / options.worst)
    failures = []
    for title, rows in TABLES.items():
        print(f"\n| {title} | Cells | Mean | Worst cell | Plain t: mean | Plain t: worst cell |")
        print("|---" * 6 + "|")
        for name, (happens, among) in rows.items():
            if options.only not in name:
                continue
            sense = -1 if title == "Power" else 1
            *rates, cell = measure(name, happens, among, options.each, options.worst, sense)
            rates = [1 - rate if "overage" in title else rate for rate in rates]
            print(f"| {name} | {len(among)} |", *(f"{rate:.1%} |" for rate in rates), flush=True)
            if (rows is COVERAGE and (rates[0] < LEAST_MEAN or rates[1] < LEAST_WORST)) or (
                rows is FALSE_POSITIVES and rates[1] > most_false
            ):
                failures.append(f"{name} misses; its worst is {cell}")
    return "\n".join(failures) or 0


if __name__ == "__main__":
    sys.exit(main())
