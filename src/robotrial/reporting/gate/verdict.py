"""From stored runs to a gate's verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from robotrial.analysis.cells import measure_named
from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import Pool
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.reporting.gate.margin import Decision, bounds
from robotrial.reporting.gate.summary import BLINDED, summary
from robotrial.store.publishing import published
from robotrial.store.run import Run


@dataclass(frozen=True)
class GateResult:
    """What `robotrial.gate` found. It has no truth value: look at `verdict`.

    Attributes:
        verdict: "pass" if the candidate is shown to be no more than the margin worse, "fail" if it
            is shown to be more than that worse, and otherwise "undecided".
        markdown: A short summary for a pull request.
        difference: The candidate's lead, as a fraction of the outcome's range. It is None if there
            is nothing to compare, or the run is blinded.
        interval: The interval for that lead on which the verdict rests.
    """

    verdict: Decision
    markdown: str
    difference: float | None = None
    interval: tuple[float, float] = (-1.0, 1.0)

    def __bool__(self) -> bool:
        raise TypeError('a gate has three verdicts; write `result.verdict == "pass"`')


def check_margin(margin: object) -> None:
    number = float(margin) if isinstance(margin, Real) else math.nan
    if not 0 <= number < 1:
        hint = f"; for {number:g} points, give {number / 100:g}" * (1 <= number < 100)
        raise InputError(f"the margin is a fraction, at least 0 and less than 1{hint}")


def judge(
    runs: Sequence[Run], candidate: str, baseline: str, margin: float, outcome: str | None = None
) -> GateResult:
    if any(run.blinded for run in runs):
        return GateResult("undecided", BLINDED)
    pool = pool_runs(list(map(published, runs)))
    _refuse_left_out(pool)
    candidate, baseline = (pick(name, pool.policies, "policy") for name in (candidate, baseline))
    if candidate == baseline:
        raise InputError("the candidate and the baseline must be two policies")
    offered = ["success", pool.outcome, *(x for part in analysis_parts() for x in part.outcomes)]
    trials = Trials(pool)
    name = pick(outcome, dict.fromkeys(offered), "outcome") if outcome else pool.outcome
    measure = measure_named(trials, name)
    found = bounds(trials, measure, candidate, baseline)
    text = summary(trials, measure, (candidate, baseline), found, margin)
    return GateResult(found.against(margin), text, found.counted.difference, found.interval)


def _refuse_left_out(pool: Pool) -> None:
    """A report may note what it leaves out. Nobody reads the notes of a gate that passed."""
    pooled = {run.manifest.id for run in pool.runs}
    for source in pool.sources:
        if source.run.manifest.id not in pooled:
            raise InputError(f"run {source.number} cannot be pooled. {' '.join(source.notes)}")
