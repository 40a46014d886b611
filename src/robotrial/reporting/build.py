"""From stored runs to a report folder."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from robotrial.analysis.results import Results, analyse
from robotrial.core.errors import InputError
from robotrial.reporting import blinded
from robotrial.reporting.figures.gallery import pictures
from robotrial.reporting.folder import publish
from robotrial.reporting.page.render import page
from robotrial.reporting.part import in_order, present_parts
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.prose.methods import methods
from robotrial.reporting.spreadsheets import spreadsheets
from robotrial.reporting.summary.whole import as_json, summary
from robotrial.reporting.tables import conduct, markdown, success, tex_text
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.latex import as_latex
from robotrial.reporting.tables.model import Table
from robotrial.store.publishing import published
from robotrial.store.run import REPORT, Run

if TYPE_CHECKING:
    from robotrial.measures.safety import Profile

PAGE = "report.html"


@dataclass(frozen=True)
class Report:
    path: Path
    """Of report.html."""
    findings: str
    """Plain text for a terminal, a sentence a line. While blinded, only the progress."""
    complete: bool
    """False if a trial is unscored, or pending for any reason but an early stop, or awaits
    what its design runs after it."""


def write_report(
    runs: Sequence[Run],
    out: Path | None = None,
    profile: "Profile | None" = None,
    replace: bool = False,
) -> Report:
    """Writes the report into `out`, by default the first run's own report folder.

    Safety is scored under `profile`, or else the plan's own, or else the host's default.
    """
    if not runs:
        raise InputError("give at least one run to report on")
    out = out or runs[0].folder / REPORT
    # One blinded run hides all: the others would give its policies' names and records away.
    if any(run.blinded for run in runs):
        counts, complete = blinded.progress(runs), all(run.complete for run in runs)
        said = blinded.notice(counts)
        contents = {
            name: t.encode() for name, t in blinded.contents(runs, counts, complete).items()
        }
    else:
        with _records_set_aside():
            results = analyse(list(map(published, runs)), profile)
            contents = _contents(results, out)
        complete, said = results.pool.complete, _said(results)
    publish(contents, out, runs, replace)
    return Report(out / PAGE, said, complete)


@contextmanager
def _records_set_aside() -> Iterator[None]:
    """The collector would otherwise search a large run's records for cycles, over and over."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _said(results: Results) -> str:
    lines = [sentence for sentences in findings(results).values() for sentence in sentences]
    lines += [f"Note: {sentence}" for sentence in cautions(results)]
    # A name from an imported table must not be able to steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _contents(results: Results, out: Path) -> dict[str, bytes]:
    tables, paragraph, drawn = _for_a_paper(results), methods(results), pictures(results)
    texts = spreadsheets(results) | {
        "summary.json": as_json(summary(results)),
        "table.md": markdown.as_markdown(tables),
        "table.tex": as_latex(tables),
        "methods.md": markdown.escape(paragraph) + "\n",
        # A checkpoint's URL is one long word, unless it may break at its slashes.
        "methods.tex": tex_text.escape(paragraph).replace("/", r"/\allowbreak{}") + "\n",
    }
    for part in present_parts(results):
        texts |= part.files()
    texts[PAGE] = page(results, drawn, out, texts)
    figures = {f"figures/{name}.png": picture.png for name, picture in drawn.items()}
    figures |= {f"figures/{name}.pdf": picture.pdf for name, picture in drawn.items()}
    return figures | {name: text.encode() for name, text in texts.items()}


def _for_a_paper(results: Results) -> list[Table]:
    compared = differences(results, results.comparisons) if results.comparisons else None
    core: list[tuple[int, Iterable[Table | None]]] = [
        (100, [success.overall(results), success.grid(results), compared]),
        (200, [conduct.flow(results)]),
    ]
    found = in_order(results, "tables", lambda part: part.tables(), core)
    return [table for tables in found for table in tables if table]
