"""Which runs are comparable, and their trials put together.

The first run sets the host and the analysis. Nothing is dropped or renamed without a note.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

from robotrial.analysis.clusters import repeats_joined
from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pool import SCENES, GivenRun, Pool
from robotrial.analysis.pooling.batches import in_time_order, is_sequential, same_mix
from robotrial.analysis.pooling.imports import Imports
from robotrial.analysis.pooling.rows import Rows, add_rows, key_of, replayed_joined
from robotrial.analysis.pooling.sameness import HOST, Models, hosts
from robotrial.analysis.pooling.vouching import ON_THEIR_WORD, vouched
from robotrial.core.errors import InputError
from robotrial.store.run import Run
from robotrial.study.amend import differences
from robotrial.study.plan import IMPORTED, Plan
from robotrial.study.tasks.task import Task

_MOST_DIFFERENCES = 3


def pool_runs(runs: Sequence[Run]) -> Pool:
    if not runs:
        raise InputError("give at least one run")
    _refuse_forks(runs)
    # Of the copies of one run, the one that got furthest stands for all.
    fullest = sorted(enumerate(runs, start=1), key=lambda each: _progress(each[1]), reverse=True)
    kept = {run.manifest.id: number for number, run in reversed(fullest)}
    distinct = {kept[run.manifest.id]: runs[kept[run.manifest.id] - 1] for run in runs}
    merger = _Merger(next(iter(distinct.values())))
    sources = _merge(distinct, merger)
    pooled = in_time_order(source for source in sources.values() if source.pooled)
    sequential = next((source for source in pooled if is_sequential(source.run)), None)
    if sequential and not all(same_mix(source.run, sequential.run) for source in pooled):
        first = next(
            s.run for s in sources.values() if s.pooled and same_mix(s.run, sequential.run)
        )
        merger = _Merger(first, sequential)
        sources = _merge(distinct, merger)
    copies = [
        GivenRun(number, run, False, {}, (f"It is a copy of run {kept[run.manifest.id]}.",))
        for number, run in enumerate(runs, start=1)
        if number not in sources
    ]
    pooled = [source for source in sources.values() if source.pooled]
    order = dict.fromkeys(
        (scene.task, key_of(scene))
        for each in in_time_order(pooled)
        for scene in each.run.plan.scenes
    )
    rows = replayed_joined(list(merger.rows.values()), pooled)
    pool = Pool(
        sources=(*sources.values(), *copies),
        policies=merger.models.policies,
        tasks=merger.tasks,
        rows=tuple(rows),
        pairs=_family(pooled, merger.models.policies),
        order=tuple(order) if sequential and all(s.run.plan.paired for s in pooled) else None,
    )
    for part in analysis_parts():
        pool = part.arranged(pool)
    if pool.units != SCENES:
        return pool
    return replace(pool, rows=tuple(repeats_joined(pool.rows, pool.tasks)))


def _compared(number: int, run: Run, earlier: Iterable[GivenRun]) -> GivenRun | None:
    """None unless a design sets it beside an earlier run."""
    for source in earlier:
        for part in analysis_parts():
            if kinship := part.kinship(run, source):
                note = f"{kinship}, so the two are compared and never pooled."
                return GivenRun(number, run, False, {}, (note,), compared_with=source.number)
    return None


def _merge(runs: dict[int, Run], merger: "_Merger") -> dict[int, GivenRun]:
    sources: dict[int, GivenRun] = {}
    for number, run in runs.items():
        sources[number] = _compared(number, run, sources.values()) or merger.add(number, run)
    return sources


def _progress(run: Run) -> tuple[int, int, int, int]:
    judged = sum(len(each.verdicts) + len(each.rulings) for each in run.attempts)
    return len(run.attempts), judged, len(run.events), len(run.plan.trials)


def _refuse_forks(runs: Sequence[Run]) -> None:
    """The copy of a run that got furthest can stand for the rest only if it holds all theirs."""
    fullest: dict[str, tuple[int, set[Hashable]]] = {}
    ids = Counter(run.manifest.id for run in runs)
    copies = ((n, run) for n, run in enumerate(runs, start=1) if ids[run.manifest.id] > 1)
    written = [(set(_records(run)), number, run.manifest.id) for number, run in copies]
    for names, number, original in sorted(written, key=lambda each: -len(each[0])):
        other, held = fullest.setdefault(original, (number, names))
        if not names <= held:
            raise InputError(
                f"runs {min(number, other)} and {max(number, other)} are copies of one run that "
                "went on separately, so each has attempts or verdicts of its own, and to pool "
                "them would be to choose among those. Report on each by itself"
            )


def _records(run: Run) -> Iterator[Hashable]:
    for attempt in run.attempts:
        yield attempt.folder.name
        yield from ((attempt.folder.name, each.at) for each in attempt.verdicts)
        yield from ((attempt.folder.name, each.at) for each in attempt.rulings)


def _family(sources: list[GivenRun], policies: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """All pairs, less those that a run held both of and chose not to declare."""
    declared: dict[frozenset[str], tuple[str, str]] = {}
    for source in sources:
        for a, b in source.run.plan.pairs():
            pair = source.names[a], source.names[b]
            declared.setdefault(frozenset(pair), pair)
    for pair in combinations(policies, 2):
        if not any({*pair} <= {*source.names.values()} for source in sources):
            declared.setdefault(frozenset(pair), pair)
    return tuple(declared.values())


class _Merger:
    """Adds a run to those before it. A host, task or policy that differs is set apart."""

    def __init__(self, first: Run, sequential: GivenRun | None = None) -> None:
        """With `sequential`, only runs with its mix of tasks are taken."""
        self.models = Models()
        self.tasks: dict[str, Task] = {}
        self.rows: Rows = {}
        self._first, self._sequential = first, sequential
        self._plans: list[Plan] = []
        self._imports = Imports()

    def add(self, number: int, run: Run) -> GivenRun:
        plan, imported = run.plan, run.plan.host.type == IMPORTED
        ours, theirs, hidden = hosts(self._first, run)
        if unlike := _differences(ours, theirs):
            return GivenRun(number, run, False, {}, (f"Its host is not the same ({unlike}).",))
        for part in analysis_parts():
            if note := part.unlike(self._first.plan, plan):
                return GivenRun(number, run, False, {}, (note,))
        if self._sequential and not same_mix(run, self._sequential.run):
            note = (
                f"Its tasks, or their shares of the scenes, are not those of run "
                f"{self._sequential.number}, whose anytime-valid test needs one mix of tasks "
                "throughout. Report on it separately."
            )
            return GivenRun(number, run, False, {}, (note,))
        notes, tasks = [], set()
        if hidden:
            if HOST not in vouched(run).same:
                note = f"Its host has {hidden}. If it is the same host, add --same {HOST}."
                return GivenRun(number, run, False, {}, (note,))
            notes.append(f"Its host has {hidden}. {ON_THEIR_WORD}")
        for name, task in plan.tasks.items():
            known = self.tasks.setdefault(name, task)
            # An imported task's wordings are merely those that its table happened to hold.
            if known == task or (imported and known == _reworded(task, known)):
                tasks.add(name)
            else:
                unlike = _differences(known.model_dump(mode="json"), task.model_dump(mode="json"))
                notes.append(f"Its task {name} is defined otherwise ({unlike}), and is left out.")
        if plan.tasks and not tasks:
            return GivenRun(number, run, False, {}, tuple(notes))
        names = self.models.names(number, run, notes)
        copies = self._imports.copies(number, run, names, notes) if imported else set()
        outcomes = [o for o in run.outcomes() if o.trial.task in tasks and o.trial.id not in copies]
        notes += add_rows(self.rows, number, run, names, outcomes)
        if _method(self._first.plan) != _method(plan):
            notes.append("It planned another alpha, interval or safety profile than the one used.")
        notes += filter(None, (part.overruled(self._plans, plan) for part in analysis_parts()))
        self._plans.append(plan)
        return GivenRun(number, run, True, names, tuple(notes))


def _method(plan: Plan) -> tuple[object, ...]:
    safety = plan.analysis.safety or plan.defaults.safety_version
    return plan.analysis.alpha, plan.analysis.interval, safety


def _reworded(task: Task, like: Task) -> Task:
    return task.model_copy(update={"wordings": like.wordings})


def _differences(ours: object, theirs: object) -> str:
    return "; ".join(islice(differences(ours, theirs, ""), _MOST_DIFFERENCES))
