"""Why a claim is more guarded than its counts suggest: looks, selection, mixes and seeds."""

from collections.abc import Iterator

from robotrial.analysis.results import Results
from robotrial.reporting.part import present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import listed


def cautions(results: Results) -> Iterator[str]:
    pool, looks = results.pool, results.looks
    causes = {
        "the plan allows an early stop": any(run.plan.analysis.stop_early for run in pool.runs),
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
    yield from _spent(results)
    if pool.imported and not looks.anytime and results.comparisons:
        yield (
            "The tests take this to be the only look at these results. If you add to them, report "
            "on this run and the new one together."
        )


def methods(results: Results) -> Iterator[str]:
    if results.looks.grown:
        yield "Runs were added after earlier results could be seen, so inference was anytime-valid."
    elif results.looks.midway:
        yield "The study was unfinished, so inference was anytime-valid."
    yield from _spent(results)
    yield from selection(results)
    if mix := unlike_mix(results):
        yield mix


def selection(results: Results) -> Iterator[str]:
    chosen = {
        name: among
        for name in results.ranked
        if (among := results.policies[name].overall.success.selected_among)
    }
    if chosen:
        among = max(chosen.values())
        yield (
            f"The highest success rate, that of {listed(chosen)}, was selected from {among} "
            f"policies and is probably too high, so its interval's lower end is at alpha / {among}."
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
        return ""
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


def _spent(results: Results) -> Iterator[str]:
    tested = [*results.comparisons]
    tested += (claim for part in present_parts(results) for claim in part.primary_tests())
    if text := phrases.spent((claim.comparison for claim in tested), results.alpha):
        yield text
