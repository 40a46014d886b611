"""Coverage of every 95% interval, false positives of every test, and the power that caution costs.

    python benchmarks/coverage.py [--each 50] [--within 0.01] [--only WORD]

Each seeded data set goes through the entry points that reports use. Exits with 1 if a row misses.
"""

import argparse
import itertools
import re
import sys
import zlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks import coverage_designs as designs
from benchmarks.coverage_cells import LOPSIDED, UNEQUAL, Cell
from benchmarks.coverage_designs import analysed, misses
from robotrial.statistics import (
    ALPHA,
    LATER_SHARE,
    Sample,
    compare,
    estimate,
    ratio,
)
from robotrial.statistics.bootstrap import resampled_sums
from robotrial.statistics.intervals import wilson
from robotrial.statistics.stopping import PairRule

LEAST_MEAN, LEAST_WORST = 0.93, 0.90
POWER_STUDIES = 1_000

# Scenes in each task. The last has unequal tasks, two of them with one scene.
LAYOUTS = [(10,), (44,), (10,) * 8, (2,) * 10, (1, 1, 3, 5, 20)]
PAIRS = [(0.5, 0.5), (0.8, 0.4), (0.9, 0.1), (0.95, 0.05), (0.1, 0.02), (0.97, 0.95)]
RATES = [(0.02,), (0.05,), (0.1,), (0.5,), (0.8,), (0.97,)]
NULLS = [(0.5, 0.5), (0.9, 0.9)]
# The rate of the whole, and the part's share of it.
RATIOS = [(0.95, 0.13), (0.8, 0.03), (0.5, 0.5), (0.2, 0.3), (0.6, 0.9)]
# The chances of goals A and B under request a, under request b, and under a control.
OBEDIENCE = [
    (0.4, 0.1, 0.1, 0.4, 0.15, 0.15),
    (0.97, 0.02, 0.02, 0.97, 0.02, 0.02),
    (0.93, 0.05, 0.05, 0.93, 0.5, 0.5),
    (0.9, 0.05, 0.8, 0.15, 0.9, 0.05),
    (0.06, 0.02, 0.02, 0.06, 0.01, 0.01),
    (0.1, 0.7, 0.7, 0.1, 0.6, 0.6),
]
TEXT_BLIND = [(0.45, 0.45) * 3, (0.8, 0.1) * 3, (0.2, 0.2) * 3]


def mean_missed(cell, random, exact=False, anytime=False):
    order = cell.order(random) if anytime else None
    return misses(analysed(cell, cell.samples(random), exact=exact, order=order), cell.means[0])


def compared(cell, random, paired, anytime):
    order = cell.order(random) if anytime else None
    return analysed(cell, cell.samples(random, paired), order=order)


def difference_missed(cell, random, paired=True, anytime=False):
    return misses(compared(cell, random, paired, anytime), cell.means[0] - cell.means[1])


def ratio_missed(cell, random):
    whole, share = cell.means
    common, kept = random.normal(size=(sum(cell.layout), 1)), cell.kept(random)
    success = cell.values(cell.latent(random, common), whole)
    unsafe = cell.latent(random, random.normal(size=common.shape)) < share
    return misses(ratio(cell.sample(success * unsafe, kept), cell.sample(success, kept)), share)


def shares(a_a, b_a, a_b, b_b, a_control, b_control):
    """The two sides of each contrast of paired requests, from the goals' rates."""
    target, other, control = (a_a + b_b) / 2, (b_a + a_b) / 2, (a_control + b_control) / 2
    return {
        "swap": (target, other),
        "gain": (target, control),
        "coverage": ((target + other) / 2, control),
    }


def fixture_sides(cell, random, name):
    """Unequal repeats stand for scenes that have unequal numbers of fixtures."""
    common, kept = random.normal(size=(sum(cell.layout), 1)), cell.kept(random)
    rates = []
    for a, b in zip(cell.means[::2], cell.means[1::2], strict=True):
        uniform = cell.latent(random, common)
        attained = cell.values(uniform, a), cell.values(1 - uniform, b)
        rates += [(each * kept).sum(axis=1) / kept.sum(axis=1) for each in attained]
    tasks, scenes = cell.tasks.tolist(), range(len(kept))
    return [Sample(side, tasks, scenes, graded=True) for side in shares(*rates)[name]]


