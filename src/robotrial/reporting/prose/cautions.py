"""What a reader must know before quoting a figure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from robotrial.analysis import conduct
from robotrial.analysis.pool import attempts_of
from robotrial.analysis.results import Results
from robotrial.analysis.step_limits import late_successes, step_limits
from robotrial.reporting.part import CRASH, in_order, remarked
from robotrial.reporting.prose import claims
from robotrial.reporting.prose.phrases import (
    count,
    counts,
    listed,
    percent,
    place,
    recorded,
    rescored,
)
from robotrial.reporting.prose.policies import described
from robotrial.store.events import Caution
from robotrial.store.records import End

_NOTABLE_CLIPPING = 0.05
_NOTABLE_FREEZING = 0.1


def cautions(results: Results) -> list[str]:
    core: list[tuple[int, Iterable[str]]] = [
        (0, _subjects(results)),
        *((5, each(results)) for each in (_pooling, _design, whose_limits)),
        (25, claims.seeds(results)),
        (100, _evidence(results)),
    ]
    said = in_order(results, "cautions", lambda part: part.cautions(), core)
    return [sentence for sentences in said for sentence in sentences]


def _subjects(results: Results) -> Iterator[str]:
    pool = results.pool
    if recorded(pool):
        yield (
            f"These trials ran {place(pool)}, which robotrial watched but did not plan or "
            "randomise. They are not a real robot's results."
        )
    elif pool.imported:
        yield "These results were imported. robotrial did not plan, randomise or watch the trials."
        yield from counts(pool)
    elif not pool.host.physical:
        yield f"These trials ran {place(pool)}. They are not a real robot's results."
    if names := [
        name if name == each else f"{name} ({each})" for name, each in pool.scripted.items()
    ]:
        yield f"Scripted reference, not a learned model: {listed(names, len(names))}."
    if names := [name for name, each in pool.policies.items() if each.privileged]:
        yield f"Privileged, with the true poses of objects: {listed(names, len(names))}."
    unverified = [n for n, each in results.policies.items() if each.checkpoint_verified is False]
    if unverified:
        yield f"Checkpoint unverified, since no server confirmed it: {listed(unverified)}."


def _pooling(results: Results) -> Iterator[str]:
    pool = results.pool
    for source in pool.sources:
        if source.notes:
            fate = "is pooled" if source.pooled else "is left out"
            fate = remarked(results, "compared run", fate) if source.compared_with else fate
            yield f"Run {source.number} ({source.run.plan.name}) {fate}. {' '.join(source.notes)}"
    for name, other, number in late_successes(pool):
        yield (
            f"Unequal step limits: {count(number, 'success', 'successes')} of {name} came later "
            f"than the script of {other} ever ran. Record both under one limit to compare them."
        )
    if len(pool.runs) > 1:
        yield (
            f"{len(pool.runs)} runs are pooled. Their trials were not interleaved, and the tests "
            "hold only if no run was left out for its results."
        )


def _design(results: Results) -> Iterator[str]:
    pool = results.pool
    for run in pool.runs:
        for amendment in run.manifest.amendments:
            when = "after" if amendment.after_results else "before"
            yield (
                f"The plan was amended on {amendment.at:%Y-%m-%d}, {when} results could be seen: "
                f"{'; '.join(amendment.changes)}."
            )
    yield from claims.cautions(results)
    made = [c.comparison for c in results.comparisons if c.comparison.difference is not None]
    if unpaired := sum(not each.paired for each in made):
        yield (
            f"Unpaired: {unpaired} of {count(len(made), 'comparison')}. The policies share few "
            "known scenes or none, so the scenes that each met may explain part of a difference."
        )
    if missing := sum(bool(each.missing_a or each.missing_b) for each in made):
        yield (
            f"Missing pairs: in {missing} of {count(len(made), 'comparison')}, scenes that only "
            "one policy has a score for are left out."
        )
    yield from dict.fromkeys(each.warning for each in made if each.warning)


def whose_limits(results: Results) -> Iterator[str]:
    by_owner = defaultdict(list)
    for suite, limit in step_limits(results.pool).items():
        by_owner[limit.of].append(f"{limit.steps:,} steps on {suite}")
    for owners, limits in by_owner.items():
        whose = listed(f"{name}'s" for name in owners)
        yield f"Every policy had {listed(limits, len(limits))}, as in {whose} own evaluation."


def _evidence(results: Results) -> Iterator[str]:
    pool = results.pool
    if late := conduct.judged_unblind(pool.rows):
        yield f"Given after unblinding: {count(late, 'verdict')} of those that count."
    if changed := conduct.reversals(pool.rows):
        yield rescored(changed)
    rulings = (ruling for _, attempt in attempts_of(pool.rows) for ruling in attempt.rulings)
    if late := sum(ruling.after_unblinding for ruling in rulings):
        yield f"Made after unblinding: {count(late, 'retake or ruling', 'retakes or rulings')}."
    yield from dict.fromkeys(each.text for run in pool.runs for each in run.logged(Caution))
    faults = Counter(r.policy for r in pool.rows if r.counted and r.counted.end == End.POLICY_FAULT)
    faults -= Counter({name: each.control.server_errors for name, each in results.policies.items()})
    if errors := server_errors(results):
        yield f"Failed by an error from a server that was still up: {errors}."
    causes = {name: described(results, name).fault for name in faults}
    for cause in sorted(set(causes.values()), key=lambda each: (each == CRASH, each)):
        names = [f"{n} ({count(k, 'trial')})" for n, k in faults.items() if causes[n] == cause]
        yield f"Failed by {cause}, which also cuts a rollout short: {listed(names)}."
    if changes := results.drift.light_changes:
        yield (
            f"The light drifted: {count(len(changes), 'attempt')} began with a brightness up to "
            f"{max(map(abs, changes)):.0%} away from the first one's."
        )
    clipped = [
        f"{name} ({percent(control.clipped_steps / control.steps)} of steps)"
        for name, each in results.policies.items()
        if (control := each.control).clipped_steps > _NOTABLE_CLIPPING * control.steps > 0
    ]
    if clipped:
        yield f"The guard often clipped the actions of {listed(clipped)}."
    frozen = [
        f"{name} ({percent(share)} of chunks)"
        for name, each in results.policies.items()
        if (share := each.control.frozen_share or 0) > _NOTABLE_FREEZING
        and name not in pool.scripted
    ]
    if frozen:
        yield (
            f"The rows of a chunk were often all equal for {listed(frozen)}. A model that fails to "
            "decode its actions answers so: see its server's log."
        )


def server_errors(results: Results) -> str:
    """As in "a (3 trials)", for each policy that had any."""
    names = [
        f"{name} ({count(each.control.server_errors, 'trial')})"
        for name, each in results.policies.items()
        if each.control.server_errors
    ]
    return listed(names, len(names))
