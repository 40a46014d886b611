"""Two runs of one frozen plan, compared trial by trial. They are never pooled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from robotrial.analysis.inference import SUCCESS, Claim, Contrast, Inference
from robotrial.analysis.looks import Looks
from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import GivenRun, Pool, Row
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.designs.paired_requests.analysis import instructions
from robotrial.statistics import Comparison, Estimate
from robotrial.store.events import Connected, Opened
from robotrial.store.run import Run


@dataclass(frozen=True)
class Match:
    """One policy in both runs, over the trials that have a score in both. Pairs hold the run that
    was given first, and then the other."""

    trials: int
    unmatched: int
    """Trials that are planned in either run, and lack a score in at least one."""
    starts_alike: int
    outcomes_alike: int
    """For a fixture's trial, the outcome is which goals it attained."""
    success: tuple[Estimate, Estimate]
    swap: tuple[Comparison, Comparison] | None
    """Each run's own swap contrast, if the plan has fixtures."""


@dataclass(frozen=True)
class Rerun:
    first: GivenRun
    second: GivenRun
    policies: dict[str, Match]
    claims: tuple[Claim, ...]
    """The second run's success less the first's, within each policy. They are one family."""
    changes: dict[str, tuple[str, str]]
    """Whatever the records show to differ between the machines."""


class RerunAnalysis(AnalysisPart):
    def kinship(self, run: Run, earlier: GivenRun) -> str:
        ours, theirs = run.manifest, earlier.run.manifest
        if ours.rerun_of == theirs.id:
            return f"It is a rerun of run {earlier.number}"
        if theirs.rerun_of == ours.id:
            return f"Run {earlier.number} is a rerun of it"
        if (ours.rerun_of and ours.rerun_of == theirs.rerun_of) or (
            (ours.rerun_of or theirs.rerun_of) and _trial_ids(run) & _trial_ids(earlier.run)
        ):
            return f"It and run {earlier.number} repeat one plan"
        return ""


def _trial_ids(run: Run) -> set[str]:
    return {trial.id for trial in run.plan.trials}


def reruns(pool: Pool) -> tuple[Rerun, ...]:
    by_number = {source.number: source for source in pool.sources}
    return tuple(
        _rerun(by_number[each.compared_with], each) for each in pool.sources if each.compared_with
    )


def _rerun(first: GivenRun, second: GivenRun) -> Rerun:
    pools = pool_runs([first.run]), pool_runs([second.run])
    looks = max(map(Looks, pools), key=lambda each: (each.amended, each.midway))
    inference = replace(Inference.of(_ordered(*pools)), looks=looks)
    obeyed = [instructions(each, Inference.of(each)) for each in pools]
    names = f"run {first.number}", f"run {second.number}"
    policies: dict[str, Match] = {}
    contrasts: list[Contrast] = []
    for name in filter(pools[1].policies.__contains__, pools[0].policies):
        ours, theirs = ({_place(row): row for row in each.all_by_policy[name]} for each in pools)
        # Starts may hash otherwise on another machine, so the first run says what a scene is.
        twins = [
            (row, replace(theirs[key], stratum=row.stratum, unit=row.unit))
            for key, row in ours.items()
            if key in theirs
        ]
        a, b = [row for _, row in twins], [row for row, _ in twins]
        contrasts += inference.matched(names[1], a, names[0], b, _place, SUCCESS, name)
        swaps = [each.policies[name].main.swap for each in obeyed if each and name in each.policies]
        swap = (swaps[0], swaps[1]) if len(swaps) == len(pools) else None
        policies[name] = _match(twins, len(ours | theirs), swap, inference)
    ours_facts, their_facts = dict(_machine(first.run)), dict(_machine(second.run))
    changes = {
        key: pair
        for key in ours_facts | their_facts
        if len({*(pair := (ours_facts.get(key, ""), their_facts.get(key, "")))}) > 1
    }
    return Rerun(first, second, policies, inference.family(contrasts), changes)


def _ordered(first: Pool, second: Pool) -> Pool:
    """The first pool, anytime-valid if either is."""
    if first.order is not None or second.order is None:
        return first
    planned = {(row.task, row.scene) for row in first.rows}
    return replace(first, order=tuple(scene for scene in second.order if scene in planned))


def _match(
    twins: Sequence[tuple[Row, Row]],
    planned: int,
    swap: tuple[Comparison, Comparison] | None,
    inference: Inference,
) -> Match:
    scored = [(a, b) for a, b in twins if a.marks and b.marks]
    first, second = (inference.estimate([pair[at] for pair in scored], SUCCESS) for at in (0, 1))
    return Match(
        trials=len(scored),
        unmatched=planned - len(scored),
        starts_alike=sum(_start(a) is not None and _start(a) == _start(b) for a, b in scored),
        outcomes_alike=sum((a.success, a.attained) == (b.success, b.attained) for a, b in scored),
        success=(first, second),
        swap=swap,
    )


def _place(row: Row) -> object:
    return row.task, row.scene, row.trial.condition, row.trial.seed


def _start(row: Row) -> str | None:
    return row.counted.opening.scene_hash if row.counted else None


def _settings(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _settings(f"{name}.{key}", inner)
    else:
        yield name, str(value)


def _machine(run: Run) -> Iterator[tuple[str, str]]:
    """A run that was resumed may have met several versions of one thing."""
    host = run.manifest.host
    found = {name: [version] for name, version in host.versions.items()}
    found |= {f"host's {name}": [str(value)] for name, value in run.plan.host.options.items()}
    found["rate (Hz)"] = [f"{host.rate_hz or 0:g}"]
    found["cameras"], found["signals"] = sorted(host.cameras), sorted(host.signals)
    found |= {name: [value] for name, value in _settings("local", run.manifest.local)}
    for said in (event.details for event in run.events):
        if isinstance(said, Opened):
            for name, value in said.software.items():
                found.setdefault(name, []).append(value)
        elif isinstance(said, Connected) and (served := said.server.get("checkpoint")):
            found.setdefault(f"checkpoint served for {said.policy}", []).append(str(served))
    return ((name, ", ".join(dict.fromkeys(values))) for name, values in found.items())
