"""The wording ablation in the report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from robotrial.analysis.results import Results
from robotrial.designs.wordings.analysis import Ablation, Effect, Effects, ablations
from robotrial.designs.wordings.plan import unplanned_wordings
from robotrial.reporting.figures.intervals import by_level, point
from robotrial.reporting.figures.panels import Point
from robotrial.reporting.figures.sheet import MOST_ROWS, Picture
from robotrial.reporting.page.blocks import Blocks, Page, short
from robotrial.reporting.part import ReportPart, few
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement
from robotrial.reporting.prose.phrases import listed
from robotrial.reporting.summary import Json, cell_json, claim_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table
from robotrial.reporting.tables.success import reworded

_FIGURES = ("wordings", *(f"wordings_{number}" for number in range(2, 21)))
_ONE_SCENE = "With one scene, each repeat stands for a scene, and this holds for that scene only."


class WordingReport(ReportPart):
    title, anchor, rank = "Wording", "wording", 130
    figure_names = _FIGURES

    @cached_property
    def found(self) -> tuple[Ablation, ...]:
        return ablations(self.results.trials)

    def answer(self) -> list[str]:
        return few(self.findings())

    def findings(self) -> Iterator[str]:
        return (sentence for ablation in self.found for sentence in _findings(ablation))

    def cautions(self) -> Iterator[str]:
        if not self.pool.imported:
            told = {(task, text) for task, _, text in self.results.by_prompt}
            yield from unplanned_wordings(self.pool.tasks, told)

    def methods(self) -> Iterator[str]:
        if self.found:
            yield (
                "Labelled wordings were crossed with scenes and paired with the plain wording, "
                "with Holm's correction over each policy's wordings, and again over its categories."
            )

    def tables(self) -> Iterator[Table]:
        return (table for ablation in self.found for table in _tables(self.results, ablation))

    def figures(self) -> Iterator[Picture]:
        for name, ablation in zip(_FIGURES, self.found, strict=False):
            yield _figure(self.results, ablation, name)

    def blocks(self, page: Page) -> Blocks:
        names = iter(_FIGURES)
        for ablation in self.found:
            yield page.pictures.get(next(names, ""))
            yield from map(short, reversed(_tables(self.results, ablation)))

    def summary(self) -> Json:
        return {
            "wordings": {
                each.task.name: {
                    "plain": each.plain.label,
                    "unit": "repeat" if each.one_scene else self.pool.unit,
                    "by_wording": _json(each.by_wording),
                    "by_category": _json(each.by_category),
                }
                for each in self.found
            }
        }


def _findings(ablation: Ablation) -> Iterator[str]:
    lead = f"On {ablation.task.name}{', in its one scene' if ablation.one_scene else ''},"
    effects = [*ablation.by_wording.values(), *ablation.by_category.values()]
    claims = [effect.claim for by in effects for effect in by.values() if effect.claim]
    tested = dict.fromkeys(c.within or "" for c in claims if c.comparison.difference is not None)
    moved = {claim.within for claim in claims if claim.separated}
    for policy in filter(moved.__contains__, tested):
        parts = []
        for noun, table in (("wording", ablation.by_wording), ("category", ablation.by_category)):
            own = [by[policy].claim for by in table.values() if policy in by]
            for word, worse in (("worse", True), ("better", False)):
                if names := [c.a for c in own if c and c.separated and (c.lower == c.a) == worse]:
                    parts.append(f"{word} by {noun} ({listed(names, 6)})")
        yield f"{lead} against the plain wording, {policy} does {listed(parts)}."
    if steady := [policy for policy in tested if policy not in moved]:
        yield f"{lead} no wording is separated from the plain one for {listed(steady)}."


def _tables(results: Results, ablation: Ablation) -> list[Table]:
    texts = {wording.label: wording.text for wording in ablation.task.wordings}
    for (task, label, _), sent in results.host_wordings.items():
        if task == ablation.task.name:
            texts[label] = reworded(sent)
    tables = [_table(results, ablation, ablation.by_wording, "wording", texts)]
    if ablation.by_category:
        tables.append(_table(results, ablation, ablation.by_category, "category", {}))
    return tables


def _table(
    results: Results,
    ablation: Ablation,
    effects: Effects,
    noun: str,
    texts: Mapping[str | None, str],
) -> Table:
    rows = [
        (Entry(name, detail=texts.get(name, "")), {p: _entry(by[p], results.alpha) for p in by})
        for name, by in effects.items()
    ]
    every = [effect for by_policy in effects.values() for effect in by_policy.values()]
    claims = [effect.claim for effect in every if effect.claim]
    caption = [
        phrases.basis((effect.cell.success for effect in every), results.alpha, "cell"),
        "Δ is the difference from the plain wording in points, and p is adjusted. Those that "
        "the test separates say worse or better.",
        phrases.tests(claims, results.alpha),
        disagreement(claims),
        _ONE_SCENE if ablation.one_scene else "",
    ]
    title = f"Success by {noun} on {ablation.task.name}"
    return model.by_policy(results, title, " ".join(filter(None, caption)), noun.capitalize(), rows)


def _entry(effect: Effect, alpha: float) -> Entry:
    success, claim = effect.cell.success, effect.claim
    entry = replace(model.rate(success, effect.cell.tally), shade=success.value)
    if claim is None or claim.comparison.difference is None:
        return entry
    change = model.difference(claim.comparison)
    lines = [entry.detail, f"Δ {change.text}", change.detail]
    lines.append(phrases.adjusted_p(claim, alpha).removeprefix("adjusted "))
    if claim.separated:
        lines.append("worse" if claim.lower == claim.a else "better")
    return replace(entry, detail=phrases.lines(*lines), strong=claim.separated)


def _figure(results: Results, ablation: Ablation, name: str) -> Picture:
    effects = dict(list(ablation.by_wording.items())[:MOST_ROWS])
    every = [effect for by_policy in effects.values() for effect in by_policy.values()]
    tests = [phrases.test_name(effect.claim.comparison) for effect in every if effect.claim]
    note = [
        f"Task {ablation.task.name}. Open: not separated from the plain wording, which is first.",
        phrases.basis((effect.cell.success for effect in every), results.alpha, "point"),
        f"Test: {phrases.listed(dict.fromkeys(tests))}, with Holm's correction.",
        _ONE_SCENE if ablation.one_scene else "",
    ]
    points = [
        (label, {policy: _point(results, policy, by[policy]) for policy in by})
        for label, by in effects.items()
    ]
    sheet = by_level(results, points, " ".join(note))
    return sheet.picture(name, f"Success by wording on {ablation.task.name}, for each policy")


def _point(results: Results, policy: str, effect: Effect) -> Point:
    drawn = point(results, policy, effect.cell.success)
    return replace(drawn, filled=effect.claim is None or effect.claim.separated)


def _json(effects: Effects) -> Json:
    return {
        name: {
            policy: cell_json(each.cell) | {"against_plain": each.claim and claim_json(each.claim)}
            for policy, each in by_policy.items()
        }
        for name, by_policy in effects.items()
    }