def contrast_missed(cell, random, name):
    found = compare(*fixture_sides(cell, random, name))
    return misses(found, np.subtract(*shares(*cell.means)[name]))


def goal_rate_missed(cell, random):
    """T, W or a control's rate."""
    name, side = [("swap", 0), ("swap", 1), ("gain", 1)][random.integers(3)]
    found = estimate(fixture_sides(cell, random, name)[side])
    return misses(found, shares(*cell.means)[name][side])


def bootstrap_missed(cell, random):
    a, b = (side.by_scene for side in fixture_sides(cell, random, "swap"))
    draws = resampled_sums(((a.means - b.means) * a.weights)[:, None], a.strata)
    lower, upper = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    return not lower - 1e-9 <= np.subtract(*shares(*cell.means)["swap"]) <= upper + 1e-9


def contrast_found(cell, random, name):
    return compare(*fixture_sides(cell, random, name)).p_value <= ALPHA


def falsely_separated(cell, random, paired=True):
    return compared(cell, random, paired, False).p_value <= ALPHA


def falsely_stopped(cell, random):
    """Looks after every scene, and counts any pair that passes its share of alpha."""
    means = [sample.by_scene.means for sample in cell.samples(random)]
    pairs = list(itertools.combinations(range(len(means)), 2))
    rule = PairRule(pairs, len(means), len(means[0]), sparing=False)
    for scene in random.permutation(np.transpose(means)):
        rule.add_scene(scene[None])
    return bool(rule.separated.any())


def grid(means, repeats, shapes=("binary",), layouts=LAYOUTS, correlations=None, suites=False):
    return [
        Cell(layout, truth, count, correlation, shape, suites)
        for layout, truth, count, shape in itertools.product(layouts, means, repeats, shapes)
        for correlation in correlations or ((0, 0.5) if count == 1 else (0, 0.5, 0.95))
    ]


def varied(cells, **values):
    """Each cell with each value of one more field."""
    ((name, options),) = values.items()
    return [replace(cell, **{name: option}) for cell in cells for option in options]


@dataclass(frozen=True)
class Row:
    """`errs(cell, random)` simulates one data set, and says whether the method got it wrong."""

    name: str
    errs: object
    cells: list
    level: float = ALPHA
    """The false positives that the manual allows it."""

    def measure(self, each, within):
        """The mean error rate over `each` data sets a cell, then the worst cell's rate, its number
        of data sets and the cell.

        More data sets go to the cell whose rate has the highest 95% upper limit, until that limit
        is `within` of its rate. No cell is then likely to be worse by more than that.
        """
        random = np.random.default_rng(zlib.crc32(self.name.encode()))
        errors, tried, limits = np.zeros((3, len(self.cells)))

        def spend(at):
            errors[at] += sum(self.errs(self.cells[at], random) for _ in range(each))
            tried[at] += each
            limits[at] = wilson(errors[at] / tried[at], tried[at], 0.05)[1]

        for at in range(len(self.cells)):
            spend(at)
        mean = errors.sum() / tried.sum()
        while limits[at := limits.argmax()] - errors[at] / tried[at] > within:
            spend(at)
        at = np.where(limits - errors / tried <= within, errors / tried, -1).argmax()
        return mean, errors[at] / tried[at], int(tried[at]), self.cells[at]


def near_alpha(rate, data_sets, level=ALPHA):
    """An exact test errs 5% of the time, so a simulation of it needs three standard errors."""
    return rate <= level + 3 * np.sqrt(level * (1 - level) / data_sets)


some = partial(grid, correlations=(0.5,))
SCORES = ("rubric", "smooth")
SKEWED, SKEWED_PAIRS = (
    [(0.01,), (0.03,), (0.07,), (0.2,)],
    [(0.07, 0.07), (0.04, 0.002), (0.09, 0.005), (0.2, 0.03)],
)
SUITES = {"layouts": [LAYOUTS[-1], (10, 40), (4, 40)], "suites": True}
LONG = {"layouts": [(20,), (10,) * 10]}
REQUESTS = some(OBEDIENCE, [1]) + grid(OBEDIENCE, [UNEQUAL], correlations=(0.5, 0.95))
unpaired_missed = partial(difference_missed, paired=False)
unpaired_separated = partial(falsely_separated, paired=False)

