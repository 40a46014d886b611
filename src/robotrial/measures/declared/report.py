"""A section of the report for each declared measure."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from robotrial.analysis.measures import Number, bounded
from robotrial.core.registry import MEASURES
from robotrial.measures.declared.columns import Declared
from robotrial.measures.declared.loading import declared
from robotrial.measures.declared.values import failed_early
from robotrial.reporting import measured
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.tables.model import Table

_CHARGE = "A trial that ended in a fault or a safety stop counts as the worst value"
_EARLY = (
    "A failure that ended before its step limit is charged the most by which the rest of any "
    "longer rollout of its task worsened the value, up to the worst value on that task. Each p and "
    "interval of a difference also covers the case in which only one side is charged."
)


class DeclaredMeasures(ReportPart):
    title, anchor, rank = "Other measures", "measure", 115

    @property
    def present(self) -> bool:
        return any(declared(run.plan) for run in self.pool.runs)

    @cached_property
    def _declared(self) -> Declared:
        return next(each for each in self.results.trials.features if isinstance(each, Declared))

    @cached_property
    def _shown(self) -> dict[str, measured.Measured]:
        """By the plan's word for each."""
        found = self._declared.found.items()
        return {word: measured.measured(self.results, each.name) for word, each in found}

    def findings(self) -> Iterator[str]:
        for each in self._shown.values():
            measure, units = each.measure, _units(each)
            lead = f"{measure.title}: {_better(each)} is better{units and f', {units}'}."
            said = list(each.findings((lead,)))
            yield from said or [f"No trial has a value of {measure.noun}."]

    def cautions(self) -> Iterator[str]:
        for word, reason in self._declared.missing.items():
            yield f"The declared measure {word} is left out: {reason}."
        later = {word for run in self.pool.runs for word in declared(run.plan)}
        if others := sorted(later - set(declared(self.results.trials.plan))):
            yield f"Left out, since the first run does not declare them: {listed(others)}."
        for each in self._shown.values():
            cells = ((name, p.overall.tally) for name, p in self.results.policies.items())
            unknown = {n: t.scored - t.controls - each.overall[n].rollouts for n, t in cells}
            if names := [f"{n} ({count(k, 'trial')})" for n, k in unknown.items() if k]:
                yield f"{each.measure.title} is unknown, and so left out, for {listed(names)}."

    def methods(self) -> Iterator[str]:
        for word, each in self._shown.items():
            source = _source(word) or word
            yield f"The declared measure {each.measure.noun} was computed by {source}."
            how = ", on a range taken from the observed values" * _unbounded(each)
            yield from each.methods("Policies", how)
        if self._shown and any(row.faulted for row in self.pool.rows):
            yield f"{_CHARGE} of such a measure."
        if self._shown and any(map(failed_early, self.pool.rows)):
            yield _EARLY

    def tables(self) -> Iterator[Table | None]:
        for each in self._shown.values():
            yield from (self._overall(each), each.differences())

    def figures(self) -> Iterator[Picture | None]:
        for each in self._shown.values():
            title, name = each.measure.title, f"measure_{each.measure.name}"
            units = _units(each) if isinstance(each.measure, Number) else "in percent"
            axis = f"Mean over {self.pool.unit}s{units and f', {units}'}; {_better(each)} is better"
            yield measured.figure(self.results, {title: each}, name, axis, f"{title} by policy")

    def sections(self, page: Page) -> dict[tuple[str, str], Blocks]:
        sections = {}
        for each in self._shown.values():
            name, title = each.measure.name, each.measure.title
            blocks = each.blocks(self._overall(each), page.pictures.get(f"measure_{name}"))
            sections[f"{self.anchor}-{name}", title] = blocks
        return sections

    def summary(self) -> Mapping[str, Any]:
        if not self.present:
            return {}
        described: dict[str, Any] = {
            each.name: {
                "declared_as": word,
                "package": _source(word),
                "title": self._shown[word].measure.title,
                "scale": each.scale,
                "unit": each.unit or None,
                "higher_is_better": each.higher_is_better,
            }
            for word, each in self._declared.found.items()
        }
        return {"measures": described, "measures_left_out": self._declared.missing}

    def _overall(self, each: measured.Measured) -> Table:
        title, units = each.measure.title, _units(each)
        caption = (
            f"Means over {self.pool.unit}s{units and f', {units}'}; {_better(each)} is better. "
            f"{measured.basis(self.results, list(each.overall.values()))}"
        )
        if any(row.faulted for row in self.pool.rows):
            caption += f" {_CHARGE}{' seen on its task' * _unbounded(each, worst=True)}."
        caption += f" {_EARLY}" * any(map(failed_early, self.pool.rows))
        return measured.overall(self.results, {title: each}, title, caption)


def _better(each: measured.Measured) -> str:
    return "lower" if each.measure.harm else "higher"


def _units(each: measured.Measured) -> str:
    unit = each.measure.unit if isinstance(each.measure, Number) else ""
    return unit and f"in {unit}"


def _unbounded(each: measured.Measured, worst: bool = False) -> bool:
    """At either end, or at the `worst`."""
    if not isinstance(measure := each.measure, Number):
        return False
    return not bounded((0, measure.bounds[measure.harm]) if worst else measure.bounds)


def _source(word: str) -> str | None:
    plugin = MEASURES.plugin(word)
    return str(plugin) if plugin else None
