"""Sentences on the study of corrections."""

from collections.abc import Iterator

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.corrections.analysis import Corrections
from robotrial.designs.corrections.tables import amount, charging, signed, unsolved
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.prose.policies import beside


def meaning(found: Corrections) -> str:
    return (
        "Each trial began with an uncorrected rollout, which alone counts in the rest of this "
        "report. After a failure the program was corrected and run again, until it succeeded. "
        f"{charging(found)}"
    )


def findings(results: Results, found: Corrections) -> Iterator[str]:
    for name, each in found.policies.items():
        if (mean := each.corrections.value) is None:
            continue
        rest = f" Unsolved, and counted as {found.budget}: {unsolved(each)}."
        took = f"took {amount(mean)} corrections a trial"
        if (given := amount(each.given_a_trial or 0.0)) != amount(mean):
            took = f"was given {given} corrections a trial and is charged {amount(mean)}"
        yield (
            f"{beside(results, name)} {took} "
            f"({phrases.interval(each.corrections.interval, results.alpha, amount)}), "
            f"and succeeded uncorrected in {phrases.fraction(each.uncorrected)}."
            f"{rest if unsolved(each) else ''}"
        )
    made = [claim for claim in found.claims if claim.comparison.difference is not None]
    yield from (_conclusion(claim, results.alpha) for claim in made)
    if cautious := [
        f"{name} {amount(each.cautious)}" for name, each in found.policies.items() if each.cautious
    ]:
        yield (
            "A void gives a further try at no correction. With such trials "
            f"counted as {found.budget}, corrections a trial are: {listed(cautious)}."
        )
    if unsafe := [
        f"{name} {each.unsafe:,}" for name, each in found.policies.items() if each.unsafe
    ]:
        yield f"Unsafe corrected rollouts, which are in no safety rate: {listed(unsafe)}."


def _conclusion(claim: Claim, alpha: float) -> str:
    comparison = claim.comparison
    sign = 1 if claim.higher == claim.a else -1
    ends = sorted(sign * end for end in comparison.interval)
    size, fewer = amount(abs(comparison.difference or 0)), (comparison.wins, comparison.losses)
    evidence = (
        f"{phrases.interval(ends, alpha, signed)}; "
        f"{phrases.adjusted_p(claim, alpha)}; fewer with {claim.lower} for {fewer[::sign][0]} of "
        f"{count(comparison.pairs, 'participant')}"
    )
    if claim.separated:
        than = f"than {claim.higher} ({evidence})"
        return f"{claim.lower} takes {size} fewer corrections a trial {than}."
    return (
        f"{claim.lower} and {claim.higher} are not separated on corrections a trial "
        f"(difference {size}; {evidence})."
    )


def cautions(results: Results, found: Corrections) -> Iterator[str]:
    people, pairs = len(found.participants), len(results.comparisons)
    text = f"The participant is the unit of every interval and test, and this study has {people:,}."
    # An exact test on n pairs reaches its least p when all n lean one way.
    least = min(1.0, 2.0 ** (1 - people) * pairs)
    if pairs and least > results.alpha:
        text += " That is too few for any difference in success to be separated, however large."
    elif pairs and 2 * least > results.alpha:
        text += " A difference in success is separated only if every one of them shows it."
    yield text
    if any(each.fates["gave_up"] or each.fates["open"] for each in found.policies.values()):
        yield (
            "A difference in corrections is separated only if it also holds with the given-up and "
            "open trials of the agent that took more counted at the corrections they had."
        )
    if len(found.policies) > 1 and any(found.came_first.values()):
        firsts = listed(f"{name} on {count(n, 'scene')}" for name, n in found.came_first.items())
        yield (
            "A participant meets every agent on the same scene, and may learn from the first what "
            f"to tell the next. First to run was: {firsts}."
        )
    yield from _by_model(found)


def _by_model(found: Corrections) -> Iterator[str]:
    if names := [name for name, each in found.policies.items() if each.by_model]:
        yield f"The corrections of {listed(names)} came from a model, and not from participants."


def methods(found: Corrections) -> Iterator[str]:
    yield (
        f"The {count(len(found.participants), 'participant')} took each task's scenes in turn, "
        "and met every policy on them. Success is that of a trial's first, uncorrected rollout. "
        f"After a failure an agent's program was corrected in words and rewritten, up to "
        f"{count(found.budget, 'time')}; unsolved trials were counted as {found.budget}."
    )
    yield from _by_model(found)
    if made := [c.comparison for c in found.claims if c.comparison.difference is not None]:
        size = len(found.claims)
        corrected = f", with Holm's correction over {size} comparisons" if size > 1 else ""
        yield (
            "Corrections a trial were compared on the participants' means by the "
            f"{listed(dict.fromkeys(each.test for each in made))} test"
            f"{corrected}."
        )
