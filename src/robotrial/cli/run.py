"""`robotrial run`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.arguments import Author, ConsoleKind, Port
from robotrial.cli.closing import report_on
from robotrial.cli.exits import Exit


def run(
    study: Annotated[
        Path,
        typer.Argument(metavar="STUDY", help="A study's YAML file, or a bundle or run to repeat."),
    ],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder.")],
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            show_default="1, or all of a cluster's",
            help="How many simulated trials run at once.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's cluster."),
    ] = None,
    console: Annotated[
        ConsoleKind | None,
        typer.Option(help="The operator's console: web on a real rig, none on a simulator."),
    ] = None,
    port: Port = 0,
    local: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a rerun: this machine's addresses and paths."),
    ] = None,
    author: Author = None,
) -> None:
    """Run or resume a study, then write its report."""
    from robotrial.api.conduct import conduct
    from robotrial.running.operator import Quit
    from robotrial.running.part import RunRequest

    try:
        request = RunRequest(study, out, local, None, console, port, author, workers, scheduler)
        conduct(request, partial(report_on, resume=sys.argv[1:]))
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        raise typer.Exit(Exit.INTERRUPTED) from None
    except Quit as why:
        print(f"Incomplete: {why}. Run the same command again to resume.")
        raise typer.Exit(Exit.INCOMPLETE) from None
