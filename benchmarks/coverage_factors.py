"""Coverage and false positives of the contrasts of factors, through the report's own functions.

    python benchmarks/coverage_factors.py [--studies N]

A scene fixes half of each outcome's latent variance. A steady policy draws its luck once for all
levels, as a deterministic one in a simulator does. The exit code is 1 if a bound is missed.
"""

import argparse
import math
import sys
from functools import cache
from operator import attrgetter
from statistics import fmean
from types import SimpleNamespace

import numpy as np
from scipy import special

from robotrial.analysis.inference import SUCCESS, Inference, Variable
from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.designs.factors.contrasts import Sides, at_once, effect, interaction
from robotrial.statistics import ALPHA, Look

LOOKS = SimpleNamespace(at=lambda rows, whole=True: Look.PLANNED, latecomers=set())
EQUAL_LOSSES = [
    (0.5, 0.5, 0.5, 0.5),
    (0.9, 0.5, 0.9, 0.5),
    (0.98, 0.68, 0.35, 0.05),
    (0.97, 0.87, 0.55, 0.45),
]
"""a's plain and changed rates, and then b's."""
UNEQUAL_LOSSES = [(0.9, 0.5, 0.9, 0.9), (0.95, 0.05, 0.95, 0.9), (0.5, 0.1, 0.97, 0.95)]
LEVELS = [(0.8, [0.8] * 5), (0.8, [0.5] * 5), (0.95, [0.9, 0.7, 0.3])]
"""The plain rate, and each level's."""
SCORE = Variable(attrgetter("score"), graded=True)
SHARE, NUMBER = (kind("", "", lambda _: SCORE) for kind in (TrialMeasure, Number))
SHAPES = {
    "speed": (SHARE, 0.6, lambda u, rate: (u < rate) * (0.9 - 0.6 * u / rate)),
    "ceiling": (NUMBER, 0.7, lambda u, rate: np.where(u < rate, 1, 0.6 * (1 - u) / (1 - rate))),
    "lognormal": (NUMBER, math.exp(0.5), lambda u, rate: rate * np.exp(-special.ndtri(u))),
}
"""Other deciding outcomes: the measure, the slope of its mean over the rate, and a trial's score
from its uniform luck."""


def inference(imported=False):
    return Inference(ALPHA, False, None, LOOKS, imported, "scene")


@cache
def row(policy, level, scene, success, paired):
    trial = SimpleNamespace(scene=scene, seed=0, condition="", level=level)
    unit = str(scene) if paired else None
    known = {"task": "", "stratum": "", "charged": (), "control": False, "marks": True, "run": 1}
    return SimpleNamespace(policy=policy, trial=trial, unit=unit, success=success, **known)


def rows(policy, level, outcomes, paired=True):
    return [row(policy, level, at, bool(each), paired) for at, each in enumerate(outcomes)]


def outcomes(random, rates, scenes, kind, score=np.less):
    """A row for each policy, and a column for each of its levels."""
    rates = np.array(rates)
    shared = random.standard_normal((*(rates.shape if kind == "unpaired" else (1, 1)), scenes))
    luck = random.standard_normal((len(rates), 1 if kind == "steady" else rates.shape[1], scenes))
    return score(special.ndtr((shared + luck) / math.sqrt(2)), rates[..., None])


