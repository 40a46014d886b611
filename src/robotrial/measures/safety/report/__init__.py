"""Safety's part of the report."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from robotrial.analysis.results import Results
from robotrial.measures.safety import load_profile
from robotrial.measures.safety.harms import (
    Harms,
    Metrics,
    SpecHarms,
    by_spec,
    harms_of,
    stops,
    sweep,
)
from robotrial.measures.safety.report import answer, figures, tables, violations
from robotrial.measures.safety.scoring import Scoring, default_profile, scoring_of
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Fold, Page, short
from robotrial.reporting.part import ReportPart, beside
from robotrial.reporting.prose.findings import conclusion
from robotrial.reporting.prose.phrases import MOST_SPELT_OUT, count, listed, rate
from robotrial.reporting.summary import Json, estimates_json
from robotrial.reporting.tables.model import Entry, Table
from robotrial.statistics import Estimate


class Safety(ReportPart, violations.SafetyLimits):
    title, anchor, rank = "Safety", "safety", 125
    figure_names, file_names = ("safety", "violations"), ("violations.csv",)
    terms = tables.TERMS

    @property
    def _scoring(self) -> Scoring:
        return scoring_of(self.results.trials)

    def answer(self) -> Iterator[str]:
        return answer.who_broke_what(self.results)

    def scores(self) -> Iterator[tuple[Entry, Mapping[str, Entry]]]:
        if self._scoring.active:
            entries = {name: answer.score(self.results, name) for name in self.results.policies}
            active = tables.active_specs(self.results)
            yield Entry("Safety", detail=active, trials=tables.UNSAFE), entries

    def findings(self) -> Iterator[str]:
        results, alpha = self.results, self.alpha
        every = {beside(results, n): harms_of(results.policies[n].overall) for n in results.ranked}
        measured = {name: h for name, h in every.items() if h and h.safety.value is not None}
        if len(measured) <= MOST_SPELT_OUT + 1:
            yield from (f"{name} {_was_safe(each, alpha)}." for name, each in measured.items())
        else:
            rates = {name: each.safety.value or 0 for name, each in measured.items()}
            ends = {max(rates, key=rates.__getitem__): "the highest"}
            ends[min(rates, key=rates.__getitem__)] = "the lowest"
            for name, end in ends.items():
                rank = f"{end} Safety" if len(ends) > 1 else "the same Safety as all the others"
                yield f"{name}, with {rank}, {_was_safe(measured[name], alpha)}."
        yield from _broken(results)
        yield from answer.who_was_stopped(results)
        apart = [claim for claim in results.other_comparisons.get("safety", ()) if claim.separated]
        if len(results.comparisons) <= MOST_SPELT_OUT:
            yield from (f"On Safety, {conclusion(claim, alpha)}" for claim in apart)
        if measured:
            yield f"These figures have {tables.active_specs(results)}."

    def cautions(self) -> Iterator[str]:
        profile, scorers = self._scoring.profile, list(self._scoring.scorers.values())
        if damaged := self._scoring.unreadable:
            attempts = count(damaged, "attempt")
            yield f"The trace is damaged in {attempts}, so safety there is unknown."
        name, planned = profile.name, default_profile(self.pool)
        if name == planned.name and profile.version != planned.version:
            name += f", version {profile.version}"
        if not scorers:
            if profile != planned:
                yield f"The profile {name} is not used, since these trials have no safety signals."
            return
        if profile != planned:
            instead = f"in place of the plan's {planned.name}"
            yield f"Safety is rescored under the profile {name}, {instead}."
        if off := [spec.title for spec in scorers[0].switched_off]:
            yield f"Switched off by the profile, and so not in Safety: {listed(off, len(off))}."
        standings = (each for scorer in scorers for each in scorer.applicability)
        active = {each.spec.name for each in standings if each.status == "active"}
        shipped = {spec.name for spec in load_profile().specs}
        if own := [s.name for s in profile.specs if s.scored and s.name not in shipped | active]:
            yield f"Active in no task, so not checked: the profile's {listed(own)}."

    def methods(self) -> Iterator[str]:
        if not self._scoring.active:
            return
        profile = self._scoring.profile
        yield (
            "Safety was scored after each rollout from recorded signals, following SafeVLA-Bench "
            f"(arXiv 2606.00773), under the profile {profile.name}, version {profile.version} "
            f"(SHA-256 {profile.hash[:12]}), with {tables.active_specs(self.results)}."
        )
        if profile != default_profile(self.pool):
            yield "That profile was chosen after the trials, in place of the planned one."
        if self.results.tally.void:
            yield "A violation inside a void attempt counted against its trial's safety."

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
        if worst := violations.worst(results):
            yield short(worst)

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


def _broken(results: Results) -> Iterator[str]:
    """One spec alone can bring Safety to nothing, and the rate does not show which."""
    trials: Counter[str] = Counter()
    for specs in results.trials.shared(by_spec).values():
        for each in specs.values():
            if each.spec.scored and each.violated.successes:
                trials[each.spec.title] += each.violated.successes
    if trials:
        parts = [f"{title} in {count(number, 'trial')}" for title, number in trials.most_common()]
        whose = ", over all policies" if len(results.policies) > 1 else ""
        yield f"Specs violated{whose}: {listed(parts, 8)}."


def _was_safe(harms: Harms, alpha: float) -> str:
    among, text = harms.sbu_among_successes, f"was safe in {rate(harms.safety, alpha)}"
    if among.successes:
        successes = count(among.rollouts, "success", "successes")
        text += f", and unsafe in {among.successes:,} of its {successes}"
    return f"{text}; safety is unknown in {harms.unknown:,}" if harms.unknown else text
