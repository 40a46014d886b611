"""Paired requests in the report."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from robotrial.analysis.inference import Claim
from robotrial.designs.paired_requests import figures, prose, tables
from robotrial.designs.paired_requests.analysis import Instructions, instructions
from robotrial.designs.paired_requests.summary import design_json, obedience_json
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.summary.figures import Json
from robotrial.reporting.tables.model import Table


class RequestReport(ReportPart):
    title, anchor, rank = "Instructions", "instructions", 10
    figure_names = ("instructions", "outcomes", "repeats", "competence")

    @cached_property
    def _analysed(self) -> Instructions | None:
        return instructions(self.pool, self.results.inference)

    @property
    def leans_on_seeds(self) -> bool:
        return True

    @property
    def present(self) -> bool:
        return self._analysed is not None

    @property
    def found(self) -> Instructions:
        assert self._analysed
        return self._analysed

    def primary_tests(self) -> Iterable[Claim]:
        return self.found.claims.values()

    def findings(self) -> Iterator[str]:
        return prose.findings(self.results, self.found)

    def cautions(self) -> Iterator[str]:
        return prose.cautions(self.results, self.found)

    def methods(self) -> Iterator[str]:
        return prose.methods(self.found)

    def tables(self) -> Iterator[Table | None]:
        for make in (tables.swap, tables.gains, tables.outcomes, tables.repeats):
            yield make(self.results, self.found)
        yield from (tables.donors(self.found), tables.natives(self.results, self.found))

    def figures(self) -> Iterator[Picture | None]:
        if any(each.main.fixtures for each in self.found.policies.values()):
            for make in (figures.contrasts, figures.outcomes, figures.repeats, figures.competence):
                yield make(self.results, self.found)

    def blocks(self, page: Page) -> Blocks:
        swap, gains, outcomes, repeats, donors, natives = self.tables()
        picture = page.pictures.get
        yield from (prose.SWAP_MEANS, swap, prose.GAIN_MEANS, gains, picture("instructions"))
        yield from (prose.COUNTS_MEAN, outcomes, picture("outcomes"), prose.DONORS_MEAN, donors)
        yield from (prose.REPEATS_MEAN, repeats, picture("repeats"), prose.NATIVE_MEANS)
        yield from (natives or "This study has no native task.", picture("competence"))

    def summary(self) -> Json:
        found = self._analysed
        return {
            "instructions": {name: obedience_json(found, name) for name in self.pool.policies},
            "paired_requests": design_json(found) if found else None,
        }
