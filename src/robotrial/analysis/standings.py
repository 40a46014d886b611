"""The ranks of policies and of tasks that the statistics support."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from robotrial.analysis.inference import SUCCESS
from robotrial.analysis.results import Results
from robotrial.statistics import Estimate

_MOST_MIX_GAP = 0.1
"""Between two tasks, in the shares of their trials that each policy had."""


def beaten(results: Results) -> dict[str, list[str]]:
    """Those that each policy beats on the deciding outcome. Both are in the order of rank."""
    sense = -1 if results.outcome.harm else 1
    wins = {(c.higher, c.lower)[::sense] for c in results.comparisons if c.separated}
    return {a: [b for b in results.ranked if (a, b) in wins] for a in results.ranked}


def places(results: Results) -> dict[str, tuple[int, int]]:
    """The best and the worst rank that each policy may have.

    They follow from the separated pairs alone, so all are right unless one of those is wrong.
    """
    below, size = results.of(beaten), len(results.policies)
    return {
        name: (1 + sum(name in each for each in below.values()), size - len(below[name]))
        for name in results.ranking
    }


@dataclass(frozen=True)
class Tasks:
    success: Mapping[str, Estimate]
    """Over all policies, the lowest first. The intervals are Bonferroni's over the tasks."""
    mix_gap: float
    """The most by which the mix of policies alone could set two equal tasks apart."""

    @property
    def weakest(self) -> list[str]:
        """Those that may be the weakest: no other task's interval lies wholly below theirs."""
        ceiling = min(each.interval[1] for each in self.success.values()) + self.mix_gap
        return [task for task, each in self.success.items() if each.interval[0] <= ceiling]


def tasks(results: Results) -> Tasks | None:
    """None unless several tasks have scores, and of nearly the same mix of policies."""
    met = {
        task: [cells[name].success.rollouts if name in cells else 0 for name in results.policies]
        for task, cells in results.by_task.items()
    }
    if len(scored := [task for task in met if any(met[task])]) < 2:
        return None
    mixes = np.unique([np.divide(met[task], sum(met[task])) for task in scored], axis=0)
    gap = max(float(np.abs(mixes - each).sum(axis=1).max()) for each in mixes) / 2
    if gap > _MOST_MIX_GAP:
        return None
    inference = replace(results.inference, alpha=results.alpha / len(scored))
    found = {
        task: inference.estimate([row for cell in cells for row in cell.rows], SUCCESS)
        for task in scored
        for cells in [results.by_task[task].values()]
    }
    return Tasks(dict(sorted(found.items(), key=lambda each: each[1].value or 0)), gap)
