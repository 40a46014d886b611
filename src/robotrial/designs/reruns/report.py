"""A rerun beside its original in the report."""

from collections.abc import Iterator

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.reruns.analysis import Rerun, reruns
from robotrial.reporting.figures.intervals import by_claim
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.summary import Json, claim_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Entry, Table, words

_MEANING = (
    "A rerun repeats a frozen plan, with the same scenes and seeds. The two runs are compared "
    "trial by trial here. The rest of this report is on the one that was given first."
)


class RerunReport(ReportPart):
    title, anchor, rank = "Rerun", "rerun", 30
    figure_names = ("rerun",)
    remarks = {"compared run": "of all but the section Rerun"}

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self.found = reruns(self.pool)
        self.leans_on_seeds = bool(self.found)

    @property
    def present(self) -> bool:
        return any(source.run.manifest.rerun_of for source in self.pool.sources)

    def answer(self) -> Iterator[str]:
        """Of many policies, only those are named whose results moved."""
        for rerun in self.found:
            if len(rerun.claims) <= phrases.MOST_SPELT_OUT:
                yield from (s for claim in rerun.claims for s in _matched(rerun, claim, self.alpha))
            else:
                yield from _in_all(rerun)
            yield _machines(rerun)

    def findings(self) -> Iterator[str]:
        for rerun in self.found:
            for claim in rerun.claims:
                yield from _matched(rerun, claim, self.alpha)
            yield _machines(rerun)

    def cautions(self) -> Iterator[str]:
        compared = {each.number for rerun in self.found for each in (rerun.first, rerun.second)}
        for source in self.pool.sources:
            if (original := source.run.manifest.rerun_of) and source.number not in compared:
                yield f"Run {source.number} repeats the frozen plan of the run {original}."

    def methods(self) -> Iterator[str]:
        if self.found:
            yield (
                f"We compared {count(len(self.found), 'further run')} of the same frozen plan on "
                "the planned scenes, without pooling."
            )

    def _tables(self, rerun: Rerun) -> Iterator[Table]:
        yield _agreement(self.results, rerun)
        yield differences(self.results, rerun.claims, qualifier=" between the runs")

    def tables(self) -> Iterator[Table]:
        return (table for rerun in self.found for table in self._tables(rerun))

    def figures(self) -> Iterator[Picture]:
        claims = [c for rerun in self.found for c in rerun.claims if c.comparison.pairs]
        if claims:
            sheet = by_claim(self.results, claims)
            yield sheet.picture("rerun", "Each policy's difference in success between the runs")

    def blocks(self, page: Page) -> Blocks:
        yield _MEANING if self.found else None
        for rerun in self.found:
            yield from self._tables(rerun)
            yield _changes(rerun) if rerun.changes else _machines(rerun)
        yield page.pictures.get("rerun")

    def summary(self) -> Json:
        return {"reruns": [_json(each) for each in self.found]}


def _matched(rerun: Rerun, claim: Claim, alpha: float) -> Iterator[str]:
    match, lead = rerun.policies[claim.within or ""], f"For {claim.within},"
    if not match.trials:
        yield f"{lead} {claim.b} and {claim.a} have no scored trial in common yet."
        return
    rest = f"; {match.unmatched:,} more lack a score in one run" if match.unmatched else ""
    yield (
        f"{lead} of {count(match.trials, 'trial')} in both {claim.b} and {claim.a}, "
        f"{match.starts_alike:,} began alike and {match.outcomes_alike:,} ended alike{rest}."
    )
    if claim.comparison.difference is not None:
        yield f"{lead} {phrases.conclusion(claim, alpha)}"


def _in_all(rerun: Rerun) -> Iterator[str]:
    every = rerun.policies.values()
    yield (
        f"Of {count(sum(each.trials for each in every), 'trial')} with a score in both runs "
        f"{rerun.first.number} and {rerun.second.number}, "
        f"{sum(each.starts_alike for each in every):,} began alike and "
        f"{sum(each.outcomes_alike for each in every):,} ended alike."
    )
    moved = [claim.within or "" for claim in rerun.claims if claim.separated]
    yield f"The two runs' success is separated for {listed(moved) or 'no policy'}."


def _machines(rerun: Rerun) -> str:
    runs = f"runs {rerun.first.number} and {rerun.second.number}"
    if not rerun.changes:
        return f"The records show no difference between the machines of {runs}."
    return f"The machines of {runs} differ in: {listed(rerun.changes)}."


def _agreement(results: Results, rerun: Rerun) -> Table:
    runs = f"run {rerun.first.number}", f"run {rerun.second.number}"
    swaps = all(match.swap for match in rerun.policies.values())
    rows = [
        [
            Entry(name, caveat=f"{match.unmatched:,} unmatched" if match.unmatched else ""),
            *words(
                *(f"{k:,}/{match.trials:,}" for k in (match.starts_alike, match.outcomes_alike))
            ),
            *map(model.rate, match.success),
            *map(model.difference, match.swap if match.swap and swaps else ()),
        ]
        for name, match in rerun.policies.items()
    ]
    estimates = (each for match in rerun.policies.values() for each in match.success)
    physical = rerun.first.run.manifest.host.physical
    caption = (
        "Over the trials that have a score in both runs. Starts are alike if their hashes are"
        f"{', which on a real rig shows only the same planned placement' if physical else ''}. "
        f"{phrases.basis(estimates, results.alpha, 'cell')}"
    )
    header = words("Policy", "Starts alike", "Outcomes alike", *(f"Success, {r}" for r in runs))
    if swaps:
        header += words(*(f"Swap contrast, {run}" for run in runs))
        caption += " A swap contrast rests on its own run's complete fixtures."
    return Table(f"Run {rerun.second.number} beside {runs[0]}", caption, header, rows)


def _changes(rerun: Rerun) -> Table:
    rows = [
        words(name, *(value or "not recorded" for value in pair))
        for name, pair in rerun.changes.items()
    ]
    header = words("What", *(f"Run {each.number}" for each in (rerun.first, rerun.second)))
    caption = "As far as the runs record it."
    return Table("What differed between the machines", caption, header, rows, labels=3)


def _json(rerun: Rerun) -> Json:
    claims = {claim.within: claim for claim in rerun.claims}
    return {
        "runs": [rerun.first.number, rerun.second.number],
        "policies": {
            name: {
                "trials": match.trials,
                "unmatched": match.unmatched,
                "starts_alike": match.starts_alike,
                "outcomes_alike": match.outcomes_alike,
                "success_rates": [each.value for each in match.success],
                "swap_contrasts": match.swap and [each.difference for each in match.swap],
                "comparison": claim_json(claims[name]),
            }
            for name, match in rerun.policies.items()
        },
        "machines_differ_in": rerun.changes,
    }
