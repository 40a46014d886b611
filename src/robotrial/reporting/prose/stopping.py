"""What a report says of the rule that could end its study early."""

from collections.abc import Iterator

from robotrial.analysis.early_stop import Stopping, replayed
from robotrial.analysis.results import Results
from robotrial.reporting.prose.phrases import listed
from robotrial.statistics.spending import INTERVAL_SHARE, TEST
from robotrial.statistics.stopping import LEAST_HOPE


def rules(results: Results) -> dict[int, Stopping]:
    """By the number of each pooled run that has one."""
    pooled = (source for source in results.pool.sources if source.pooled)
    return {s.number: replayed(s.run) for s in pooled if s.run.plan.analysis.stop_early}


def futile(results: Results) -> list[tuple[str, str]]:
    """The pairs that were given up, lost trials by it, and are not separated."""
    stopped, policies = results.of(rules), results.policies
    given_up = {
        frozenset(map(source.names.__getitem__, pair))
        for source in results.pool.sources
        for pair in (stopped[source.number].futile if source.number in stopped else ())
    }
    return [
        (c.a, c.b)
        for c in results.comparisons
        if frozenset((c.a, c.b)) in given_up and not c.separated
        if any(policies[name].overall.tally.spared for name in (c.a, c.b))
    ]


def futility(results: Results) -> Iterator[str]:
    if pairs := results.of(futile):
        yield (
            f"Stopped for futility: {listed(f'{a} against {b}' for a, b in pairs)}. The remaining "
            "scenes were unlikely to separate them. They may still differ by as much as the "
            "interval allows."
        )


def few_scenes(results: Results) -> Iterator[str]:
    """Why pairs that are plainly apart may be left unseparated by a design's own rule."""
    own = any(not each.tests_pairs for each in results.of(rules).values())
    if own and results.tally.spared and not all(c.separated for c in results.comparisons):
        yield (
            "Stopping a policy takes less evidence than separating one pair among all, so one that "
            "fell behind may have run too few scenes to be separated from the leader."
        )


def unlike_scenes(results: Results) -> str:
    """For wherever overall rates stand side by side."""
    if not any(run.plan.stops_one_by_one for run in results.pool.runs):
        return ""
    ran = (filter(lambda row: not row.spared, rows) for rows in results.pool.by_policy.values())
    if len({frozenset((row.task, row.scene) for row in rows) for rows in ran}) == 1:
        return ""
    return (
        "Policies stopped after different numbers of scenes, so their rates rest on different "
        "scenes and do not rank them. Each comparison takes the scenes that both ran."
    )


def spends(results: Results) -> bool:
    return any(claim.comparison.test == TEST for claim in results.comparisons)


def caution(results: Results) -> Iterator[str]:
    if spends(results):
        yield (
            "The plan allows an early stop, and the intervals and p-values allow for that, so they "
            "are wider. A difference that stopped a study tends to overstate the true one."
        )


def methods(results: Results) -> Iterator[str]:
    stopped = [each for each in results.of(rules).values() if each.tests_pairs]
    if any(each.plan.stops_one_by_one for each in stopped):
        test = "an exact sign test that spends alpha evenly over the planned scenes"
        yield (
            f"As the plan declared, each pair was tested after every scene by "
            f"{test if any(each.budget for each in stopped) else 'a betting test'}, and was given "
            f"up if its chance of being separated fell below {LEAST_HOPE:.0%}. A policy ran "
            "until all its pairs were decided."
        )
        if spends(results):
            yield f"A sequential Tango interval is Tango's at alpha / {1 / INTERVAL_SHARE:g}."
    elif stopped and any(run.stopped_early for run in results.pool.runs):
        yield "The study stopped early, by a betting test that the plan declared."
    yield from futility(results)