@cache
def _interaction(counts, paired):
    """It follows from counts, so equal ones are worked out once."""
    four = counts if not paired else list(zip(*counts, strict=True))
    a_plain, a_changed, b_plain, b_changed = (
        rows("ab"[at // 2], at % 2, each, paired) for at, each in enumerate(four)
    )
    sides = Sides(a_changed, a_plain), Sides(b_changed, b_plain)
    return interaction(inference(imported=not paired), *sides, SUCCESS)


def losses(random, rates, scenes, kind):
    """Whether the interval holds the true difference of differences, and whether it is claimed."""
    four = outcomes(random, [rates[:2], rates[2:]], scenes, kind).reshape(4, -1).tolist()
    if paired := kind != "unpaired":
        found = _interaction(tuple(sorted(zip(*four, strict=True))), paired)
    else:
        found = _interaction(tuple(tuple(sorted(each)) for each in four), paired)
    truth = rates[1] - rates[0] - (rates[3] - rates[2])
    return holds(found, truth), found.p_value <= ALPHA


def worst(random, rates, scenes, kind):
    """Whether the worst level's interval holds its own true effect: widened, and as it is."""
    plain, *changed = outcomes(random, [[rates[0], *rates[1]]], scenes, kind)[0]
    at = int(np.argmin([each.mean() for each in changed]))
    sides = Sides(rows("a", 1, changed[at]), rows("a", 0, plain))
    stricter = Inference(ALPHA / len(changed), False, None, LOOKS, False, "scene")
    ends = (at_once(each, [sides], SUCCESS)[0].interval for each in (stricter, inference()))
    return [low - 1e-9 <= rates[1][at] - rates[0] <= high + 1e-9 for low, high in ends]


def scored(random, rates, scenes, kind, shape):
    """Each policy's sides at each level, and how the report would compare such scores."""
    measure, slope, score = SHAPES[shape]
    every = [
        [
            [
                SimpleNamespace(**vars(row(policy, level, at, True, True)), score=x)
                for at, x in enumerate(each)
            ]
            for level, each in enumerate(levels)
        ]
        for policy, levels in zip(
            "ab", outcomes(random, rates, scenes, kind, score).tolist(), strict=False
        )
    ]
    pool = SimpleNamespace(rows=[row for levels in every for each in levels for row in each])
    trials = SimpleNamespace(pool=pool, inference=inference(), shared=lambda of: of(None))
    sides = [[Sides(each, plain) for each in changed] for plain, *changed in every]
    return sides, slope, lambda compare: measure.paired(trials, compare)


def holds(found, truth):
    return found.interval[0] - 1e-9 <= truth <= found.interval[1] + 1e-9


def scored_losses(random, rates, *cell):
    ((a,), (b,)), slope, compared = scored(random, [rates[:2], rates[2:]], *cell)
    (found,) = compared(lambda variable: [interaction(inference(), a, b, variable)])
    truth = slope * (rates[1] - rates[0] - (rates[3] - rates[2]))
    return holds(found, truth), found.p_value <= ALPHA


def scored_effect(random, rates, *cell):
    ((sides,),), slope, compared = scored(random, [rates], *cell)
    (found,) = compared(lambda variable: [effect(inference(), sides, variable)])
    return holds(found, slope * (rates[1] - rates[0])), found.p_value <= ALPHA


def scored_worst(random, rates, *cell):
    (every,), slope, compared = scored(random, [[rates[0], *rates[1]]], *cell)
    found = compared(lambda variable: at_once(inference(), every, variable))
    at = int(np.argmin([each.difference for each in found]))
    return [holds(found[at], slope * (rates[1][at] - rates[0]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500, help="in each cell")
    studies, random, passed = parser.parse_args().studies, np.random.default_rng(0), True

    def shares(study, cell, number):
        return np.mean([study(random, *cell) for _ in range(number)], axis=0)

    def line(name, study, found, column, coverage):
        """The cell that read worst is measured again on fresh studies, as picking it biases it."""
        cell = (min if coverage else max)(found, key=lambda each: found[each][column])
        mean = fmean(each[column] for each in found.values())
        again = shares(study, cell, 5 * studies)[column]
        print(f"| {name} | {len(found)} | {mean:.1%} | {again:.1%} |", flush=True)
        slack = 3 * math.sqrt(ALPHA * (1 - ALPHA) / (5 * studies))
        return mean >= 0.93 and again >= 0.90 if coverage else again <= ALPHA + slack

    print("| Figure | Cells | Mean | Worst cell |\n|---|---|---|---|")
    for name, kinds, sizes in (
        ("paired", ("sampling", "steady"), (10, 40)),
        ("unpaired", ("unpaired",), (10,)),
    ):
        cells = [(r, n, k) for r in EQUAL_LOSSES + UNEQUAL_LOSSES for n in sizes for k in kinds]
        found = {cell: shares(losses, cell, studies) for cell in cells}
        equal = {cell: each for cell, each in found.items() if cell[0] in EQUAL_LOSSES}
        passed &= line(f"Difference of differences, {name}: coverage", losses, found, 0, True)
        passed &= line("Its false positives", losses, equal, 1, False)
    cells = [((plain, tuple(rates)), n, "sampling") for plain, rates in LEVELS for n in (10, 40)]
    found = {cell: shares(worst, cell, studies) for cell in cells}
    passed &= line("The worst level: coverage", worst, found, 0, True)
    line("The same by its own interval (not used)", worst, found, 1, True)
    sizes = [(n, shape) for n in (10, 40) for shape in SHAPES]
    for name, study, nulls, others in (
        ("effect", scored_effect, [(0.5, 0.5), (0.95, 0.95)], [(0.95, 0.05), (0.97, 0.87)]),
        ("difference of differences", scored_losses, EQUAL_LOSSES, UNEQUAL_LOSSES),
    ):
        kinds = ("sampling", "steady")
        cells = [(r, n, k, shape) for r in nulls + others for n, shape in sizes for k in kinds]
        found = {cell: shares(study, cell, studies // 5) for cell in cells}
        equal = {cell: each for cell, each in found.items() if cell[0] in nulls}
        passed &= line(f"Speed or reward, {name}: coverage", study, found, 0, True)
        passed &= line("Its false positives", study, equal, 1, False)
    cells = [((p, tuple(rates)), n, "sampling", shape) for p, rates in LEVELS for n, shape in sizes]
    found = {cell: shares(scored_worst, cell, studies // 5) for cell in cells}
    passed &= line("Speed or reward, the worst level: coverage", scored_worst, found, 0, True)
    for scenes in (20, 40):
        power = shares(losses, ((0.7, 0.3, 0.7, 0.7), scenes, "sampling"), studies)[1]
        print(f"Power for a loss of 40 points against none, on {scenes} scenes: {power:.0%}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
