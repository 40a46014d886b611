"""Speed in the report. It answers another question than success, so the findings and the tables
for a paper have it only where it decides."""

from collections.abc import Iterator
from itertools import islice

from robotrial.measures.speed.columns import SPEED
from robotrial.measures.speed.figure import success_over_time
from robotrial.reporting import measured
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import listed


class Speed(ReportPart):
    title, anchor, rank = "Speed", "speed", 107

    @property
    def present(self) -> bool:
        return SPEED.applies(self.results.trials)

    def _meaning(self) -> Iterator[str]:
        yield "Speed is the share of its time limit that a success had left, and 0 for a failure."
        if self.pool.host.physical:
            yield (
                "Time is by the clock, with any wait for inference, and the limit is the task's "
                "steps at the control rate."
            )
        else:
            yield "Time is in steps."
        verdicts = (row.counted.verdict for row in self.pool.rows if row.counted and row.success)
        if any(verdict and verdict.by == "operator" for verdict in verdicts):
            yield "A success that only an operator saw is timed to the end of its rollout."

    def _left_out(self) -> Iterator[str]:
        speed = self.results.trials.variable(SPEED.name)
        scored = (row for row in self.pool.rows if row.success is not None)
        if tasks := dict.fromkeys(row.task for row in scored if speed and speed.of(row) is None):
            yield f"Speed leaves out trials of {listed(tasks)}, where a success has no known time."

    def cautions(self) -> Iterator[str]:
        if self.results.outcome is SPEED:
            yield from self._left_out()

    def methods(self) -> Iterator[str]:
        if self.results.outcome is SPEED:
            means = islice(measured.measured(self.results, SPEED.name).methods("Speeds"), 1)
            yield from (*self._meaning(), *means, *self._left_out())

    def figures(self) -> Iterator[Picture]:
        speed = self.results.trials.variable(SPEED.name)
        if speed and any(map(speed.of, self.pool.rows)):
            yield success_over_time(self.results, speed)

    def blocks(self, page: Page) -> Blocks:
        shown = measured.measured(self.results, SPEED.name)
        yield " ".join([*self._meaning(), *self._left_out()])
        caption = measured.basis(self.results, list(shown.overall.values()))
        overall = measured.overall(self.results, {self.title: shown}, self.title, caption)
        yield from shown.blocks(overall, page.pictures.get("speed"))
