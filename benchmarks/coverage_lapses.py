"""Paired graded scores where one policy fails seldom: how often the interval misses or equal
means are separated, and what the room for unseen failures costs in power.

    python -m benchmarks.coverage_lapses

Each study is analysed with no room, with the report's, and with the gate's.
"""

import sys
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np

from robotrial.statistics import ALPHA, Sample, compare, intervals

STUDIES = 1_000


def lapses(random, scenes, usual, lead, chance, rival=None):
    """The first policy scores `lead` more than the `usual`, but 0 in a share of the scenes. The
    second scores as usual there, or else `rival`."""
    ease = random.uniform(-0.08, 0.08, scenes)
    a, b = usual + ease + random.uniform(-0.02, 0.02, (2, scenes))
    lapsed = random.random(scenes) < chance
    there = usual if rival is None else rival
    b = b if rival is None else np.where(lapsed, rival, b)
    return np.where(lapsed, 0, a + lead), b, (1 - chance) * lead - chance * there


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
}
POWER = {
    "Rubric scores, 70% and 50%; 20 scenes": partial(rubric, scenes=20),
    "Speed at 95% and 92%, the second a fifth slower; 50 scenes": partial(speeds, scenes=50),
    "A steady lead of 10 points; 30 scenes": steady(30, 0.1),
    "A steady lead of 5 points; 30 scenes": steady(30, 0.05),
    "The same; 60 scenes": steady(60, 0.05),
}


def analyses(a, b):
    a, b = (Sample(each, None, range(len(each)), graded=True) for each in (a, b))
    with mock.patch.object(intervals, "lone_lapses", lambda a, b: (min(0, a - b), max(0, a - b))):
        yield compare(a, b)
    yield compare(a, b)
    yield compare(replace(a, unbounded=True), b)


def rate(draw, wrong):
    random = np.random.default_rng(0)
    studies = (draw(random) for _ in range(STUDIES))
    return np.mean([[wrong(x, truth) for x in analyses(a, b)] for a, b, truth in studies], axis=0)


def errs(found, truth):
    low, high = found.interval
    return not low <= truth <= high or (abs(truth) < 1e-9 and found.p_value <= ALPHA)


def main():
    tables = ("Errors", ERRORS, errs), ("Power", POWER, lambda found, _: found.p_value <= ALPHA)
    for title, rows, wrong in tables:
        print(f"\n| {title} | No room | The report's | The gate's |\n|---|---|---|---|")
        for name, draw in rows.items():
            print("| {} | {:.1%} | {:.1%} | {:.1%} |".format(name, *rate(draw, wrong)), flush=True)


if __name__ == "__main__":
    sys.exit(main())
