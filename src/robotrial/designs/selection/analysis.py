"""Who may be the best, how good the leader is, and what the fresh scenes say of it."""

from collections import Counter
from dataclasses import dataclass, replace

from robotrial.analysis.early_stop import replayed
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import TrialMeasure
from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import GivenRun, Pool, Row
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.designs.selection.keys import SelectionPlan
from robotrial.designs.selection.stopping import Selecting
from robotrial.statistics import Estimate


@dataclass(frozen=True)
class Confirmation:
    """On the fresh scenes alone, by the methods of a study of fixed size."""

    claim: Claim
    """The winner less the baseline."""
    estimates: dict[str, Estimate]
    complete: bool

    @property
    def confirmed(self) -> bool:
        return self.claim.separated and self.claim.higher == self.claim.a


@dataclass(frozen=True)
class Best:
    """Of one run, under its own names for the policies."""

    source: GivenRun
    race: Selecting
    estimates: dict[str, Estimate]
    """Of every policy, in the order of the ranking. The leader's allows for its luck."""
    confirmation: Confirmation | None

    @property
    def leader(self) -> str | None:
        return self.race.candidates[0] if self.race.finished else None


class SelectionAnalysis(AnalysisPart):
    def arranged(self, pool: Pool) -> Pool:
        """Only two policies were ever to run the fresh scenes, so the others' were not spared."""
        rows = tuple(row for row in pool.rows if not (row.spared and _is_fresh(row)))
        return pool if len(rows) == len(pool.rows) else replace(pool, rows=rows)

    def ranking(self, pool: Pool) -> list[str]:
        """The leader's mean takes in the fresh scenes, and a dropped policy's only the first."""
        if (source := _racing(pool)) is None or source.run.plan.analysis.outcome != pool.outcome:
            return []
        race = replayed(source.run)
        assert isinstance(race, Selecting)
        return [source.names[name] for name in race.standings] if race.finished else []


def _racing(pool: Pool) -> GivenRun | None:
    return next((s for s in pool.sources if s.pooled and Selecting.applies(s.run.plan)), None)


def _is_fresh(row: Row) -> bool:
    return SelectionPlan.of(row.plan.analysis).is_fresh(row.trial.scene)


def best(trials: Trials, measure: TrialMeasure) -> Best | None:
    """Of the first run that looked for it. Other runs had no part in its drops."""
    if (source := _racing(trials.pool)) is None:
        return None
    if len(trials.pool.runs) > 1:
        trials = Trials(pool_runs([source.run]))
    race, rows = replayed(source.run), trials.pool.by_policy
    assert isinstance(race, Selecting)
    # A policy whose outcome was never measured has no estimate.
    nothing = trials.inference.of_values((), (), graded=True)
    estimates = dict.fromkeys(rows, nothing) | measure.estimates(trials, rows)
    if estimates[leader := race.candidates[0]].value is not None:
        estimates[leader] = measure.of_leader(trials, leader, estimates[leader])
    ranked = {name: estimates[name] for name in race.standings}
    return Best(source, race, ranked, _confirmation(trials, measure, race))


def _confirmation(trials: Trials, measure: TrialMeasure, race: Selecting) -> Confirmation | None:
    if (confirm := race.own.confirm) is None:
        return None
    pool = trials.pool
    # A scene that starts like an earlier one is not fresh.
    met = {(row.stratum, row.unit) for row in pool.rows if not _is_fresh(row)}
    fresh = [row for row in pool.rows if _is_fresh(row) and (row.stratum, row.unit) not in met]
    # Whoever ran them, since rescoring may have changed the leader afterwards.
    ran = Counter(row.policy for row in fresh if row.marks and row.policy != confirm.against)
    if not ran:
        return None
    pair = ran.most_common(1)[0][0], confirm.against
    rows = tuple(row for row in fresh if row.policy in pair)
    policies = {name: pool.policies[name] for name in pair}
    fixed = Trials(replace(pool, policies=policies, rows=rows, pairs=(pair,), order=None))
    if not (claims := measure.claims(fixed)):
        return None
    estimates = measure.estimates(fixed, fixed.pool.by_policy)
    return Confirmation(claims[0], estimates, fixed.pool.complete)
