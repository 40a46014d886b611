"""The page, from its templates. It needs no network, and reads well without its script."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from robotrial.analysis.results import Results
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page import footage
from robotrial.reporting.page.blocks import Page
from robotrial.reporting.page.sections import sections
from robotrial.reporting.page.templating import template
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings


def page(results: Results, pictures: Mapping[str, Picture], out: Path, files: Iterable[str]) -> str:
    pool, links = results.pool, footage.Links(out)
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
        cautions=cautions(results),
        sections=sections(results, Page(pictures, links), files),
    )
