"""The page, from its templates. It needs no network, and reads well without its script."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from robotrial.analysis.results import Results
from robotrial.programs.report import transcripts
from robotrial.reporting import palette
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page import footage
from robotrial.reporting.page.blocks import Page
from robotrial.reporting.page.sections import sections
from robotrial.reporting.page.templating import template
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.prose.methods import methods

_MOST_TRIALS_OPEN = 600


def page(results: Results, pictures: Mapping[str, Picture], out: Path, files: Iterable[str]) -> str:
    pool, links = results.pool, footage.Links(out)
    deck = transcripts.deck(results, links)
    anchors = {folder: card.anchor for folder, card in deck.cards.items()}
    lines = footage.lines_by_task(results, links, anchors)
    best = max((line for part in lines.values() for line in part), key=_interest, default=None)
    scenes = {(row.stratum, row.unit) for row in pool.rows if row.unit}
    noun = "distinct scene" if pool.has_fixtures else pool.unit
    facts = [
        phrases.count(len(pool.policies), "policy", "policies"),
        phrases.count(len(pool.tasks), "task"),
        phrases.count(len(scenes), noun) if scenes else "scenes unknown",
        f"{results.tally.scored:,} of {phrases.count(results.tally.planned, 'trial')} scored",
        phrases.place(pool),
    ]
    return template("report.html").render(
        title=phrases.listed(dict.fromkeys(run.plan.name for run in pool.runs), 4),
        facts=facts,
        complete=pool.complete,
        findings=findings(results),
        cautions=cautions(results),
        sections=sections(results, Page(pictures, links)),
        colours=palette.colours(pool.policies),
        lines=lines,
        deck=deck,
        libraries=pool.teaching,
        featured=best if best and best.interest[0] else None,
        unfolded=len(pool.rows) <= _MOST_TRIALS_OPEN,
        methods=methods(results),
        files=sorted(name for name in files if "/" not in name),
    )


def _interest(line: footage.Line) -> tuple[int, int]:
    return line.interest
