"""The section that leads a report which success does not decide."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from robotrial.analysis.cells import PRIMARY
from robotrial.reporting import measured
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.cautions import unlike_mix
from robotrial.reporting.tables import model, success
from robotrial.reporting.tables.model import Table


class UnlikeOutcomes(ReportPart):
    rank = 90

    @cached_property
    def _others(self) -> list[str]:
        return sorted({run.plan.analysis.outcome for run in self.pool.runs} - {self.pool.outcome})

    def cautions(self) -> Iterator[str]:
        if self._others:
            yield (
                f"The runs declared unlike outcomes. The earliest run's, {self.pool.outcome}, "
                f"decides, since {phrases.listed(self._others)} may have been chosen in sight of "
                "its results."
            )

    methods = cautions

    def sections(self, page: Page) -> dict[tuple[str, str], Blocks]:
        return {}


class DecidingOutcome(ReportPart):
    title, anchor, rank = "Deciding outcome", "outcome", 90

    @property
    def present(self) -> bool:
        return self.results.outcome is not PRIMARY

    @cached_property
    def _shown(self) -> measured.Measured:
        return measured.measured(self.results, self.pool.outcome)

    @property
    def _declared(self) -> str:
        outcome = self.results.outcome
        sense = ", of which less is better" * outcome.harm
        return f"The deciding outcome, declared beforehand, is {outcome.noun}{sense}."

    def answer(self) -> Iterator[str]:
        yield self._declared
        if self.results.tally.scored and not self.results.deciding:
            yield "No trial has a value of it, so nothing is decided and no policy is ranked."

    def findings(self) -> Iterator[str]:
        yield from self.answer()
        if self.results.deciding:
            yield from self._shown.means(every=True)

    def methods(self) -> Iterator[str]:
        yield f"{self._declared} Comparisons of success are secondary."

    def tables(self) -> Iterator[Table]:
        results = self.results
        if not results.deciding:
            return
        shown, lettered = self._shown, any(each.letters for each in results.policies.values())
        rows = [
            [
                model.policy(results, name),
                replace(shown.entry(shown.overall, name, each.overall.tally), strong=True),
                *model.words(each.letters or phrases.NOTHING)[:lettered],
                model.rate(each.overall.success),
            ]
            for name in results.ranked
            for each in [results.policies[name]]
        ]
        rates = [each.overall.success for each in results.policies.values()]
        basis = measured.basis(results, [*results.deciding.values(), *rates])
        caption = [self._declared, basis, unlike_mix(results), success.on_letters(results)]
        header = model.words("Policy", shown.measure.title, *["Group"][:lettered], "Success")
        title = f"Ranking by {shown.measure.noun} {phrases.place(self.pool)}"
        yield Table(title, " ".join(filter(None, caption)), header, rows)

    def blocks(self, page: Page) -> Blocks:
        return self.tables()

    def summary(self) -> Mapping[str, Any]:
        return {"outcome": self.pool.outcome, "ranking": self.results.ranking}
