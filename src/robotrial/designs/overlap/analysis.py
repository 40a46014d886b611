"""A simulator's starved steps count towards the limit, but are none of the policy's actions."""

from dataclasses import replace

from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Pool, Row
from robotrial.designs.overlap.keys import STARVED, Timing


class OverlapAnalysis(AnalysisPart):
    def arranged(self, pool: Pool) -> Pool:
        if pool.host.physical or not any(map(_may_starve, pool.rows)):
            return pool
        return replace(pool, rows=tuple(map(_with_idle_steps, pool.rows)))


def _may_starve(row: Row) -> bool:
    return Timing.of(row.plan, row.trial).latency_s > 0


def _with_idle_steps(row: Row) -> Row:
    if not (row.counted and _may_starve(row)):
        return row
    phases = row.counted.trace(["phase"]).get("phase", ())
    return replace(row, idle_steps=list(phases).count(STARVED))
