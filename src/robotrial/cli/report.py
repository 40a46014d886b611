"""`robotrial report`."""

from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.arguments import Replace


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Runs or bundles. Comparable ones are pooled."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where to write it. Default: RUN/report, NAME-report for a ZIP, and "
            "A-and-B-report for several runs.",
        ),
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Score safety under this profile instead of the plan's."),
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Pool this policy, or `host`, where the runs cannot show it is one.",
        ),
    ] = None,
    distinct: Annotated[
        bool,
        typer.Option("--distinct", help="Count imported results that look like copies."),
    ] = False,
    copies: Annotated[
        bool,
        typer.Option("--copies", help="Count them once instead, as in a sheet that has grown."),
    ] = False,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODULE:CLASS",
            help="Import this measure of the plan's. A report imports none by itself.",
        ),
    ] = None,
    replace: Replace = False,
) -> None:
    """Rebuild the report from stored evidence."""
    from robotrial.analysis.pooling.vouching import Vouched
    from robotrial.api import evidence

    vouched = Vouched(tuple(same or ()), distinct, copies)
    written = evidence.report(runs, out, profile, replace, vouched, measure or ())
    typer.echo(f"{written.findings}\n\nReport: {written.path}")
    if not written.complete:
        raise typer.Exit(3)
