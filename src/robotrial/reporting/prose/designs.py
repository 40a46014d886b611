"""Sentences on retention, command hold and reruns, and what each design adds to the methods."""

from collections.abc import Iterator

from robotrial.analysis.results import Results
from robotrial.designs.paired_requests import prose as instructions
from robotrial.designs.reruns.analysis import Rerun
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed

HOLD_MEANS = (
    "In the arm hold_k each command lasts k host steps. Every arm has the same limit in host "
    "steps, so arms are compared at equal simulated time, on the same scenes and seeds."
)
RERUN_MEANS = (
    "A rerun repeats a frozen plan, with the same scenes and seeds. The two runs are compared "
    "trial by trial here. The rest of this report is on the one that was given first."
)


def holds(results: Results) -> Iterator[str]:
    claims = results.holds.claims if results.holds else ()
    made = [claim for claim in claims if claim.comparison.difference is not None]
    for claim in made:
        if claim.separated:
            yield f"For {claim.within}, {phrases.conclusion(claim, results.alpha)}"
    moved = {claim.within for claim in made if claim.separated}
    if steady := dict.fromkeys(c.within or "" for c in made if c.within not in moved):
        yield f"No two arms are separated for {listed(steady)}."


def hold_caveat(results: Results) -> str:
    arms = results.pool.arms
    slower = [label for label, hold in arms.items() if hold.steps > 1 and not hold.same_query_time]
    timed = [label for label, hold in arms.items() if hold.same_query_time]
    parts = []
    if slower:
        parts.append(
            f"In {listed(slower)} the chunk is unchanged, so the time between queries grows with "
            "the hold: a difference may come from slower motion or from staler observations."
        )
    if timed:
        parts.append(
            f"In {listed(timed)} fewer rows of each chunk are executed, so that queries come as "
            "often as with a hold of 1."
        )
    elif slower:
        parts.append("No arm keeps that time fixed, so the two cannot be told apart.")
    return " ".join(parts)


def reruns(results: Results) -> Iterator[str]:
    for rerun in results.reruns:
        for claim in rerun.claims:
            match, lead = rerun.policies[claim.within or ""], f"For {claim.within},"
            if not match.trials:
                yield f"{lead} {claim.b} and {claim.a} have no scored trial in common yet."
                continue
            rest = f"; {match.unmatched:,} more lack a score in one run" if match.unmatched else ""
            alike = f"{match.starts_alike:,} began alike and {match.outcomes_alike:,} ended alike"
            yield (
                f"{lead} of {count(match.trials, 'trial')} in both {claim.b} and {claim.a}, "
                f"{alike}{rest}."
            )
            if claim.comparison.difference is not None:
                yield f"{lead} {phrases.conclusion(claim, results.alpha)}"
        yield machines(rerun)


def machines(rerun: Rerun) -> str:
    runs = f"runs {rerun.first.number} and {rerun.second.number}"
    if not rerun.changes:
        return f"The records show no difference between the machines of {runs}."
    return f"The machines of {runs} differ in: {listed(rerun.changes)}."


def cautions(results: Results) -> Iterator[str]:
    pool = results.pool
    if results.instructions:
        yield from instructions.cautions(results, results.instructions)
    if len(pool.arms) > 1:
        yield (
            f"Outside the section on command hold, a policy's figures are averaged over the arms "
            f"{listed(pool.arms)}. To describe one way of running it, quote an arm's."
        )
        yield hold_caveat(results)
    if sentence := seeds(results):
        yield sentence
    compared = {each.number for rerun in results.reruns for each in (rerun.first, rerun.second)}
    for source in pool.sources:
        if (original := source.run.manifest.rerun_of) and source.number not in compared:
            yield f"Run {source.number} repeats the frozen plan of the run {original}."


def seeds(results: Results) -> str:
    """Nothing, unless the design leans on seeds and some policy never got one."""
    pool = results.pool
    leans = pool.has_fixtures or pool.arms or results.reruns
    if not pool.unseeded or not (leans or any(len(run.plan.seeds) > 1 for run in pool.runs)):
        return ""
    return f"A seed was only a repeat for {listed(pool.unseeded)}: server protocols carry none."


def request_methods(results: Results) -> Iterator[str]:
    if found := results.instructions:
        yield from instructions.methods(found)


def methods(results: Results) -> Iterator[str]:
    if results.holds:
        yield (
            f"Each policy ran in the command-hold arms {listed(results.pool.arms)} under one limit "
            "in host steps, and its overall figures are averaged over them. Arms were matched on "
            "scene and seed and compared pairwise, with Holm's correction over "
            f"{count(len(results.holds.claims), 'comparison')}. {hold_caveat(results)}".strip()
        )
    if results.reruns:
        yield (
            f"We compared {count(len(results.reruns), 'further run')} of the same frozen plan on "
            "the planned scenes, without pooling."
        )
    if sentence := seeds(results):
        yield sentence