HIGH = [(0.95, 0.95), (0.9, 0.9), (0.8, 0.8), (0.5, 0.5)]
SPREAD = {"layouts": [(10,), (20,), (50,), (10,) * 8], "correlations": (0, 0.5)}
STEADY = varied(grid(HIGH, [3, 10], **SPREAD), steady=[1.0])
NEARLY_STEADY = varied(grid(HIGH[:3], [10], **SPREAD), steady=[0.99, 0.9])
UNLIKE = varied(some(HIGH, [1], SCORES, SPREAD["layouts"]), all_or_nothing=[True])
FIELDS = [(rate,) * count for rate in (0.5, 0.8) for count in (3, 10, 20)]
FIELDS += [tuple(np.linspace(0.8, lowest, 10)) for lowest in (0.6, 0.2)]
CHECKPOINTS = grid(FIELDS, [1], layouts=[(20,), (50,)], correlations=(0,))
GROWING = {"layouts": [(100,), (50,) * 5]}
BATCHES = some(NULLS, [1], **GROWING) + some(NULLS[:1], [3], layouts=[(100,)])
FIFTY = {"layouts": [(50,), (10,) * 5]}
APART = some(PAIRS[1:3], [1], **FIFTY)
SOME_SHARED = varied(some(NULLS, [1, 3], layouts=[(50,)]), shared=[1, 24, 25])
CONDITIONS = varied(some(NULLS, [1], layouts=[(22,), (100,), (20,) * 4]), easy=[0.9, 0.55])
CROSSED = varied(some(NULLS, [6], layouts=[(20,), (50,)]), easy=[0.8, 0.5])
within_scenes = partial(designs.unequal_conditions, paired=True)
DROPS = varied(grid(NULLS, [1], layouts=[(50,), (500,)]), drop=[0.03, 0.3, 0.6])
BOTH_TESTS = ALPHA * (1 + LATER_SHARE)

