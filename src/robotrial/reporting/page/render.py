"""The page, from its templates. It needs no network, and reads well without its script."""

from collections.abc import Iterable, Mapping

from robotrial.analysis.cells import measure_named
from robotrial.analysis.results import Results
from robotrial.reporting.answer.scoreboard import scoreboard
from robotrial.reporting.answer.sentences import answer, beside_it
from robotrial.reporting.explorer import section as explorer
from robotrial.reporting.explorer.lines import ANCHOR
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import (
    TEMPLATES,
    Block,
    Blocks,
    Fold,
    Page,
    rendered,
    short,
    template,
)
from robotrial.reporting.page.layout import Layout
from robotrial.reporting.page.links import Links
from robotrial.reporting.part import in_order
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.prose.methods import methods
from robotrial.reporting.tables import conduct, success
from robotrial.reporting.tables.differences import differences, who_beats_whom

Pictures = Mapping[str, Picture]
_Sections = Mapping[tuple[str, str], Iterable[Block | None]]


def page(
    results: Results, pictures: Mapping[str, Picture], links: Links, files: Iterable[str]
) -> str:
    pool = results.pool
    scenes = {(row.stratum, row.unit) for row in pool.rows if row.unit}
    facts = [
        phrases.count(len(pool.policies), "policy", "policies"),
        phrases.count(len(pool.tasks), "task"),
        phrases.count(len(scenes), pool.units.counted_as) if scenes else "scenes unknown",
        f"{results.tally.scored:,} of {phrases.count(results.tally.planned, 'trial')} scored",
        phrases.place(pool),
    ]
    return template("report.html").render(
        title=phrases.listed(dict.fromkeys(run.plan.name for run in pool.runs), 4),
        facts=facts,
        complete=pool.complete,
        findings=findings(results),
        answer=answer(results),
        cautions=beside_it(results),
        board=scoreboard(results),
        layout=Layout(results),
        links=links,
        sections=_sections(results, Page(pictures, links), files),
    )


def _sections(
    results: Results, page: Page, files: Iterable[str]
) -> dict[tuple[str, str], list[Block]]:
    """By anchor and title."""
    pictures = page.pictures
    scores: _Sections = {
        ("success", "Success"): _success(results, pictures),
        ("differences", "Differences"): _differences(results, pictures),
    }
    conducted: _Sections = {
        ("failures", "Failure modes"): [conduct.failure_modes(results) or "No failure is scored."],
        ("latency", "Latency"): [conduct.control(results) or "No query was timed."],
        ("drift", "Drift"): _drift(results, pictures),
        ("flow", "Flow of trials"): _flow(results, pictures),
    }
    core: list[tuple[int, _Sections]] = [
        (100, scores),
        (199, {(ANCHOR, "Trials"): [explorer.section(results)]}),
        (200, conducted),
        (300, {("methods", "Methods"): _methods(results, files)}),
    ]
    return {
        heading: found
        for some in in_order(results, lambda part: part.sections(page), core)
        for heading, blocks in some.items()
        if (found := [block for block in blocks if block])
    }


def _success(results: Results, pictures: Pictures) -> Blocks:
    grid = success.grid(results)
    yield short(grid) if results.pool.has_rivals else grid
    yield pictures.get("success")
    yield success.overall(results)
    if prompts := success.by_prompt(results):
        yield Fold(prompts)
    if lengths := success.lengths(results):
        yield Fold(lengths)


def _differences(results: Results, pictures: Pictures) -> Blocks:
    if not results.pool.pairs:
        alone = len(results.policies) == 1
        yield "With one policy there is nothing to compare." if alone else "None was declared."
        return
    yield who_beats_whom(results)
    yield pictures.get("differences")
    if results.comparisons:
        yield short(differences(results, results.comparisons, results.outcome))
    for name, claims in results.other_comparisons.items():
        measure = measure_named(results.trials, name)
        if not measure.apart and measure is not results.outcome:
            yield Fold(differences(results, claims, measure))
    if results.task_comparisons:
        yield Fold(differences(results, results.task_comparisons, results.outcome, ", by task"))


def _drift(results: Results, pictures: Pictures) -> Blocks:
    drift = results.drift
    if not drift.moments:
        yield "No attempt has a recorded time."
        return
    if lit := [each.brightness for each in drift.moments if each.brightness is not None]:
        drifted = phrases.count(len(drift.light_changes), "attempt")
        yield (
            f"The start images' brightness ranged from {min(lit):.0f} to {max(lit):.0f} of 255. "
            + (
                f"The light had drifted in {drifted}."
                if drift.light_changes
                else "No drift was found."
            )
        )
    yield pictures.get("drift")
    if drift.halves:
        yield conduct.halves(results)


def _flow(results: Results, pictures: Pictures) -> Blocks:
    yield pictures.get("flow")
    yield conduct.flow(results)
    if not results.tally.void:
        yield "No attempt is void, so counting voids as failures changes nothing."
        return
    yield short(conduct.voids(results))
    yield short(explorer.void_list(results))


def _methods(results: Results, files: Iterable[str]) -> Blocks:
    names = sorted(name for name in files if "/" not in name)
    yield rendered(TEMPLATES / "methods.html", methods=methods(results), files=names)
    if results.agreements:
        yield conduct.agreement(results)
    yield conduct.policies(results)
    yield from (conduct.record(results, source) for source in results.pool.sources)
