"""A column of trials.csv for each factor. An imported one has the column `condition` already."""

from functools import partial

from robotrial.analysis.trials import Column, Columns, Record, Value
from robotrial.designs.factors.analysis import ORIGINAL, variant
from robotrial.designs.factors.keys import FactorsPlan
from robotrial.study.plan import PlanSettings


class FactorColumns(Columns):
    def __init__(self, plan: PlanSettings) -> None:
        planned = [
            Column(name, _kind(factor.levels), partial(_level, name, factor.levels[0]), factor=True)
            for name, factor in FactorsPlan.of(plan).factors.items()
        ]
        names = {said["factor"]: None for said in map(variant, plan.tasks.values()) if said}
        variants = [Column(name, str, partial(_variant, name), factor=True) for name in names]
        self.listings = {"trials": [*planned, *variants]}


def _kind(levels: tuple[Value, ...]) -> type:
    return str if any(isinstance(level, str) for level in levels) else float


def _level(name: str, plain: Value, at: Record) -> Value:
    return dict(FactorsPlan.of(at.row.plan).change(at.row.trial.levels)).get(name, plain)


def _variant(name: str, at: Record) -> str:
    said = variant(at.trials.pool.tasks[at.row.task])
    return said["level"] if said and said["factor"] == name else ORIGINAL
