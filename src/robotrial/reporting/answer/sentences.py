"""Who leads and whether that is real, and which tasks are weakest. The parts add their own."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from robotrial.analysis import standings
from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.reporting.answer import size
from robotrial.reporting.linked import Link, Linked, joined
from robotrial.reporting.part import beside, in_order, present_parts
from robotrial.reporting.prose import cautions, findings, phrases, stopping
from robotrial.reporting.prose.phrases import count, listed, percent

_MOST_NAMED = 4


def answer(results: Results) -> dict[str, list[str]]:
    """Sentences by topic. A topic with nothing to say is left out."""
    decided = any(part.standings() for part in present_parts(results))
    small = [] if decided else list(size.too_small(results))
    lead = "Who leads" if len(results.policies) > 1 else "Success"
    core: list[tuple[int, tuple[str, Iterable[str]]]] = [
        (0, ("Progress", findings.progress(results))),
        (0, ("Too small", small)),
        (100, (lead, chain(() if decided else _lead(results, bool(small)), _at_a_price(results)))),
        (100, ("Weakest tasks", _weakest(results))),
    ]
    topics = in_order(results, lambda part: (part.title, part.answer()), core)
    return {topic: said for topic, sentences in topics if (said := list(sentences))}


def beside_it(results: Results) -> list[str]:
    """What changes how the answer may be read."""
    return [
        *cautions.cautions(results),
        *cautions.selection(results),
        *filter(None, [cautions.unlike_mix(results)]),
        *stopping.few_scenes(results),
        *findings.alike_starts(results),
        *(f"{said} {phrases.VOID}" for said in islice(findings.voids(results), 1)),
    ]


def _lead(results: Results, sized: bool) -> Iterator[str]:
    """`sized` says that the size which would do has been given."""
    if len(results.policies) == 1:
        yield from findings.successes(results)
        return
    claims = findings.made(results.comparisons)
    if len(claims) == 1 and len(results.policies) == 2:
        yield findings.decisive(results, claims[0])
    elif claims:
        yield from _field(results, claims)
    elif not results.pool.pairs:
        yield "The plan declared no comparison, so no policy is said to lead."
    elif {claim.comparison.difference for claim in results.comparisons} == {0}:
        yield f"Every policy has the same mean {results.outcome.noun}, so none leads."
    elif not (sized or any(map(findings.incomparable, results.comparisons))):
        yield "No two policies can be compared yet, so none is said to lead."
    yield from findings.not_compared(results)
    if claims and not any(claim.separated for claim in claims):
        yield "Not separated does not mean equal."
        yield from () if sized else size.enough(results)
    yield from stopping.futility(results)


def _at_a_price(results: Results) -> Iterator[str]:
    """A policy that does nothing may lead on a cost, or on a score that is not success."""
    claims = results.other_comparisons.get("success", ())
    for first in results.ranking[:1]:
        if better := [c.higher for c in claims if c.separated and c.lower == first]:
            yield f"{first} stands first, but loses on success to {listed(better, _MOST_NAMED)}."


def _field(results: Results, claims: list[Claim]) -> Iterator[str]:
    """Of three policies or more. Only one that beats every other is said to lead."""
    below, others = results.of(standings.beaten), len(results.policies) - 1
    on = f" on {results.outcome.noun}"
    if not any(below.values()):
        pairs = count(len(claims), "pair")
        yield f"No policy is shown to lead{on}: of {pairs} compared, none is separated."
        return
    top = max(below, key=lambda name: len(below[name]))
    own = {c.a if c.b == top else c.b: c for c in claims if top in (c.a, c.b)}
    if len(below[top]) == others:
        every = "both others" if others == 2 else f"all {others} others"
        yield f"{beside(results, top)} leads{on}: it beats {every}."
        nearest = own[below[top][0]]
        yield f"Against the next in rank, {findings.stated(results, results.outcome, nearest)}"
        return
    rest = [name for name in results.ranked if name != top and name not in below[top]]
    above = [name for name in rest if top in below[name]]
    limits = {
        "is not separated from": [name for name in rest if name in own and name not in above],
        "loses to": above,
        "was not compared with": [name for name in rest if name not in own],
    }
    but = " and ".join(f"{how} {listed(who, _MOST_NAMED)}" for how, who in limits.items() if who)
    beats = below[top][0] if len(below[top]) == 1 else f"{len(below[top])} of the {others} others"
    yield f"No policy is shown to lead alone{on}. {beside(results, top)} beats {beats}, but {but}."
    if peers := [name for name in rest if len(below[name]) == len(below[top])]:
        yield f"{listed(peers, _MOST_NAMED)} beat{'s' * (len(peers) == 1)} as many."


def _weakest(results: Results) -> Iterator[str]:
    if (tasks := standings.tasks(results)) is None:
        return
    if all(each.value == tasks.success[tasks.weakest[0]].value for each in tasks.success.values()):
        return

    def named(task: str) -> Linked:
        link = Link(task, {"task": task, "outcome": "failure"})
        return Linked(link, f" ({percent(tasks.success[task].value or 0)})")

    first, *others = weakest = tasks.weakest
    whose = "By success over all policies" if len(results.policies) > 1 else "By success"
    stronger = len(tasks.success) - len(weakest)
    if not others:
        yield Linked(f"{whose}, the weakest is ", named(first), ", separated from every other.")
    elif stronger:
        some = joined(map(named, weakest), _MOST_NAMED, " or ")
        yield Linked(f"{whose}, the weakest is ", some, ": they are not separated.")
    else:
        yield Linked(f"{whose}, the lowest is ", named(first), ", but no two tasks are separated.")
