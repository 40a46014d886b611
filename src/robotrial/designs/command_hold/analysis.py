"""Command hold: each policy's arms, compared pairwise on trials matched by scene and seed."""

from dataclasses import dataclass
from itertools import combinations

from robotrial.analysis.cells import Cell, cell
from robotrial.analysis.inference import SUCCESS, Claim, Contrast
from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.trials import Trials


@dataclass(frozen=True)
class Holds:
    by_arm: dict[str, dict[str, Cell]]
    """By the arm's label, and then by policy."""
    claims: tuple[Claim, ...]
    """A later arm against an earlier one, within a policy. All of them are one family."""


def holds(trials: Trials) -> Holds | None:
    pool, inference = trials.pool, trials.inference
    if not pool.arms:
        return None
    by_arm: dict[str, dict[str, Cell]] = {label: {} for label in pool.arms}
    contrasts: list[Contrast] = []
    for policy, rows in pool.by_policy.items():
        parts = grouped(rows, lambda row: row.trial.condition)
        labels = [label for label in pool.arms if label in parts]
        for label in labels:
            by_arm[label][policy] = cell(parts[label], trials)
        for b, a in combinations(labels, 2):
            contrasts += inference.matched(a, parts[a], b, parts[b], _repeat, SUCCESS, policy)
    return Holds(by_arm, inference.family(contrasts))


def _repeat(row: Row) -> object:
    return row.task, row.scene, row.trial.seed
