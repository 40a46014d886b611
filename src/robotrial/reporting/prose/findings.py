"""The findings, in plain sentences. "Beats" and "not separated" follow the adjusted p alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.clusters import repeats_joined
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number, TrialMeasure, bounded
from robotrial.analysis.results import Results
from robotrial.reporting.part import beside, described, in_order
from robotrial.reporting.prose import phrases, stopping
from robotrial.reporting.prose.cautions import selection, unlike_mix
from robotrial.reporting.prose.phrases import count, listed, percent, rate


def findings(results: Results) -> dict[str, list[str]]:
    """Sentences by topic. A topic with nothing to say is left out."""
    core: list[tuple[int, tuple[str, Iterable[str]]]] = [
        (0, ("Progress", progress(results))),
        (100, ("Success", _success(results))),
        (100 if results.outcome is PRIMARY else 95, ("Differences", _differences(results))),
        (200, ("Voids", voids(results))),
    ]
    topics = in_order(results, lambda part: (part.title, part.findings()), core)
    return {topic: said for topic, sentences in topics if (said := list(sentences))}


def progress(results: Results) -> Iterator[str]:
    tally = results.tally
    if tally.unscored or tally.pending > tally.spared:
        yield (
            f"This report is incomplete: of {count(tally.planned, 'planned trial')}, "
            f"{tally.scored:,} scored, {phrases.outstanding(tally)}. Those without a score are "
            "not failures, and every figure may still change."
        )
    elif tally.spared:
        yield (
            f"The study stopped early by its planned rule, after {tally.scored:,} of "
            f"{count(tally.planned, 'trial')}."
        )
    for what, waiting in results.pool.unfinished.items():
        yield f"{what} are unfinished in {count(waiting, 'trial')}, so figures may change."


def successes(results: Results) -> Iterator[str]:
    for name in results.ranked:
        overall = results.policies[name].overall
        if overall.success.value is None:
            aside = ", controls aside" if overall.tally.controls else ""
            yield f"{name} has no scored trial yet{aside}."
        else:
            said = described(results, name)
            lead = f"Over all {said.averaged_over} together, " if said.averaged_over else ""
            lead = lead or (f"In its {said.within}, " if said.within else "")
            subject = f"{lead}{beside(results, name)}"
            yield f"{subject} {said.succeeded} in {rate(overall.success, results.alpha)}."


def _success(results: Results) -> Iterator[str]:
    yield from successes(results)
    yield from selection(results)
    yield from secondary(results, PRIMARY)
    if mix := unlike_mix(results):
        yield mix
    yield from alike_starts(results)


def alike_starts(results: Results) -> Iterator[str]:
    rows = [row for row in results.pool.rows if row.scene and not row.rivals]
    planned = len({(row.task, row.scene) for row in rows})
    consequence = "Scenes that start alike count as repeats of one."
    if (unit := results.pool.unit) != "scene":
        rows = repeats_joined([replace(row, unit=row.scene) for row in rows], results.pool.tasks)
        consequence = (
            f"{unit.capitalize()}s still count apart, so the figures hold for those starts only."
        )
    if (distinct := len({(row.task, row.unit) for row in rows})) < planned:
        starts = count(distinct, "distinct start")
        yield f"The {planned:,} planned scenes have only {starts}. {consequence}"


def _differences(results: Results) -> Iterator[str]:
    outcome, claims = results.outcome, made(results.comparisons)
    on = "" if outcome is PRIMARY else f"On {outcome.noun}, "
    if len(claims) <= phrases.MOST_SPELT_OUT:
        yield from (decisive(results, claim) for claim in claims)
    else:
        for name in results.ranked:
            beaten = {
                c.lower: f"{c.lower} ({subset})" if (subset := _subset(c)) else c.lower
                for c in (_led(outcome, claim) for claim in claims)
                if c.separated and c.higher == name
            }
            if beaten:
                losers = listed(beaten[n] for n in results.ranked if n in beaten)
                yield f"{on}{name} beats {losers}."
        if close := sum(not claim.separated for claim in claims):
            yield f"Not separated: {close} of the {len(claims)} pairs compared."
    if not all(claim.separated for claim in claims):
        yield f"Not separated does not mean equal: more {results.pool.unit}s might tell them apart."
    yield from stopping.futility(results)
    yield from stopping.few_scenes(results)
    if note := disagreement(claims):
        yield note
    yield from not_compared(results)


def not_compared(results: Results) -> Iterator[str]:
    unlike = [claim for claim in results.comparisons if incomparable(claim)]
    for noun in dict.fromkeys(claim.comparison.stratified_by for claim in unlike):
        pairs = (f"{c.a} against {c.b}" for c in unlike if c.comparison.stratified_by == noun)
        yield f"Not compared, since they have no scored {noun} in common: {listed(pairs)}."


def decisive(results: Results, claim: Claim) -> str:
    """Of a comparison on the deciding outcome."""
    on = "" if results.outcome is PRIMARY else f"On {results.outcome.noun}, "
    return on + stated(results, results.outcome, claim)


def secondary(results: Results, measure: TrialMeasure) -> Iterator[str]:
    """The comparisons of a measure that does not decide."""
    claims = made(results.other_comparisons.get(measure.name, ()))
    if len(claims) <= phrases.MOST_SPELT_OUT:
        yield from (f"On {measure.noun}, {stated(results, measure, claim)}" for claim in claims)
    else:
        apart = sum(claim.separated for claim in claims)
        yield f"On {measure.noun}, {apart} of the {len(claims)} pairs compared are separated."


def made(claims: Iterable[Claim]) -> list[Claim]:
    made = (claim for claim in claims if claim.comparison.difference is not None)
    return [claim for claim in made if bounded(claim.comparison.interval)]


def _led(measure: TrialMeasure, claim: Claim) -> Claim:
    """Sentences have the higher side beat the other."""
    return replace(claim, a=claim.b, b=claim.a) if measure.harm else claim


def stated(results: Results, measure: TrialMeasure, claim: Claim) -> str:
    if not isinstance(measure, Number):
        return conclusion(_led(measure, claim), results.alpha)
    digits = phrases.Digits.of(each.overall[measure.name] for each in results.policies.values())
    return phrases.conclusion(_led(measure, claim), results.alpha, digits.signed, "")


def incomparable(claim: Claim) -> bool:
    """Whether both sides have scores, and yet none can be set against another."""
    return claim.comparison.difference is None and claim.comparison.warning is not None


def conclusion(claim: Claim, alpha: float) -> str:
    text, subset = phrases.conclusion(claim, alpha), _subset(claim)
    return f"{text.removesuffix('.')}, {subset}." if subset else text


def _subset(claim: Claim) -> str:
    """What a comparison rests on, if that is less than each policy's own figure does."""
    comparison = claim.comparison
    if not comparison.missing_a and not comparison.missing_b:
        return ""
    if comparison.unit != "scene":
        return "on the scenes that both have"
    if comparison.paired:
        return f"on the {count(comparison.pairs, 'scene')} that both have"
    return f"on the {comparison.stratified_by or 'task'}s that both met"


