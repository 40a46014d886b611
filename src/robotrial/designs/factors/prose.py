"""In words: what costs each policy most, and whether it costs another more."""

from collections import defaultdict
from collections.abc import Iterator

from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import Number
from robotrial.designs.factors import tables
from robotrial.designs.factors.effects import Effects, Worst
from robotrial.designs.factors.keys import label
from robotrial.reporting.part import few
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed


def answer(effects: Effects, alpha: float) -> Iterator[str]:
    """Of many policies, those are named together that one level costs most."""
    if len(effects.worst) <= phrases.MOST_SPELT_OUT:
        yield from few(findings(effects, alpha))
        return
    yield from _doubts(effects)
    yield from _on_outcome(effects, alpha)
    costliest, unshown = defaultdict(list), {}
    for policy, worst in effects.worst.items():
        claim = effects.claims["success"][worst.change, policy]
        fall = max(0.0, -(claim.comparison.difference or 0))
        named = f"{policy} ({_points(fall)} points)" if fall else policy
        if claim.separated and fall:
            costliest[label(worst.change)].append(named)
        else:
            unshown[named] = fall
    for level, whose in sorted(costliest.items(), key=lambda each: -len(each[1])):
        yield f"Success falls furthest with {level} for {listed(whose, 4)}."
    if spared := sorted(unshown, key=lambda named: -unshown[named]):
        yield f"For {listed(spared, 4)}, the furthest fall is not separated from plain."
    if blind := dict.fromkeys(whose for _, whose in effects.untested):
        yield f"Do not read this as robust vision: {listed(blind, 4)} may not have seen it."


def _doubts(effects: Effects) -> Iterator[str]:
    for change, tasks in effects.idle.items():
        yield (
            f"Error: {label(change)} changed nothing in any start of {listed(tasks)}, so the "
            "figures for it show no robustness, and the run fails its audit."
        )
    sides, voided = effects.sides, effects.voided
    if voided:
        cases = sorted(voided, key=lambda case: -voided[case] / len(sides[case].changed))
        said = (
            f"{label(change)} for {policy} ({voided[change, policy]:,} of "
            f"{count(len(sides[change, policy].changed), 'trial')})"
            for change, policy in cases
        )
        yield f"Voids, which are no failures, may hide a cost of {listed(said, 4)}."


def findings(effects: Effects, alpha: float) -> Iterator[str]:
    yield from _doubts(effects)
    yield from _on_outcome(effects, alpha)
    for policy, worst in effects.worst.items():
        yield " ".join(_costs(effects, alpha, policy, worst))
    for name, claims in effects.interactions.items():
        yield from _loses_more(alpha, tables.NOUNS[name], claims, name == "success")


def _on_outcome(effects: Effects, alpha: float) -> Iterator[str]:
    """The largest changes for the worse."""
    outcome, sense = effects.outcome, 1 if effects.outcome.harm else -1
    losses = [(sense * (c.comparison.difference or 0), c) for c in effects.on_outcome.values()]
    losses = sorted((each for each in losses if each[0] > 0), key=lambda each: -each[0])
    shown = [each for each in losses if each[1].separated]

    def said(loss: float, claim: Claim) -> str:
        size = phrases.quantity(loss) if isinstance(outcome, Number) else f"{_points(loss)} points"
        return f"{claim.a} for {claim.within} (by {size}; {phrases.adjusted_p(claim, alpha)})"

    what = f"The deciding outcome, {outcome.noun},"
    if shown:
        yield f"{what} is worse with {listed([said(*each) for each in shown], 4)}."
    elif effects.on_outcome:
        most = f" It suffered most with {said(*losses[0])}." if losses else ""
        yield f"{what} is not shown to be worse at any level.{most}"


def _costs(effects: Effects, alpha: float, policy: str, worst: Worst) -> Iterator[str]:
    claim = effects.claims["success"][worst.change, policy]
    fall = -(claim.comparison.difference or 0)
    ends = phrases.interval((-end for end in worst.interval[::-1]), alpha, _points)
    picked = f", widened as the worst of {worst.among}" * (worst.among > 1)
    evidence = f"{ends}{picked}; {phrases.adjusted_p(claim, alpha)}"
    evidence += "" if claim.comparison.paired else "; unpaired"
    if (other := claim.comparison.cautious_difference) is not None and fall > 0:
        evidence += f"; {_points(-other)} with the plain trials' voids as failures"
    level = label(worst.change)
    if claim.separated and fall > 0:
        most = " most" * (worst.among > 1)
        yield f"{level} costs {policy}{most}: {_points(fall)} points of success ({evidence})."
        if worst.rivals:
            yield f"{listed(worst.rivals)} may cost it as much."
    elif fall > 0:
        yield (
            f"The success of {policy} falls most with {level}, by {_points(fall)} points, but "
            f"that is not separated from plain ({evidence})."
        )
    elif (plain := effects.plain(policy, *effects.changes)) and not plain.success.value:
        yield f"{policy} succeeded in no plain trial, and so had no success to lose."
    else:
        yield f"No single factor was seen to cost {policy} any success ({ends})."
    for name, claims in effects.claims.items():
        moved = [c for (_, whose), c in claims.items() if whose == policy and c.separated]
        for word, worse in (("lower", True), ("higher", False)):
            levels = [c.a for c in moved if (c.lower == c.a) == worse]
            levels = [each for each in levels if each != level or not worse]
            also = "also " * (name == "success" and worse and claim.separated and fall > 0)
            if levels:
                yield f"Its {tables.NOUNS[name]} is {also}{word} with {listed(levels, 6)}."
    reasons = defaultdict(list)
    for (change, whose), reason in effects.untested.items():
        if whose == policy:
            reasons[reason].append(label(change))
    for reason, levels in reasons.items():
        yield f"Do not read {listed(levels, 6)} as robust vision: {policy} {reason}."


def _loses_more(alpha: float, noun: str, claims: tuple[Claim, ...], always: bool) -> Iterator[str]:
    made = [claim for claim in claims if claim.comparison.difference is not None]
    made.sort(key=lambda claim: -abs(claim.comparison.difference or 0))
    apart = [claim for claim in made if claim.separated]
    for claim in apart[: phrases.MOST_SPELT_OUT]:
        found, sign = claim.comparison, 1 if claim.higher == claim.a else -1
        ends = phrases.interval(sorted(sign * end for end in found.interval), alpha, _points)
        yield (
            f"With {claim.within}, {claim.lower} loses {_points(abs(found.difference or 0))} "
            f"points more {noun} than {claim.higher} does ({ends}; "
            f"{phrases.adjusted_p(claim, alpha)})."
        )
    if more := len(apart[phrases.MOST_SPELT_OUT :]):
        yield f"One policy loses more {noun} than another in {count(more, 'further case')}."
    if always and made and not apart:
        widest, said = made[0], f"No policy is shown to lose more {noun} than another."
        if gap := abs(widest.comparison.difference or 0):
            said += (
                f" With {widest.within}, {widest.lower} lost {_points(gap)} points more than "
                f"{widest.higher}, which more scenes might confirm "
                f"({phrases.adjusted_p(widest, alpha)})."
            )
        yield said


def _points(value: float) -> str:
    return phrases.points(value).lstrip("+")
