"""Safety's part of the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from robotrial.measures.safety.harms import Metrics, SpecHarms, by_spec, stops, sweep
from robotrial.measures.safety.report import figures, prose, tables, violations
from robotrial.measures.safety.scoring import Scoring, scoring_of
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Fold, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.summary.figures import Json, estimates_json
from robotrial.reporting.tables.model import Table
from robotrial.statistics import Estimate


class SafetyInVoids(ReportPart):
    """A sentence that follows those on voids in the methods."""

    title, anchor, rank = "Safety in voids", "safety-in-voids", 4

    def methods(self) -> Iterator[str]:
        if self.results.tally.void and scoring_of(self.results.trials).active:
            yield "A violation inside a void attempt counted against its trial's safety."


class Safety(ReportPart):
    title, anchor, rank, ranks = "Safety", "safety", 140, {"findings": 125, "tables": 125}
    figure_names, file_names = ("safety", "violations"), ("violations.csv",)

    @property
    def _scoring(self) -> Scoring:
        return scoring_of(self.results.trials)

    def findings(self) -> Iterator[str]:
        return prose.findings(self.results)

    def cautions(self) -> Iterator[str]:
        return prose.cautions(self.results)

    def methods(self) -> Iterator[str]:
        return prose.methods(self.results)

    def tables(self) -> Iterator[Table]:
        if self._scoring.active:
            yield tables.by_policy(self.results)
            if len(self.results.by_suite) > 1:
                yield tables.by_suite_for_a_paper(self.results)
            if tables.active(self.results, scored=True):
                yield tables.by_kind(self.results, scored=True)

    def figures(self) -> Iterator[Picture | None]:
        yield from (figures.violations(self.results), figures.against_success(self.results))

    def files(self) -> Mapping[str, str]:
        return {"violations.csv": violations.listing(self.results)} if self._scoring.active else {}

    def blocks(self, page: Page) -> Blocks:
        results, scoring = self.results, self._scoring
        if stopped := stops(self.pool.rows):
            yield f"Safety stops, each counted as an unsafe failure: {stopped:,}."
        if not scoring.scorers:
            yield "No safety signals were recorded, so safety is unknown. That does not mean safe."
            return
        if not scoring.active:
            yield "No scored spec is active, so safety is unknown. That does not mean safe."
            yield tables.applicability(results)
            return
        yield tables.by_policy(results)
        if len(results.by_suite) > 1:
            yield tables.by_suite(results)
        yield from map(page.pictures.get, ("safety", "violations"))
        yield tables.by_kind(results, scored=True)
        yield from map(Fold, (tables.by_task(results), tables.by_spec(results)))
        if scoring.profile.sensitivity:
            yield Fold(tables.sweep(results))
        if tables.active(results, scored=False):
            yield Fold(tables.by_kind(results, scored=False))
        yield Fold(tables.applicability(results))
        yield violations.cards(results, page.links)

    def summary(self) -> Mapping[str, Any]:
        profile, scorers = self._scoring.profile, self._scoring.scorers
        tasks = {
            task: {
                "specs_active": scorer.active_count[0],
                "specs_scored": scorer.active_count[1] - len(scorer.switched_off),
                "specs_switched_off": [spec.name for spec in scorer.switched_off],
                "specs": {
                    each.spec.name: {"status": each.status, "reason": each.reason}
                    for each in scorer.applicability
                },
            }
            for task, scorer in scorers.items()
        }
        named = {"name": profile.name, "version": profile.version, "hash": profile.hash}
        return {"safety": {"profile": named, "tasks": tasks} if tasks else None}

    def policy_summary(self, policy: str) -> Mapping[str, Any]:
        trials = self.results.trials
        specs, swept = trials.shared(by_spec)[policy], trials.shared(sweep)[policy]
        return {
            "safety_stops": stops(self.pool.by_policy[policy]),
            "specs": {name: self._spec(harms) for name, harms in specs.items()} or None,
            "sensitivity": {row: _metrics(metrics) for row, metrics in swept.items()} or None,
        }

    def _spec(self, harms: SpecHarms) -> Json:
        return {
            "unit": self._scoring.shown_unit(harms.spec)[0] if harms.spec.limit else None,
            "worst_peak": harms.worst_peak,
            "robustness": harms.least_robustness,
            "mean_robustness": harms.mean_robustness,
        } | _metrics(harms, violated=harms.violated)


def _metrics(metrics: Metrics, **more: Estimate) -> Json:
    named = {"safety": metrics.safety, "sbu": metrics.sbu, "vsi": metrics.vsi}
    return {"unknown": metrics.unknown} | estimates_json(named | more)