def disagreement(claims: Sequence[Claim]) -> str:
    """Why an interval may exclude zero where the test does not separate."""
    odd = sum(phrases.excludes_zero(c.comparison) and not c.separated for c in claims)
    if not odd:
        return ""
    corrected = "the number of comparisons"
    if any(claim.comparison.alpha_share < 1 for claim in claims):
        corrected += " and for the planned test's use of alpha"
    return (
        f"In {count(odd, 'comparison')} the interval excludes zero and yet the test does not "
        f"separate. The test decides: it is the stricter with few {claims[0].comparison.unit}s, "
        f"and it is corrected for {corrected}, which the interval is not."
    )


def voids(results: Results) -> Iterator[str]:
    if not results.tally.void:
        return
    voids = [voids for each in results.policies.values() for voids in each.voids.values()]
    text = f"Void and not counted: {count(results.tally.void, 'attempt')}"
    if unsafe := sum(each.unsafe or 0 for each in voids):
        text += f", {unsafe:,} of them with a violation, which counts against Safety"
    yield text + "."
    moved = [
        f"{name} {percent(each.cautious.value or 0)} ({phrases.fraction(each.cautious)})"
        for name, each in results.policies.items()
        if each.overall.success.cautious
    ]
    if moved:
        yield f"With voids as failures, success is: {listed(moved, len(moved))}."
        yield "A difference is claimed only if it also holds with its leader's voids as failures."
