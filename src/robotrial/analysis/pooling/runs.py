"""Which runs are comparable, and their trials put together.

The first run sets the host and the analysis. Nothing is dropped or renamed without a note.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

from robotrial.analysis.clusters import Planned, clustered, repeats_joined
from robotrial.analysis.pool import Pool, Source
from robotrial.analysis.pooling.batches import in_time_order, is_sequential, same_mix
from robotrial.analysis.pooling.duplicates import refuse_forks
from robotrial.analysis.pooling.merging import Merger, key_of
from robotrial.analysis.pooling.recordings import replayed_joined
from robotrial.core.errors import InputError
from robotrial.designs.corrections.participants import by_participant
from robotrial.store.run import Run
from robotrial.study.plan import digest


def pool_runs(runs: Sequence[Run]) -> Pool:
    if not runs:
        raise InputError("give at least one run")
    refuse_forks(runs)
    # Of the copies of one run, the one that got furthest stands for all.
    fullest = sorted(enumerate(runs, start=1), key=lambda each: _progress(each[1]), reverse=True)
    kept = {run.manifest.id: number for number, run in reversed(fullest)}
    distinct = {number: runs[number - 1] for number in _in_order(runs, kept)}
    merger = Merger(next(iter(distinct.values())))
    sources = _merge(distinct, merger)
    pooled = in_time_order(source for source in sources.values() if source.pooled)
    sequential = next((source for source in pooled if is_sequential(source.run)), None)
    if sequential and not all(same_mix(source.run, sequential.run) for source in pooled):
        first = next(
            s.run for s in sources.values() if s.pooled and same_mix(s.run, sequential.run)
        )
        merger = Merger(first, sequential)
        sources = _merge(distinct, merger)
    copies = [
        Source(number, run, False, {}, (f"It is a copy of run {kept[run.manifest.id]}.",))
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
    if any(row.participant for row in rows):
        rows = by_participant(rows)
    elif any(task.pair for task in merger.tasks.values()):
        rows = clustered(rows, merger.tasks, _placements(pooled))
    else:
        rows = repeats_joined(rows, merger.tasks)
    return Pool(
        sources=(*sources.values(), *copies),
        policies=merger.policies,
        tasks=merger.tasks,
        rows=tuple(rows),
        pairs=_family(pooled, merger.policies),
        order=tuple(order) if sequential and all(s.run.plan.paired for s in pooled) else None,
    )


def _as_rerun(number: int, run: Run, earlier: Iterable[Source]) -> Source | None:
    """None unless it and an earlier run are runs of one frozen plan."""
    for source in earlier:
        ours, theirs = run.manifest, source.run.manifest
        if ours.rerun_of == theirs.id:
            kinship = f"It is a rerun of run {source.number}"
        elif theirs.rerun_of == ours.id:
            kinship = f"Run {source.number} is a rerun of it"
        elif (ours.rerun_of and ours.rerun_of == theirs.rerun_of) or (
            (ours.rerun_of or theirs.rerun_of) and _trial_ids(run) & _trial_ids(source.run)
        ):
            kinship = f"It and run {source.number} repeat one plan"
        else:
            continue
        note = f"{kinship}, so the two are compared and never pooled."
        return Source(number, run, False, {}, (note,), repeats=source.number)
    return None


def _trial_ids(run: Run) -> set[str]:
    return {trial.id for trial in run.plan.trials}


def _placements(sources: Iterable[Source]) -> dict[Planned, str]:
    return {
        (scene.task, key_of(scene)): digest(scene.placements)
        for source in sources
        for scene in source.run.plan.scenes
        if scene.placements
    }


def _merge(runs: dict[int, Run], merger: Merger) -> dict[int, Source]:
    sources: dict[int, Source] = {}
    for number, run in runs.items():
        sources[number] = _as_rerun(number, run, sources.values()) or merger.add(number, run)
    return sources


def _progress(run: Run) -> tuple[int, int, int, int]:
    judged = sum(len(each.verdicts) + len(each.rulings) for each in run.attempts)
    return len(run.attempts), judged, len(run.events), len(run.plan.trials)


def _in_order(runs: Sequence[Run], kept: dict[str, int]) -> Iterable[int]:
    return dict.fromkeys(kept[run.manifest.id] for run in runs)


def _family(sources: list[Source], policies: Iterable[str]) -> tuple[tuple[str, str], ...]:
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