COVERAGE = [
    Row("Rate: Wilson", mean_missed, some(RATES, [1])),
    Row("Rate: Clopper-Pearson", partial(mean_missed, exact=True), some(RATES, [1])),
    Row("Rate, repeats: Korn-Graubard", mean_missed, grid(RATES, [3, UNEQUAL])),
    Row("Rate, equal groups", mean_missed, some(RATES, [1, 3], **SUITES)),
    Row("Graded mean", mean_missed, some(RATES[1:], [1, 3], SCORES)),
    Row("Skewed mean", mean_missed, some(SKEWED, [1, 3], ["skewed"])),
    Row("Ratio", ratio_missed, some(RATIOS, [1, 3], layouts=LAYOUTS[:4])),
    Row("Paired: Tango", difference_missed, grid(PAIRS, [1])),
    Row("Paired, repeats: padded t", difference_missed, grid(PAIRS, [3, 6])),
    Row("Paired, unequal repeats", difference_missed, some(PAIRS, [UNEQUAL, LOPSIDED])),
    Row("Paired, equal groups", difference_missed, some(PAIRS, [1, 3], **SUITES)),
    Row("Paired, graded", difference_missed, some(PAIRS, [1], SCORES)),
    Row("Paired, skewed", difference_missed, some(SKEWED_PAIRS, [1, 3], ["skewed"])),
    Row("Unpaired: Newcombe", unpaired_missed, some(PAIRS, [1])),
    Row("Unpaired, repeats", unpaired_missed, some(PAIRS, [3])),
    Row("Unpaired, graded", unpaired_missed, some(PAIRS, [1], ["rubric"])),
    Row("Unpaired, skewed", unpaired_missed, some(SKEWED_PAIRS, [1], ["skewed"])),
    Row("Anytime mean", partial(mean_missed, anytime=True), some(RATES, [1], **LONG)),
    Row(
        "Anytime difference", partial(difference_missed, anytime=True), some(PAIRS, [1, 3], **LONG)
    ),
    Row("Requests: T, W and a control's rate", goal_rate_missed, REQUESTS),
    Row("Requests: swap contrast and choice", partial(contrast_missed, name="swap"), REQUESTS),
    Row("Requests: gain", partial(contrast_missed, name="gain"), REQUESTS),
    Row("Requests: coverage", partial(contrast_missed, name="coverage"), REQUESTS),
    Row("Steady against sampling", partial(designs.shapes_differ, interval=True), STEADY),
    Row("The top of 3 to 20 policies", designs.top_missed, CHECKPOINTS),
    Row("Every later look at once: rate", designs.ever_missed, some(RATES[2:], [1], **GROWING)),
    Row(
        "Every later look at once: difference", designs.ever_missed, some(PAIRS[:2], [1], **GROWING)
    ),
    Row(
        "Some scenes shared",
        partial(designs.few_shared, interval=True),
        varied(APART, shared=[1, 24, 25]),
    ),
    Row(
        "Unequal conditions",
        partial(designs.unequal_conditions, interval=True),
        varied(APART, easy=[0.9, 0.55]),
    ),
]
NOT_USED = [
    Row(
        "Requests: swap contrast by scene bootstrap",
        bootstrap_missed,
        some(OBEDIENCE, [3], layouts=LAYOUTS[:2]),
    ),
    Row(
        "The top of ten, by its own interval",
        partial(designs.top_missed, remedy=False),
        grid([(0.5,) * 10], [1], layouts=[(50,)], correlations=(0,)),
    ),
]
FALSE_POSITIVES = [
    Row("McNemar", falsely_separated, some(NULLS, [1])),
    Row("Sign-flip, repeats", falsely_separated, some(NULLS, [3])),
    Row(
        "Sign-flip, unequal repeats",
        falsely_separated,
        grid(NULLS, [UNEQUAL, LOPSIDED], correlations=(0, 0.5))
        + grid([(0.95, 0.95)], [LOPSIDED], layouts=[(200,)], correlations=(0,)),
    ),
    Row("Sign-flip, graded", falsely_separated, some(NULLS, [1], SCORES)),
    Row("Requests: swap contrast", partial(contrast_found, name="swap"), some(TEXT_BLIND, [1, 3])),
    Row("Requests: gain", partial(contrast_found, name="gain"), some(TEXT_BLIND, [1, 3])),
    Row("Boschloo", unpaired_separated, some(NULLS, [1])),
    Row("Inverted Newcombe", unpaired_separated, some(NULLS, [3], ["binary", "rubric"])),
    Row("Early stopping, 1 or 3 pairs", falsely_stopped, some([*NULLS, (0.5,) * 3], [1], **LONG)),
    Row("Steady against sampling", designs.shapes_differ, STEADY),
    Row("Nearly steady against sampling", designs.shapes_differ, NEARLY_STEADY),
    Row("All or nothing against partial credit", designs.shapes_differ, UNLIKE),
    Row("Some scenes shared", designs.few_shared, SOME_SHARED),
    Row("Unequal conditions, unpaired", designs.unequal_conditions, CONDITIONS),
    Row("Unequal conditions, within scenes", within_scenes, CROSSED),
    Row("A server that drops", designs.dropping, DROPS),
    *(
        Row(f"Five looks: {name}", partial(designs.ever_separated, **design), cells, BOTH_TESTS)
        for name, design, cells in [
            ("pooled runs", {}, BATCHES),
            ("a growing sheet, unpaired", {"paired": False}, BATCHES[:4]),
            ("reports made midway", {"midway": True, "by_task": True}, BATCHES),
            ("scenes added", {"betting": True}, BATCHES[:2] + BATCHES[-1:]),
        ]
    ),
    Row(
        "Five policies, added in turn",
        designs.policies_added,
        some([(0.5,) * 5], [1], **GROWING),
        BOTH_TESTS,
    ),
]


def one(means, scenes, repeats=1, correlation=0.0, shape="binary", **more):
    return Cell((scenes,), means, repeats, correlation, shape, False, **more)


