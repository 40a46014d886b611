"""Paired scores where one policy fails seldom: how often the interval misses or equal means are
separated, and what the room for unseen scenes costs in power. Exits with 1 if an error passes 5%.

    python -m benchmarks.coverage_lapses

Each study is analysed without that room, and with it.
"""

import sys
from functools import partial
from unittest import mock

import numpy as np

from benchmarks.coverage import near_alpha
from robotrial.statistics import ALPHA, Sample, compare, intervals

STUDIES, AT_THE_WORST = 1_000, 10_000


def lapses(random, scenes, usual, lead, chance, rival=None):
    """The first policy scores `lead` more than the `usual`, but 0 in a share of the scenes. The
    second scores as usual there, or else `rival`."""
    ease = random.uniform(-0.08, 0.08, scenes)
    a, b = usual + ease + random.uniform(-0.02, 0.02, (2, scenes))
    lapsed = random.random(scenes) < chance
    there = usual if rival is None else rival
    b = b if rival is None else np.where(lapsed, rival, b)
    return np.where(lapsed, 0, a + lead), b, (1 - chance) * lead - chance * there


def opposed(random, scenes, chance):
    """The hardest case: a constant lead, which is all lost where the scores go to opposite ends."""
    lapsed = random.random(scenes) < chance
    return np.where(lapsed, 0, 0.5 + chance / (1 - chance)), np.where(lapsed, 1, 0.5), 0.0


def sampled(random, scenes, repeats, rates, chance=0.0):
    """Success with repeats. The first policy also fails every repeat in a share of the scenes."""
    a, b = (random.random((scenes, repeats)) < rate for rate in rates)
    a &= random.random((scenes, 1)) >= chance
    return 1.0 * a, 1.0 * b, rates[0] * (1 - chance) - rates[1]


def hardest(scenes):
    """The rare scenes are just common enough for a study that meets none to claim the lead."""
    chance = 1 - (0.999 * intervals.UNSEEN_SHARE * ALPHA) ** (1 / scenes)
    return partial(opposed, scenes=scenes, chance=chance)


def rubric(random, scenes):
    return *random.binomial(4, [[0.7], [0.5]], (2, scenes)) / 4, 0.2


def speeds(random, scenes):
    """95% against 92%, and the second takes a fifth longer."""
    times = np.array([[0.4], [0.48]]) * random.uniform(0.7, 1.3, (2, scenes))
    return *(1 - times) * (random.random((2, scenes)) < [[0.95], [0.92]]), 0.95 * 0.6 - 0.92 * 0.52


def level(scenes, usual, chance, rival=None):
    """The lead just makes up for the failures."""
    lead = chance * (rival or usual) / (1 - chance)
    return partial(lapses, scenes=scenes, usual=usual, lead=lead, chance=chance, rival=rival)


def steady(scenes, lead, chance=0.0):
    return partial(lapses, scenes=scenes, usual=0.7, lead=lead, chance=chance)


ERRORS = {
    "Worse by 5 points, through 7% of failures; 30 scenes": steady(30, 0.0, 0.05 / 0.7),
    "Equal, with 7% of failures; 30 scenes": level(30, 0.7, 0.07),
    "Equal, with 12% of failures; 30 scenes": level(30, 0.7, 0.12),
    "Equal, with 2% of failures; 100 scenes": level(100, 0.5, 0.02),
    "Equal, with 7% of failures, in just which the other rises from 50% to 100%; 30 scenes": level(
        30, 0.5, 0.07, 1.0
    ),
    "Both sampling at 89%, one through 10% of failed scenes; 20 × 20": partial(
        sampled, scenes=20, repeats=20, rates=(0.99, 0.891), chance=0.1
    ),
}
WORST = {f"The hardest case; {n} scenes": hardest(n) for n in (10, 30, 100)}
POWER = {
    "Rubric scores, 70% and 50%; 20 scenes": partial(rubric, scenes=20),
    "Speed at 95% and 92%, the second a fifth slower; 50 scenes": partial(speeds, scenes=50),
    "Both sampling, 97% and 93%; 50 × 10": partial(
        sampled, scenes=50, repeats=10, rates=(0.97, 0.93)
    ),
    "A steady lead of 15 points; 30 scenes": steady(30, 0.15),
    "A steady lead of 10 points; 30 scenes": steady(30, 0.1),
    "The same; 40 scenes": steady(40, 0.1),
    "A steady lead of 5 points; 60 scenes": steady(60, 0.05),
    "The same; 70 scenes": steady(70, 0.05),
}


def analyses(a, b):
    scenes = np.arange(len(a)).repeat(a.size // len(a)).tolist()
    a, b = (Sample(each.ravel(), None, scenes, graded=each.ndim == 1) for each in (a, b))
    with mock.patch.multiple(
        intervals,
        unseen_differences=lambda scenes, values, _: (scenes.average(values),) * 2,
        unseen_p_value=lambda _: 0.0,
    ):
        without = compare(a, b)
    return without, compare(a, b)


def rate(draw, wrong, count):
    random = np.random.default_rng(0)
    studies = (draw(random) for _ in range(count))
    return np.mean([[wrong(x, truth) for x in analyses(a, b)] for a, b, truth in studies], axis=0)


def errs(found, truth):
    low, high = found.interval
    return not low <= truth <= high or (abs(truth) < 1e-9 and found.p_value <= ALPHA)


def separates(found, _):
    return found.p_value <= ALPHA


def main():
    missed = False
    for title, rows, happens in ("Errors", ERRORS | WORST, errs), ("Power", POWER, separates):
        print(f"\n| {title} | No room | With it |\n|---|---|---|")
        for name, draw in rows.items():
            studies = AT_THE_WORST if name in WORST else STUDIES
            without, guarded = rate(draw, happens, studies)
            missed |= happens is errs and not near_alpha(guarded, studies)
            print(f"| {name} | {without:.1%} | {guarded:.1%} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
