"""The study of corrections in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from robotrial.analysis.inference import Claim
from robotrial.analysis.pool import GivenRun, Row
from robotrial.designs.corrections import figure, tables
from robotrial.designs.corrections.analysis import (
    PARTICIPANTS,
    Corrections,
    Effort,
    breach,
    corrections,
)
from robotrial.designs.corrections.columns import round_columns, round_records
from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.tables import amount, charging, signed, unsolved
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import Description, ReportPart, beside
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.spreadsheets import as_csv
from robotrial.reporting.summary import Json, claim_json, estimates_json
from robotrial.reporting.tables.model import Table

_MOST_IN_FULL = 2


class CorrectionReport(ReportPart):
    title, anchor, rank = "Corrections", "corrections", 40
    figure_names, file_names = ("corrections",), ("corrections.csv",)
    remarks = {"success": "Every score is that of a trial's first, uncorrected rollout."}

    @cached_property
    def found(self) -> Corrections:
        return corrections(self.results.trials)

    @property
    def present(self) -> bool:
        return self.pool.units == PARTICIPANTS

    def described(self, policy: str, usual: Description) -> Description:
        corrected = policy in self.found.policies
        return replace(usual, succeeded="succeeded uncorrected") if corrected else usual

    def blinding(self, source: GivenRun, usual: str) -> str:
        plan = source.run.plan
        if plan.blind and CorrectionsPlan.of(plan).participants and not plan.attended:
            usual = "Participants were not told the policy."
        rows = [row for row in self.pool.rows if row.run == source.number]
        return " ".join([usual, *_broken_blind(rows)])

    def answer(self) -> Iterator[str]:
        """Of several agents, the two ends and the pairs that are separated."""
        found = self.found
        if len(found.policies) <= _MOST_IN_FULL:
            yield from self.findings()
            return
        means = {n: m for n, e in found.policies.items() if (m := e.corrections.value) is not None}
        if means:
            low, high = (pick(means, key=means.__getitem__) for pick in (min, max))
            yield (
                f"Corrections a trial, with an unsolved one counted as {found.budget}, ran from "
                f"{amount(means[low])} for {beside(self.results, low)} to {amount(means[high])} "
                f"for {beside(self.results, high)}."
            )
        apart = [claim for claim in found.claims if claim.separated]
        apart.sort(key=lambda claim: -abs(claim.comparison.difference or 0))
        if found.claims:
            pairs = count(len(found.claims), "pair")
            yield f"Separated on corrections a trial: {len(apart) or 'none'} of {pairs}."
        yield from (_conclusion(claim, self.alpha) for claim in apart[: phrases.MOST_SPELT_OUT])
        yield from self._uncounted()

    def findings(self) -> Iterator[str]:
        found = self.found
        for name, each in found.policies.items():
            if (mean := each.corrections.value) is None:
                continue
            rest = f" Unsolved, and counted as {found.budget}: {unsolved(each)}."
            took = f"took {amount(mean)} corrections a trial"
            if (given := amount(each.given_a_trial or 0.0)) != amount(mean):
                took = f"was given {given} corrections a trial and is charged {amount(mean)}"
            yield (
                f"{beside(self.results, name)} {took} "
                f"({phrases.interval(each.corrections.interval, self.alpha, amount)}), "
                f"and succeeded uncorrected in {phrases.fraction(each.uncorrected)}."
                f"{rest if unsolved(each) else ''}"
            )
        made = [claim for claim in found.claims if claim.comparison.difference is not None]
        yield from (_conclusion(claim, self.alpha) for claim in made)
        yield from self._uncounted()

    def _uncounted(self) -> Iterator[str]:
        found = self.found
        if cautious := [
            f"{name} {amount(each.cautious)}"
            for name, each in found.policies.items()
            if each.cautious
        ]:
            yield (
                "A void gives a further try at no correction. With such trials "
                f"counted as {found.budget}, corrections a trial are: {listed(cautious)}."
            )
        if unsafe := [
            f"{name} {each.unsafe:,}" for name, each in found.policies.items() if each.unsafe
        ]:
            whose = listed(unsafe, len(unsafe))
            yield f"Unsafe corrected rollouts, which are in no safety rate: {whose}."

    def cautions(self) -> Iterator[str]:
        yield from _broken_blind(self.pool.rows)
        found = self.found
        people, pairs = len(found.participants), len(self.results.comparisons)
        text = "The participant is the unit of every interval and test, "
        text += f"and this study has {people:,}."
        # An exact test on n pairs reaches its least p when all n lean one way.
        least = min(1.0, 2.0 ** (1 - people) * pairs)
        if pairs and least > self.alpha:
            text += " That is too few for any difference in success to be separated, however large."
        elif pairs and 2 * least > self.alpha:
            text += " A difference in success is separated only if every one of them shows it."
        yield text
        if any(each.fates["gave_up"] or each.fates["open"] for each in found.policies.values()):
            yield (
                "A difference in corrections is separated only if it also holds with the given-up "
                "and open trials of the agent that took more counted at the corrections they had."
            )
        if len(found.policies) > 1 and any(found.came_first.values()):
            firsts = listed(
                f"{name} on {count(n, 'scene')}" for name, n in found.came_first.items()
            )
            yield (
                "A participant meets every agent on the same scene, and may learn from the first "
                f"what to tell the next. First to run was: {firsts}."
            )
        yield from _by_model(found)

    def methods(self) -> Iterator[str]:
        found = self.found
        yield from _broken_blind(self.pool.rows)
        yield (
            f"The {count(len(found.participants), 'participant')} took each task's scenes in turn, "
            "and met every policy on them. Success is that of a trial's first, uncorrected "
            "rollout. After a failure an agent's program was corrected in words and rewritten, up "
            f"to {count(found.budget, 'time')}; unsolved trials were counted as {found.budget}."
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

    def tables(self) -> list[Table]:
        return tables.tables(self.results, self.found)

    def figures(self) -> list[Picture | None]:
        return [figure.corrections(self.results, self.found)]

    def blocks(self, page: Page) -> Blocks:
        yield (
            "Each trial began with an uncorrected rollout, which alone counts in the rest of this "
            "report. After a failure the program was corrected and run again, until it succeeded. "
            f"{charging(self.found)}"
        )
        first, *others = self.tables()
        yield from (first, page.pictures.get("corrections"), *others)

    def files(self) -> dict[str, str]:
        trials = self.results.trials
        return {"corrections.csv": as_csv(round_columns(trials), round_records(trials))}

    def summary(self) -> Json:
        if not self.present:
            return {"corrections": None}
        found, broken = self.found, breach(self.pool.rows)
        return {
            "corrections": {
                "max_corrections": found.budget,
                "participants": found.participants,
                "policies": {name: _effort(each) for name, each in found.policies.items()},
                "comparisons": [claim_json(claim) for claim in found.claims],
                "came_first": found.came_first,
                "broke_blinding": asdict(broken) if broken else None,
            }
        }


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


def _by_model(found: Corrections) -> Iterator[str]:
    if names := [name for name, each in found.policies.items() if each.by_model]:
        yield f"The corrections of {listed(names)} came from a model, and not from participants."


def _broken_blind(rows: Sequence[Row]) -> Iterator[str]:
    if found := breach(rows):
        later = f", and {count(found.later_verdicts, 'verdict')} on later trials may not have been"
        yield (
            f"Corrections broke the blinding: {count(found.corrections, 'correction')} in "
            f"{count(found.trials, 'trial')} showed a person the program, after that trial's "
            "uncorrected rollout had been scored. Corrected rollouts were therefore not judged "
            f"blind{later if found.later_verdicts else ''}."
        )


def _effort(effort: Effort) -> Json:
    named = {
        "corrections": effort.corrections,
        "uncorrected_success": effort.uncorrected,
        "solved": effort.solved,
    }
    return estimates_json(named) | {
        "given": effort.given,
        "given_a_trial": effort.given_a_trial,
        "given_by_model": effort.by_model,
        "trials": effort.fates,
        "rollouts": effort.rollouts,
        "void_rollouts": effort.void,
        "unsafe_rollouts": effort.unsafe,
        "participants": {name: asdict(each) for name, each in effort.by_participant.items()},
    }
