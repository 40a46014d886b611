"""`robotrial import`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from robotrial.cli.closing import report_on
from robotrial.cli.exits import Exit

_NAMING = "where a source names none. Once for all, or once for each SOURCE."


def import_results(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="A CSV, XLSX or Parquet table, or the results of LeRobot, vla-eval, "
            "inspect-robots or VLA_benchmarking.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The new run's folder.")],
    policy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"The policy, {_NAMING}")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"The task, {_NAMING}")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=HEADER",
            help="What a column holds, such as success=judged or scene=position. "
            "The role other leaves it aside.",
        ),
    ] = None,
    success: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help="A result that is a success. Every other filled cell is a failure.",
        ),
    ] = None,
    blank: Annotated[
        Literal["failure", "unscored"] | None, typer.Option(help="What an empty result is.")
    ] = None,
    distinct: Annotated[
        bool,
        typer.Option("--distinct", help="What looks like a copy or a total is a result."),
    ] = False,
) -> None:
    """Make a run from results that were gathered elsewhere, then write its report."""
    from robotrial.importers.build import import_run
    from robotrial.importers.table import Options

    options = Options(policy or (), task or (), column or (), success or (), blank, distinct)
    try:
        imported = import_run(sources, out, options)
    except KeyboardInterrupt:
        print("Interrupted. Nothing was imported.", file=sys.stderr)
        raise typer.Exit(Exit.INTERRUPTED) from None
    print(*imported.notes, sep="\n")
    report_on(imported.run)
