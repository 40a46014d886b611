"""Coverage and false positives of the contrasts of factors, through the report's own functions.

    python benchmarks/coverage_factors.py [--studies N]

A scene fixes half of each outcome's latent variance. A steady policy draws its luck once for all
levels, as a deterministic one in a simulator does. The exit code is 1 if a bound is missed.
"""

import argparse
import math
import sys
from functools import cache
from statistics import fmean
from types import SimpleNamespace

import numpy as np
from scipy import special

from robotrial.analysis.inference import SUCCESS, Inference
from robotrial.designs.factors.contrasts import Sides, at_once, interaction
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


def outcomes(random, rates, scenes, kind):
    """A row for each policy, and a column for each of its levels."""
    rates = np.array(rates)
    shared = random.standard_normal((*(rates.shape if kind == "unpaired" else (1, 1)), scenes))
    luck = random.standard_normal((len(rates), 1 if kind == "steady" else rates.shape[1], scenes))
    return (shared + luck) / math.sqrt(2) < special.ndtri(rates)[..., None]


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
    return found.interval[0] - 1e-9 <= truth <= found.interval[1] + 1e-9, found.p_value <= ALPHA


def worst(random, rates, scenes, kind):
    """Whether the worst level's interval holds its own true effect: widened, and as it is."""
    plain, *changed = outcomes(random, [[rates[0], *rates[1]]], scenes, kind)[0]
    at = int(np.argmin([each.mean() for each in changed]))
    sides = Sides(rows("a", 1, changed[at]), rows("a", 0, plain))
    stricter = Inference(ALPHA / len(changed), False, None, LOOKS, False, "scene")
    ends = (at_once(each, [sides], SUCCESS)[0] for each in (stricter, inference()))
    return [low - 1e-9 <= rates[1][at] - rates[0] <= high + 1e-9 for low, high in ends]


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
    for scenes in (20, 40):
        power = shares(losses, ((0.7, 0.3, 0.7, 0.7), scenes, "sampling"), studies)[1]
        print(f"Power for a loss of 40 points against none, on {scenes} scenes: {power:.0%}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
