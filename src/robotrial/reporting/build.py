"""From stored runs to a report folder."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from robotrial.analysis.results import Results, analyse
from robotrial.core.errors import InputError, StoreError
from robotrial.reporting import blinded
from robotrial.reporting.answer import terminal
from robotrial.reporting.explorer import section as explorer
from robotrial.reporting.figures import charts, intervals
from robotrial.reporting.figures.sheet import Picture, house_style
from robotrial.reporting.page.links import Links
from robotrial.reporting.page.render import page
from robotrial.reporting.part import in_order, kinds, present_parts
from robotrial.reporting.prose.methods import methods
from robotrial.reporting.spreadsheets import spreadsheets
from robotrial.reporting.summary import as_json, summary
from robotrial.reporting.tables import conduct, latex, markdown, success
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Table
from robotrial.store import outputs
from robotrial.store.publishing import published
from robotrial.store.run import MANIFEST, REPORT, SUMS, Run, read_manifest
from robotrial.study.plan import digest

if TYPE_CHECKING:
    from robotrial.measures.safety import Profile

PAGE = "report.html"
_FIGURES = ("success", "differences", "drift", "flow")
_NAMES = frozenset(
    {"report.html", "summary.json", "table.md", "table.tex", "methods.md", "methods.tex"}
    | {f"{name}.csv" for name in ("trials", "attempts", "by_task", "by_prompt")}
)


@dataclass(frozen=True)
class Report:
    path: Path
    """Of report.html."""
    findings: str
    """Plain text for a terminal: the answer first. While blinded, only the progress."""
    complete: bool
    """False if a trial is unscored, or pending for any reason but an early stop, or awaits
    what its design runs after it."""


def write_report(
    runs: Sequence[Run],
    out: Path | None = None,
    profile: "Profile | None" = None,
    replace: bool = False,
    with_videos: bool = False,
) -> Report:
    """Writes the report into `out`, by default the first run's own report folder.

    Safety is scored under `profile`, or else the plan's own, or else the host's default.
    `with_videos` copies into the report every file of the runs that its page leads to.
    """
    if not runs:
        raise InputError("give at least one run to report on")
    out = out or runs[0].folder / REPORT
    links = Links(out, with_videos)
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
            contents = _contents(results, links)
        complete, said = results.pool.complete, terminal.said(results)
    _publish(contents, links.carried, out, runs, replace)
    return Report(out / PAGE, said, complete)


@contextmanager
def _records_set_aside() -> Iterator[None]:
    """The collector would otherwise search a large run's records for cycles, over and over."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _contents(results: Results, links: Links) -> dict[str, bytes]:
    tables, paragraph, drawn = _for_a_paper(results), methods(results), pictures(results)
    texts = spreadsheets(results) | {
        "summary.json": as_json(summary(results)),
        "table.md": markdown.as_markdown(tables),
        "table.tex": latex.as_latex(tables),
        "methods.md": markdown.escape(paragraph) + "\n",
        # A checkpoint's URL is one long word, unless it may break at its slashes.
        "methods.tex": latex.escape(paragraph).replace("/", r"/\allowbreak{}") + "\n",
    }
    for part in present_parts(results):
        texts |= part.files()
    # The page must know which files of the runs the explorer leads to.
    explored = explorer.files(results, links)
    texts |= {PAGE: page(results, drawn, links, texts)} | explored
    figures = {f"figures/{name}.png": picture.png for name, picture in drawn.items()}
    figures |= {f"figures/{name}.pdf": picture.pdf for name, picture in drawn.items()}
    return figures | {name: text.encode() for name, text in texts.items()}


def _for_a_paper(results: Results) -> list[Table]:
    claims = results.comparisons
    compared = differences(results, claims, results.outcome) if claims else None
    core: list[tuple[int, Iterable[Table | None]]] = [
        (100, [success.overall(results), success.grid(results), compared]),
        (200, [conduct.flow(results)]),
    ]
    found = in_order(results, lambda part: part.tables(), core)
    return [table for tables in found for table in tables if table]


def pictures(results: Results) -> dict[str, Picture]:
    """By name. A figure that would have nothing to show is left out."""
    with house_style():
        drawn: list[Picture | None] = [charts.flow(results)]
        if results.tally.scored:
            drawn += (
                make(results) for make in (intervals.success, intervals.differences, charts.drift)
            )
            drawn += (picture for part in present_parts(results) for picture in part.figures())
    return {picture.name: picture for picture in drawn if picture}


def _names() -> set[str]:
    """Of every file that a report of format 1 could have."""
    figures = (*_FIGURES, *(name for part in kinds() for name in part.figure_names))
    drawn = {f"figures/{name}.{kind}" for name in figures for kind in ("pdf", "png")}
    return drawn.union(_NAMES, *(part.file_names for part in kinds()))


def _publish(
    contents: Mapping[str, bytes],
    carried: Mapping[str, Path],
    out: Path,
    runs: Sequence[Run],
    replace: bool,
) -> None:
    ids, place = {run.manifest.id for run in runs}, out.resolve()
    own = place.name == REPORT and (place.parent / MANIFEST).is_file()
    # A large plan is not read a second time.
    is_first = len(ids) == 1 and place.parent == runs[0].folder.resolve()
    if own and not is_first and ids != {read_manifest(place.parent).id}:
        raise InputError(
            f"{out} is for the report of {place.parent.name} alone; choose another --out"
        )
    # Format 1 kept no checksums of a run's own report, and no true bundle comes with one.
    unsigned = runs[0].manifest.format == 1 or (place.parent / SUMS).exists()
    adopted = {*_names(), *contents} if own and unsigned else ()
    try:
        if out == runs[0].folder / REPORT:
            # Nothing further up is made, or a run that was moved would grow again in its old place.
            runs[0].folder.stat()
        output = outputs.Output("report", digest(sorted(ids)), replace)
        copies = ((name, path.read_bytes()) for name, path in carried.items())
        outputs.publish(output, out, chain(contents.items(), copies), adopted)
    except OSError as error:
        # Not "the same command": an import or a recording refuses a folder that holds a run.
        raise StoreError(
            f"cannot write the report to {out}: {error.strerror or error}. The run is stored; "
            "put that right, and `robotrial report` rebuilds its report."
        ) from error
