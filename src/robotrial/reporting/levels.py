"""The report of a design that runs every scene at each of several levels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import ClassVar

from robotrial.analysis.cells import Cell, cell
from robotrial.analysis.inference import SUCCESS, Claim, Contrast
from robotrial.analysis.measures import TrialMeasure
from robotrial.analysis.pool import Row
from robotrial.reporting.figures.intervals import by_level, point
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.summary import Json, cells_json, claim_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.study.keys import CROSSED
from robotrial.study.plan import STANDARD


class LevelsPart(ReportPart):
    """Gives each policy's success at each level, and the differences between its levels on trials
    matched by scene and seed: as findings, tables, a figure, a section and a key of summary.json.

    Beside `title`, `anchor` and `rank`, a subclass gives `key`, `meaning` and `levels`, and says
    in `methods` what was done.
    """

    key: ClassVar[str]
    """In summary.json, and the name of the figure."""
    meaning: ClassVar[str]
    """The first paragraph of the section."""
    noun: ClassVar[str] = "level"
    leans_on_seeds = True

    @property
    def levels(self) -> Sequence[str]:
        """Their names, in order. A study without the design has none. A level with no name is
        called `standard`."""
        raise NotImplementedError

    def level_of(self, row: Row) -> str:
        """Its condition may hold other designs' levels too."""
        parts = row.trial.condition.split(CROSSED)
        return next((part for part in parts if part in self._names), STANDARD)

    @cached_property
    def _names(self) -> list[str]:
        return [level or STANDARD for level in self.levels]

    def _partner_key(self, row: Row) -> object:
        own = self.level_of(row), STANDARD
        others = tuple(part for part in row.trial.condition.split(CROSSED) if part not in own)
        return row.task, row.scene, row.trial.seed, others

    def pairs(self, levels: Sequence[str]) -> Iterable[tuple[str, str]]:
        """Which of a policy's levels are compared: by default each with every earlier one."""
        return ((later, earlier) for earlier, later in combinations(levels, 2))

    @property
    def beside(self) -> Sequence[TrialMeasure]:
        """The measures that stand beside success in the table."""
        return ()

    @property
    def caveat(self) -> str:
        """What goes with every table and figure of the levels."""
        return ""

    @property
    def present(self) -> bool:
        return bool(self.levels)

    @cached_property
    def _rows(self) -> dict[str, dict[str, list[Row]]]:
        found = self.pool.split((), self.level_of)
        return {level: found.get(level, {}) for level in self._names}

    @cached_property
    def cells(self) -> dict[str, dict[str, Cell]]:
        """By level, and then by policy."""
        return {
            level: {policy: cell(rows, self.results.trials) for policy, rows in by.items()}
            for level, by in self._rows.items()
        }

    @cached_property
    def claims(self) -> tuple[Claim, ...]:
        """Each within a policy. All of them are one family."""
        inference = self.results.inference
        contrasts: list[Contrast] = []
        for policy in self.pool.policies:
            own = {level: by[policy] for level, by in self._rows.items() if policy in by}
            for a, b in self.pairs(list(own)):
                contrasts += inference.matched(
                    a, own[a], b, own[b], self._partner_key, SUCCESS, policy
                )
        return inference.family(contrasts)

    def described(self, policy: str, usual: Description) -> Description:
        several = f"{len(self.levels)} {self.noun}s"
        return replace(usual, averaged_over=several) if len(self.levels) > 1 else usual

    def findings(self) -> Iterator[str]:
        made = [claim for claim in self.claims if claim.comparison.difference is not None]
        for claim in made:
            if claim.separated:
                yield f"For {claim.within}, {phrases.conclusion(claim, self.alpha)}"
        moved = {claim.within for claim in made if claim.separated}
        if steady := dict.fromkeys(c.within or "" for c in made if c.within not in moved):
            yield f"No two {self.noun}s are separated for {phrases.listed(steady)}."

    def tables(self) -> Iterator[Table]:
        yield self._success()
        if self.claims:
            table = differences(self.results, self.claims, qualifier=f" between {self.noun}s")
            lead = "Matched on scene and seed. A trial whose partner has no score is missing."
            yield replace(table, caption=f"{lead} {table.caption}")

    def _success(self) -> Table:
        results, rows, estimates = self.results, [], []
        for name in results.ranked:
            own = {level: by[name] for level, by in self.cells.items() if name in by}
            for at, (level, each) in enumerate(own.items()):
                others = [each[measure.name] for measure in self.beside]
                estimates += [each.success, *others]
                conditions = list(dict.fromkeys(row.trial.condition for row in each.rows))
                rows.append(
                    [
                        Entry("") if at else model.plain_policy(results, name),
                        Entry(level, trials={"condition": conditions}),
                        replace(model.rate(each.success, each.tally), strong=True),
                        *map(model.rate, others),
                    ]
                )
        caption = f"{phrases.basis(estimates, self.alpha, 'row')} {self.caveat}".strip()
        header = words("Policy", self.noun.capitalize())
        header += model.headings("Success", *(measure.title for measure in self.beside))
        return Table(f"Success by {self.title.lower()}", caption, header, rows, labels=2)

    def figures(self) -> Iterator[Picture]:
        points = {
            level: {policy: point(self.results, policy, by[policy].success) for policy in by}
            for level, by in self.cells.items()
        }
        estimates = (each.success for by in self.cells.values() for each in by.values())
        note = f"{phrases.basis(estimates, self.alpha, 'point')} {self.caveat}"
        sheet = by_level(self.results, list(points.items()), note, averaged=False)
        yield sheet.picture(self.key, f"Success in each {self.noun}, for each policy")

    def blocks(self, page: Page) -> Blocks:
        first, *others = self.tables()
        yield from (self.meaning, self.caveat, first, page.pictures.get(self.key), *others)

    def summary(self) -> Json:
        found = {
            f"{self.noun}s": {level: cells_json(by) for level, by in self.cells.items()},
            "comparisons": [{"policy": claim.within} | claim_json(claim) for claim in self.claims],
        }
        return {self.key: found if self.present else None}
