"""What a reader must know before quoting a figure."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from robotrial.analysis import conduct
from robotrial.analysis.accounting import CRASH
from robotrial.analysis.pool import attempts_of
from robotrial.analysis.results import Results
from robotrial.reporting.part import described, present_parts, remarked
from robotrial.reporting.prose import phrases, stopping
from robotrial.reporting.prose.phrases import count, listed, percent, place
from robotrial.store.events import Caution
from robotrial.store.records import End

_NOTABLE_CLIPPING = 0.05
_NOTABLE_FREEZING = 0.1


def cautions(results: Results) -> list[str]:
    return [
        *(said for each in (_subjects, _pooling, _design, whose_limits) for said in each(results)),
        *(said for part in present_parts(results) for said in part.cautions()),
        *seeds(results),
        *_evidence(results),
    ]


def _subjects(results: Results) -> Iterator[str]:
    pool = results.pool
    if phrases.recorded(pool):
        yield (
            f"These trials ran {place(pool)}, which robotrial watched but did not plan or "
            "randomise. They are not a real robot's results."
        )
    elif pool.imported:
        yield "These results were imported. robotrial did not plan, randomise or watch the trials."
        yield from phrases.counts(pool)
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
    for name, other, number in conduct.late_successes(pool):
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
    yield from _looks(results)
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
    for suite, limit in conduct.step_limits(results.pool).items():
        by_owner[limit.of].append(f"{limit.steps:,} steps on {suite}")
    for owners, limits in by_owner.items():
        whose = listed(f"{name}'s" for name in owners)
        yield f"Every policy had {listed(limits, len(limits))}, as in {whose} own evaluation."


def _evidence(results: Results) -> Iterator[str]:
    pool = results.pool
    if late := conduct.judged_unblind(pool.rows):
        yield f"Given after unblinding: {count(late, 'verdict')} of those that count."
    if changed := conduct.reversals(pool.rows):
        yield phrases.rescored(changed)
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


def _looks(results: Results) -> Iterator[str]:
    """Why a claim is more guarded than its counts suggest."""
    pool, looks = results.pool, results.looks
    may_stop = any(run.plan.analysis.stop_early for run in pool.runs)
    yield from stopping.caution(results)
    causes = {
        "the plan allows an early stop": may_stop and not stopping.spends(results),
        "scenes were added after a look": looks.amended,
        "a run was added after another's results could be seen": looks.grown,
        "trials are still to be scored": looks.midway,
    }
    if cause := listed(text for text, holds in causes.items() if holds):
        yield (
            f"{cause.capitalize()}, so the intervals and p-values that this bears on are "
            "anytime-valid. They hold however often one looks, and are wider."
        )
    if pool.order is not None and not pool.complete:
        yield "Comparisons take scenes in their planned order, up to the first unfinished one."
    yield from spent(results)
    if pool.imported and not looks.anytime and results.comparisons:
        yield (
            "The tests take this to be the only look at these results. If you add to them, report "
            "on this run and the new one together."
        )


def selection(results: Results) -> Iterator[str]:
    chosen = {
        name: among
        for name in results.ranked
        if (among := results.policies[name].overall.success.selected_among)
    }
    if chosen:
        among = max(chosen.values())
        rates = {name: each.overall.success.value or 0 for name, each in results.policies.items()}
        which = f"The highest success rate, that of {listed(chosen)},"
        if any(rates[name] < max(rates.values()) for name in chosen):
            which = f"The success rate of {listed(chosen)}"
        yield (
            f"{which} was selected from {among} policies and is probably too high, so its "
            f"interval's lower end is at alpha / {among}."
        )


def unlike_mix(results: Results) -> str:
    """For wherever overall rates stand side by side."""
    tasks = {
        name: {task for task, cells in results.by_task.items() if name in cells}
        for name in results.policies
    }
    unlike = (
        c for c in results.comparisons if c.comparison.stratified_by or tasks[c.a] != tasks[c.b]
    )
    if not (names := dict.fromkeys(name for claim in unlike for name in (claim.a, claim.b))):
        return results.of(stopping.unlike_scenes)
    return (
        f"The overall rates of {listed(names)} rest on different mixes of tasks or conditions, and "
        "do not rank them."
    )


def seeds(results: Results) -> Iterator[str]:
    """Nothing, unless the study leans on seeds and some policy never got one."""
    pool = results.pool
    leans = any(part.leans_on_seeds for part in present_parts(results))
    if pool.unseeded and (leans or any(len(run.plan.seeds) > 1 for run in pool.runs)):
        yield f"A seed was only a repeat for {listed(pool.unseeded)}: server protocols carry none."


def spent(results: Results) -> Iterator[str]:
    tested = [*results.comparisons]
    tested += (claim for part in present_parts(results) for claim in part.primary_tests())
    if text := phrases.spent((claim.comparison for claim in tested), results.alpha):
        yield text
