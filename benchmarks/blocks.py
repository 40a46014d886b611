"""How often two equal policies are separated on a drifting rig, by the size of the blocks.

    .venv/bin/python benchmarks/blocks.py [STUDIES]

A trial succeeds if its scene's ease, the rig's drift and its own luck sum to more than 0. Luck has
a standard deviation of 1 and ease one of 0.5. Drift has one of 0.5 too, which moves a success rate
of 50% by about 17 points either way. Exits with 1 if, in the blocks that robotrial uses, a test
errs more than its 5% by over two standard errors.
"""

import sys
from functools import cache

import numpy as np
from scipy.signal import lfilter

from robotrial.designs.blocks.order import MOST_TRIALS
from robotrial.statistics.betting import evidence, log_gains
from robotrial.statistics.sign_flip import mcnemar
from robotrial.statistics.spending import Signs

ALPHA, SPREAD = 0.05, 0.5
SIZES = (1, 2, 3, 5)


def trend(random, studies, trials):
    return np.tile(np.linspace(-1, 1, trials) * SPREAD * np.sqrt(3), (studies, 1))


def wandering(memory):
    def drift(random, studies, trials):
        kept = np.exp(-1 / memory)
        steps = random.normal(size=(studies, trials))
        steps[:, 1:] *= np.sqrt(1 - kept**2)
        return SPREAD * lfilter([1], [1, -kept], steps)

    return drift


DRIFTS = {
    "steady trend": trend,
    "wanders over 30 trials": wandering(30),
    "wanders over 10 trials": wandering(10),
    "wanders over 3 trials": wandering(3),
}


def differences(random, studies, scenes, size, drift):
    """By study and scene. A round has a block of each policy, in a random order."""
    shape = studies, scenes // size, 2, size
    ease = random.normal(0, SPREAD, (studies, scenes // size, 1, size))
    won = ease + drift(random, studies, 2 * scenes).reshape(shape) + random.normal(size=shape) > 0
    first = random.choice([-1, 1], (studies, scenes // size, 1))
    return (first * (won[:, :, 0].astype(int) - won[:, :, 1])).reshape(studies, scenes)


def fixed(signs):
    test = cache(mcnemar)
    counts = zip((signs > 0).sum(axis=1).tolist(), (signs < 0).sum(axis=1).tolist(), strict=True)
    return np.mean([test(*each) <= ALPHA for each in counts])


def betting(signs):
    parts = np.array_split(signs, 100)
    most = [evidence(log_gains(each).cumsum(axis=2)).max(axis=1) for each in parts]
    return np.mean(np.concatenate(most) >= 1 / ALPHA)


def spending(signs):
    tests = Signs(np.full(len(signs), ALPHA), signs.shape[1])
    for scene in signs.T:
        tests.add(scene)
    return np.mean(tests.stopped != 0)


def main(studies=10_000):
    random, worst = np.random.default_rng(0), 0.0
    print(f"False positives in {studies:,} studies a cell, by McNemar's / betting / spending test")
    print(f"{'Trials a block':>36}" + "".join(f"{size:>19}" for size in SIZES))
    for scenes in (30, 120):
        for name, drift in DRIFTS.items():
            print(f"{scenes:>4} scenes, {name:<23}", end="")
            for size in SIZES:
                signs = differences(random, studies, scenes, size, drift)
                rates = fixed(signs), betting(signs), spending(signs)
                used = rates if size == 1 else rates[:2] if size <= MOST_TRIALS else ()
                worst = max([worst, *used])
                print(f"{' /'.join(f'{100 * each:4.1f}' for each in rates):>19}", end="")
            print()
    return int(worst > ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / studies))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