# How often a study finds a difference, without the remedy and with it.
pooled = designs.separated_at_the_end
REMEDIES = {
    "Steady against sampling, both 95%, 20 × 10": (
        designs.shapes_differ,
        one((0.95, 0.95), 20, 10, steady=1.0),
    ),
    "Five looks, both 50%, 100 scenes": (designs.ever_separated, one((0.5, 0.5), 100)),
    "Conditions 9 to 1 and 1 to 9, both 50%, 100 scenes": (
        designs.unequal_conditions,
        one((0.5, 0.5), 100, easy=0.9),
    ),
    "Both sampling, 97% and 93%, 50 × 10": (designs.shapes_differ, one((0.97, 0.93), 50, 10)),
    "Both sampling, 70% and 50%, 20 × 3": (designs.shapes_differ, one((0.7, 0.5), 20, 3)),
    "Steady 95%, sampling 80%, 20 × 10": (
        designs.shapes_differ,
        one((0.95, 0.8), 20, 10, steady=1.0),
    ),
    "Rubric scores, 70% and 50%, 20 scenes": (
        designs.shapes_differ,
        one((0.7, 0.5), 20, shape="rubric"),
    ),
    "Two runs pooled, 80% and 50%, 50 scenes in all": (pooled, one((0.8, 0.5), 50)),
    "Two runs pooled, 80% and 50%, 120 scenes in all": (pooled, one((0.8, 0.5), 120)),
    "Scenes added, 80% and 50%, 50 in all": (partial(pooled, betting=True), one((0.8, 0.5), 50)),
    "One trial of each unscored, 80% and 50%, 50 scenes": (
        partial(pooled, missing=1),
        one((0.8, 0.5), 50),
    ),
    "A third policy added, 80% against two of 50%, 50 scenes": (
        designs.policies_added,
        one((0.5, 0.5, 0.8), 50),
    ),
    "One scene of 50 shared, 80% and 50%": (designs.few_shared, one((0.8, 0.5), 50, shared=1)),
    "24 scenes of 50 shared, 80% and 50%": (
        designs.few_shared,
        one((0.8, 0.5), 50, correlation=0.5, shared=24),
    ),
    "Conditions drawn evenly, 80% and 50%, 50 scenes": (
        designs.unequal_conditions,
        one((0.8, 0.5), 50),
    ),
    "A server that drops 21% of its rollouts, both 50%, 500 scenes": (
        designs.dropping,
        one((0.5, 0.5), 500, drop=0.32),
    ),
    "A leader that drops 4% of its rollouts, 80% and 50%, 50 scenes": (
        designs.dropping,
        one((0.8, 0.5), 50, drop=0.09),
    ),
    "Width of the top of ten's interval, all 50%, 50 scenes": (
        designs.top_width,
        one((0.5,) * 10, 50),
    ),
}


def with_and_without(name):
    """Both see the same studies."""
    simulate, cell = REMEDIES[name]
    for remedy in (False, True):
        random = np.random.default_rng(zlib.crc32(name.encode()))
        yield np.mean([simulate(cell, random, remedy=remedy) for _ in range(POWER_STUDIES)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", type=int, default=50, help="data sets in every cell")
    parser.add_argument("--within", type=float, default=0.01, help="the worst cell's precision")
    parser.add_argument("--only", default="", help="runs the rows whose names match this pattern")
    options = parser.parse_args()
    failures, wanted = [], re.compile(options.only).search
    tables = {"False positives": FALSE_POSITIVES, "Coverage": COVERAGE, "Not used": NOT_USED}
    for title, rows in tables.items():
        print(f"\n| {title} | Cells | Mean | Worst cell | Its studies |\n|---|---|---|---|---|")
        for row in (row for row in rows if wanted(f"{title}: {row.name}")):
            mean, worst, studies, cell = row.measure(options.each, options.within)
            if rows is not FALSE_POSITIVES:
                mean, worst = 1 - mean, 1 - worst
                passed = rows is NOT_USED or (mean >= LEAST_MEAN and worst >= LEAST_WORST)
            else:
                passed = near_alpha(mean, options.each * len(row.cells), row.level)
                passed &= near_alpha(worst, studies, row.level)
            figures = f"{len(row.cells)} | {mean:.1%} | {worst:.1%} | {studies:,}"
            print(f"| {row.name} | {figures} |", flush=True)
            failures += [] if passed else [f"{row.name} misses; its worst is {cell}"]
    print("\n| Remedies | Without | With |\n|---|---|---|")
    for name in (name for name in REMEDIES if wanted(f"Remedies: {name}")):
        print("| {} | {:.0%} | {:.0%} |".format(name, *with_and_without(name)), flush=True)
    return "\n".join(failures) or 0


if __name__ == "__main__":
    sys.exit(main())
