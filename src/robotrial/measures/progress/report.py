"""The section on partial credit. Its means also stand beside success, in the first table."""

from collections.abc import Iterator

from robotrial.analysis.cells import PRIMARY
from robotrial.reporting.figures.intervals import by_policy
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Fold, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.tables.success import grid


class Progression(ReportPart):
    title, anchor, rank = "Progression", "progression", 105
    figure_names = ("progression",)

    def figures(self) -> Iterator[Picture]:
        results = self.results
        if results.graded:
            shown = {
                measure.title: {
                    n: each.overall[measure.name] for n, each in results.policies.items()
                }
                for measure in (PRIMARY, *results.graded)
            }
            axis = f"Mean over {self.pool.unit}s (%)"
            yield by_policy(results, "progression", shown, axis, whole=True)

    def blocks(self, page: Page) -> Blocks:
        if not self.results.graded:
            yield "No trial has a score for goal recall or progression."
            return
        yield (
            "Goal recall is the share of a task's goal conditions that were met. Progression is "
            "the share of its rubric that was completed in order. Both give credit for a partial "
            "attempt."
        )
        yield page.pictures.get("progression")
        yield from (Fold(grid(self.results, measure)) for measure in self.results.graded)
