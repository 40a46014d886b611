"""The study of corrections: by agent, between agents and by participant."""

from dataclasses import replace
from functools import partial

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.corrections.analysis import Corrections, Effort, Share
from robotrial.reporting.part import help_caption
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import claim_row
from robotrial.reporting.tables.model import Entry, Table, words

_UNSOLVED = {"budget": "at the budget", "gave_up": "given up", "open": "still open"}


def amount(value: float) -> str:
    return f"{value:.2f}"


signed = partial(phrases.signed, decimals=2)


def unsolved(effort: Effort) -> str:
    counts = ((effort.fates[name], words) for name, words in _UNSOLVED.items())
    return ", ".join(f"{number:,} {words}" for number, words in counts if number)


def charging(found: Corrections) -> str:
    return (
        f"A trial that reached the budget of {phrases.count(found.budget, 'correction')}, was "
        f"given up or is still open counts as {found.budget}, though it may have needed more."
    )


def tables(results: Results, found: Corrections) -> list[Table]:
    compared = [_differences(results, found)] if found.claims else []
    return [_by_agent(results, found), *compared, _by_participant(results, found)]


def _by_agent(results: Results, found: Corrections) -> Table:
    rows = [
        [
            model.policy(results, name),
            _given(each),
            _mean(each),
            model.rate(each.uncorrected),
            replace(model.rate(each.solved), caveat=unsolved(each)),
            Entry(
                f"{each.rollouts:,}",
                detail=f"{each.void:,} void" if each.void else "",
                caveat=f"{each.unsafe:,} unsafe" if each.unsafe else "",
            ),
        ]
        for name, each in found.policies.items()
    ]
    every = [
        e for by in found.policies.values() for e in (by.corrections, by.uncorrected, by.solved)
    ]
    header = words("Agent", "Given a trial", "Charged a trial", "Uncorrected success")
    header += words("Solved within the budget", "Corrected rollouts")
    basis = phrases.basis(every, results.alpha)
    caption = f"Corrections as given, and as charged. {charging(found)} {basis}"
    return Table("Corrections and uncorrected success", caption, header, rows)


def _given(effort: Effort) -> Entry:
    if (mean := effort.given_a_trial) is None:
        return Entry(phrases.NOTHING)
    return Entry(amount(mean), detail=f"{effort.given:,} given")


def _mean(effort: Effort) -> Entry:
    if (mean := effort.corrections.value) is None:
        return Entry(phrases.NOTHING)
    low, high = map(amount, effort.corrections.interval)
    cautious = f"{amount(effort.cautious)} {phrases.AS_FAILURES}" if effort.cautious else ""
    detail = phrases.lines(f"[{low}, {high}]", cautious)
    return Entry(amount(mean), detail=detail, strong=True)


def _differences(results: Results, found: Corrections) -> Table:
    caption = [
        "Fewer is better. The interval and p also cover the case in which given-up and open trials "
        "count in full on one side only.",
        phrases.tests(found.claims, results.alpha),
        disagreement(found.claims),
        help_caption(results),
    ]
    return Table(
        "Differences in corrections a trial",
        " ".join(filter(None, caption)),
        words("Comparison", "Conclusion", "Difference", "Adjusted p", "Participants"),
        [_difference(claim, results.alpha) for claim in found.claims],
        labels=2,
    )


def _difference(claim: Claim, alpha: float) -> list[Entry]:
    pair, conclusion, *figures, people = claim_row(claim, alpha, True, signed)
    if claim.separated:
        conclusion = replace(conclusion, text=f"{claim.lower} takes fewer")
    if (found := claim.comparison).difference is not None:
        tally = f"{found.losses:,} fewer, {found.wins:,} more"
        people = replace(people, text=f"{found.pairs:,}", detail=tally)
    return [pair, conclusion, *figures, people]


def _by_participant(results: Results, found: Corrections) -> Table:
    rows = [
        [Entry(name), *(_share(each.by_participant.get(name)) for each in found.policies.values())]
        for name in found.participants
    ]
    header = [Entry("Participant"), *(model.policy(results, name) for name in found.policies)]
    caption = f"Over each participant's scored trials. An unsolved one counts as {found.budget}."
    return Table("Corrections a trial, by participant", caption, header, rows)


def _share(share: Share | None) -> Entry:
    if share is None:
        return Entry(phrases.NOTHING, caveat="nothing scored")
    given = amount(share.given_a_trial)
    return Entry(
        amount(share.corrections),
        detail=f"{share.uncorrected:,}/{share.trials:,} uncorrected",
        caveat=f"{share.unsolved:,} unsolved; {given} given" if share.unsolved else "",
    )
