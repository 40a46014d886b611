"""The explorer's section of the page, and the files that go with it."""

from pathlib import Path

from markupsafe import Markup

from robotrial.analysis import listings
from robotrial.analysis.results import Results
from robotrial.reporting.explorer.index import index
from robotrial.reporting.explorer.limits import DEPTH
from robotrial.reporting.explorer.lines import lines
from robotrial.reporting.explorer.timelines import Timelines, as_script_data
from robotrial.reporting.page.blocks import Html, rendered
from robotrial.reporting.page.links import Links
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.conduct import CAUSES
from robotrial.reporting.tables.model import Entry, Table, words

VIDEOS = "videos.html"
_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("data.js", "timeline.js", "player.js", "list.js")
"""They make up one module, in this order."""
_MOST_VOIDS = 300


def section(results: Results) -> Html:
    found = results.of(lines)
    return rendered(
        _TEMPLATES / "section.html",
        index=Markup(as_script_data(index(results))),
        style=_verbatim("explorer.css"),
        script=_verbatim(*_SCRIPTS),
        videos=VIDEOS if any(line.has_video for line in found) else "",
        depth=DEPTH if any(line.breaches for line in found) else "",
    )


def _verbatim(*names: str) -> Markup:
    return Markup("\n".join((_TEMPLATES / name).read_text("utf-8") for name in names))


def files(results: Results, links: Links) -> dict[str, str]:
    """The player's data, and a plain list of the videos for a browser without scripts."""
    texts = dict(Timelines(results, links).files())
    tasks: dict[str, list[tuple[str, str, str, str]]] = {}
    for line in results.of(lines):
        if line.has_video:
            cells = line.scene, line.row.policy, line.outcome, links.video(line.attempt)
            tasks.setdefault(line.row.task, []).append(cells)
    if tasks:
        texts[VIDEOS] = str(rendered(_TEMPLATES / VIDEOS, tasks=tasks, title="Videos").markup)
    return texts


def void_list(results: Results) -> Table:
    found = [(line, line.attempt) for line in results.of(lines) if line.kind == "void"]
    rows = [
        [
            Entry(attempt.folder.name, link=line.address(outcome="void")),
            Entry(line.row.policy),
            Entry(line.row.task, detail=f"scene {line.row.scene_label}" if line.row.scene else ""),
            Entry(
                CAUSES[attempt.end],
                detail=listings.detail(attempt)[:300],
                caveat="unsafe" if listings.unsafe(results.trials, line.row, attempt) else "",
            ),
            model.number(steps) if steps is not None else Entry(phrases.NOTHING),
        ]
        for line, attempt in found[:_MOST_VOIDS]
        if attempt
        for steps in [attempt.result.steps if attempt.result else None]
    ]
    caption = f"{len(rows):,} of {len(found):,}. attempts.csv lists every attempt."
    return Table(
        "Void attempts", caption, words("Attempt", "Policy", "Task", "Cause", "Steps"), rows, 4
    )
