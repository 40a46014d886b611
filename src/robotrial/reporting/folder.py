"""The files of a report, and whose report a folder may hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from robotrial.core.errors import InputError, StoreError
from robotrial.reporting.part import kinds
from robotrial.store import outputs
from robotrial.store.run import MANIFEST, REPORT, SUMS, Run, read_manifest
from robotrial.study.plan import digest

FIGURES = ("success", "differences", "drift", "flow")
NAMES = frozenset(
    {"report.html", "summary.json", "table.md", "table.tex", "methods.md", "methods.tex"}
    | {f"{name}.csv" for name in ("trials", "attempts", "by_task", "by_prompt")}
)


def _names() -> set[str]:
    """Of every file that a report of format 1 could have."""
    figures = (*FIGURES, *(name for part in kinds() for name in part.figure_names))
    drawn = {f"figures/{name}.{kind}" for name in figures for kind in ("pdf", "png")}
    return drawn.union(NAMES, *(part.file_names for part in kinds()))


def publish(
    contents: Mapping[str, bytes], out: Path, runs: Sequence[Run], replace: bool = False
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
        outputs.publish(output, out, contents.items(), adopted)
    except OSError as error:
        # Not "the same command": an import or a recording refuses a folder that holds a run.
        raise StoreError(
            f"cannot write the report to {out}: {error.strerror or error}. The run is stored; "
            "put that right, and `robotrial report` rebuilds its report."
        ) from error
