"""A column of trials.csv for each factor. An imported one has the column `condition` already."""

from functools import partial

from robotrial.analysis.trials import Column, Columns, Record, Value
from robotrial.designs.factors.analysis import ORIGINAL, variant
from robotrial.designs.factors.keys import FactorsPlan, PlannedFactor
from robotrial.study.plan import PlanSettings


class FactorColumns(Columns):
    def __init__(self, plan: PlanSettings) -> None:
        self._columns: dict[str, Column] = {}
        self.include(plan)

    def include(self, plan: PlanSettings) -> None:
        columns = self._columns
        for name, factor in FactorsPlan.of(plan).factors.items():
            worded = any(isinstance(level, str) for level in factor.levels)
            if worded or name not in columns:
                kind = str if worded else float
                columns[name] = Column(
                    name, kind, partial(_level, name, factor, worded), factor=True
                )
        for name in (said["factor"] for said in map(variant, plan.tasks.values()) if said):
            columns[name] = Column(name, str, partial(_variant, name), factor=True)
        self.listings = {"trials": list(columns.values())}


def _level(name: str, factor: PlannedFactor, worded: bool, at: Record) -> Value:
    own = FactorsPlan.of(at.row.plan)
    if factor.kind == "operator" and name not in own.factors:
        # Nobody was asked to set it in this run.
        return None
    level = dict(own.change(at.row.trial.levels)).get(name, factor.levels[0])
    return str(level) if worded else level


def _variant(name: str, at: Record) -> str:
    said = variant(at.trials.pool.tasks[at.row.task])
    return said["level"] if said and said["factor"] == name else ORIGINAL
