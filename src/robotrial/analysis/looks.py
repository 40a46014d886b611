"""Whether a figure is the planned one, or a further look at results that could already be seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter

from robotrial.analysis.early_stop import stopping_of
from robotrial.analysis.pool import GivenRun, Pool, Row
from robotrial.analysis.pooling.batches import is_sequential
from robotrial.statistics import Look
from robotrial.store.run import Run

_Part = tuple[str, str]
"""A policy and a task."""
_PART = attrgetter("policy", "task")


def awaited(row: Row) -> bool:
    return row.status != "scored" and not row.spared


class Looks:
    """Each figure is judged by its own rows. So a run that adds a policy leaves the others' figures
    as they were, and one that adds a task leaves those of the other tasks."""

    def __init__(self, pool: Pool) -> None:
        self._betting = pool.order is not None
        self._sizes = Counter(map(_PART, pool.rows))
        self._seen = list(_seen_before(pool))
        self._unfinished = {row.policy for row in pool.rows if awaited(row)}
        self.amended = any(is_sequential(run) and not _may_stop(run) for run in pool.runs)
        """Whether scenes were added, after a look, to a plan of fixed size."""
        self.grown = any(
            self._has_grown({part for part in self._sizes if part[0] == name})
            for name in pool.policies
        )
        """Whether a run added to a policy's results after they could be seen."""
        self.latecomers = _latecomers(pool)
        """The policies that were added when two others could already be compared."""

    @property
    def anytime(self) -> bool:
        """Whether any figure must hold at every look."""
        return self._betting or self.amended or self.grown or self.midway

    @property
    def midway(self) -> bool:
        return bool(self._unfinished) and not self._betting

    def at(self, rows: Sequence[Row], whole: bool = True) -> Look:
        """`whole` says that the rows include every trial that the figure still awaits."""
        if self.amended or (self.grown and self._has_grown(set(map(_PART, rows)))):
            return Look.UNPLANNED
        if not self.midway:
            return Look.PLANNED
        if whole:
            return Look.MIDWAY if any(map(awaited, rows)) else Look.PLANNED
        finished = self._unfinished.isdisjoint(row.policy for row in rows)
        return Look.PLANNED if finished else Look.UNPLANNED

    def _has_grown(self, parts: set[_Part]) -> bool:
        for earlier, later in self._seen:
            for policy in {policy for policy, _ in parts & later}:
                own = [part for part in parts if part[0] == policy]
                if 0 < sum(earlier[part] for part in own) < sum(self._sizes[part] for part in own):
                    return True
        return False


def _may_stop(run: Run) -> bool:
    return run.plan.analysis.stop_early


def _always_bets(run: Run) -> bool:
    """Whether its test goes on into a later run. One that spends has no alpha left for that."""
    return _may_stop(run) and stopping_of(run.plan).budget is None


def _seen_before(pool: Pool) -> Iterator[tuple[Counter[_Part], set[_Part]]]:
    """The trials of each run of fixed size, and what the runs begun in sight of its results hold.

    They are counted from the plans, since a sheet's rows may all be in its later copy as well.
    """
    if len(pool.runs) < 2:
        return
    held = [(source.run, _trials(source)) for source in pool.sources if source.pooled]
    for run, trials in held:
        if not _always_bets(run) and (since := _visible_since(run)):
            later = (
                each
                for other, each in held
                if other is not run and other.manifest.created_at >= since
            )
            yield trials, set().union(*later)


def _latecomers(pool: Pool) -> set[str]:
    added: dict[str, datetime] = {}
    visible: dict[str, datetime] = {}
    for source in (source for source in pool.sources if source.pooled):
        manifest, trials, since = (
            source.run.manifest,
            source.run.plan.trials,
            _visible_since(source.run),
        )
        steps = [(0, manifest.created_at), *((a.trials_before, a.at) for a in manifest.amendments)]
        for start, at in steps:
            ends = (later for later, _ in steps if later > start)
            for name in {source.names[t.policy] for t in trials[start : min(ends, default=None)]}:
                added[name] = min(at, added.get(name, at))
                if since:
                    visible[name] = min(max(at, since), visible.get(name, max(at, since)))
    return {name for name, at in added.items() if sum(each < at for each in visible.values()) > 1}


def _trials(source: GivenRun) -> Counter[_Part]:
    return Counter((source.names[trial.policy], trial.task) for trial in source.run.plan.trials)


def _visible_since(run: Run) -> datetime | None:
    """An import has its results from the start."""
    if run.plan.imported:
        return run.manifest.created_at
    if run.plan.blind:
        return min((event.at for event in run.events if event.kind == "unblinded"), default=None)
    return min((each.at for attempt in run.attempts for each in attempt.verdicts), default=None)
