"""How often two equal policies are separated on a drifting rig, by the size of the blocks.

    .venv/bin/python benchmarks/blocks.py [STUDIES]

A trial succeeds if its scene's ease, the rig's drift and its own luck sum to more than 0, and its
graded score is the normal integral of that sum. Luck has a standard deviation of 1 and ease one of
0.5. Drift has one of 0.5, which moves a success rate of 50% by about 17 points either way, or of 2.
robotrial's blocks have one scene. Exits with 1 if a test then errs more than its 5% by over three
standard errors.
"""

import sys
from functools import cache
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

from robotrial.statistics.betting import evidence, log_gains
from robotrial.statistics.intervals import skewed_p_value, unseen_p_value
from robotrial.statistics.sign_flip import mcnemar
from robotrial.statistics.spending import Signs
from robotrial.statistics.strata import Moments

ALPHA, EASE = 0.05, 0.5
SIZES, STRENGTHS = (1, 3), (0.5, 2)


def trend(random, studies, trials):
    return np.tile(np.linspace(-1, 1, trials) * np.sqrt(3), (studies, 1))


def wandering(memory):
    def drift(random, studies, trials):
        kept = np.exp(-1 / memory)
        steps = random.normal(size=(studies, trials))
        steps[:, 1:] *= np.sqrt(1 - kept**2)
        return lfilter([1], [1, -kept], steps)

    return drift


DRIFTS = {
    "steady trend": trend,
    "wanders over 30 trials": wandering(30),
    "wanders over 10 trials": wandering(10),
    "wanders over 3 trials": wandering(3),
}


def differences(random, studies, scenes, size, drift, strength):
    """In success and in score, by study and scene. A round has a block of each policy, in a random
    order."""
    shape = studies, scenes // size, 2, size
    sums = strength * drift(random, studies, 2 * scenes).reshape(shape) + random.normal(size=shape)
    sums += random.normal(0, EASE, (studies, scenes // size, 1, size))
    first = random.choice([-1, 1], (studies, scenes // size, 1))
    for values in (sums > 0).astype(int), ndtr(sums):
        yield (first * (values[:, :, 0] - values[:, :, 1])).reshape(studies, scenes)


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


def graded(scores):
    """Without the sign-flip, which is slow and can only raise a p-value."""
    size, means = scores.shape[1], scores.mean(axis=1)
    second, third = (((scores - means[:, None]) ** k).sum(axis=1) for k in (2, 3))
    summaries = (
        Moments(mean, squares / size / (size - 1), size - 1, size)
        for mean, squares in zip(means.tolist(), second.tolist(), strict=True)
    )
    found = zip(summaries, (third / second**1.5).tolist(), strict=True)
    return np.mean([max(skewed_p_value(*each), unseen_p_value(each[0])) <= ALPHA for each in found])


def main(studies=10_000):
    random, worst = np.random.default_rng(0), 0.0
    print("| Scenes in a block | Drift | McNemar's | Betting | Spending | A graded score |")
    for size, strength in product(SIZES, STRENGTHS):
        rates = np.zeros(4)
        for scenes, drift in product((30, 120), DRIFTS.values()):
            signs, scores = differences(random, studies, scenes, size, drift, strength)
            found = fixed(signs), betting(signs), spending(signs), graded(scores)
            rates = np.maximum(rates, found)
        worst = max(worst, rates.max() * (size == 1))
        print(f"| {size} | {strength} |", *(f"{each:.1%} |" for each in rates), flush=True)
    return int(worst > ALPHA + 3 * np.sqrt(ALPHA * (1 - ALPHA) / studies))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
