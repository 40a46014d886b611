"""`robotrial report` and `robotrial gate`."""

import traceback
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.arguments import Replace
from robotrial.cli.exits import Exit
from robotrial.core.errors import InputError

Runs = Annotated[
    list[Path],
    typer.Argument(metavar="RUN...", help="Runs or bundles. Comparable ones are pooled."),
]
Same = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME", help="Pool this policy, or `host`, where the runs cannot show it is one."
    ),
]
Distinct = Annotated[
    bool, typer.Option("--distinct", help="Count imported results that look like copies.")
]
Copies = Annotated[
    bool, typer.Option("--copies", help="Count them once instead, as in a sheet that has grown.")
]
Measures = Annotated[
    list[str] | None,
    typer.Option(
        metavar="MODULE:CLASS",
        help="Import this measure of the plan's. A report imports none by itself.",
    ),
]
_STATUSES = {"pass": 0, "fail": Exit.FAILED, "undecided": Exit.INCOMPLETE}


def report(
    runs: Runs,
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
    same: Same = None,
    distinct: Distinct = False,
    copies: Copies = False,
    measure: Measures = None,
    with_videos: Annotated[
        bool,
        typer.Option("--with-videos", help="Copy the videos in, so that it can be sent alone."),
    ] = False,
    replace: Replace = False,
) -> None:
    """Rebuild the report from stored evidence."""
    from robotrial.analysis.pooling.vouching import Vouched
    from robotrial.api import evidence

    vouched = Vouched(tuple(same or ()), distinct, copies)
    written = evidence.report(runs, out, profile, replace, vouched, measure or (), with_videos)
    typer.echo(f"{written.findings}\n\nReport: {written.path}")
    if not written.complete:
        raise typer.Exit(3)


def gate(
    runs: Runs,
    candidate: Annotated[str, typer.Option(metavar="NAME", help="The policy to judge.")],
    baseline: Annotated[str, typer.Option(metavar="NAME", help="The one that it would replace.")],
    margin: Annotated[
        float,
        typer.Option(
            metavar="FRACTION", help="How much worse it may be, as a fraction: 0.1 is ten points."
        ),
    ],
    outcome: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What to judge by. Default: the study's deciding outcome, or else success.",
        ),
    ] = None,
    same: Same = None,
    distinct: Distinct = False,
    copies: Copies = False,
    measure: Measures = None,
) -> None:
    """Judge whether a candidate is no more than a margin worse than a baseline.

    It prints a summary in Markdown. The status is 0 if that is shown, 1 if the candidate is shown
    to be more than the margin worse, and 3 if the run cannot tell.
    """
    try:
        from robotrial.analysis.pooling.vouching import Vouched
        from robotrial.api import evidence

        vouched = Vouched(tuple(same or ()), distinct, copies)
        found = evidence.gate(runs, candidate, baseline, margin, outcome, vouched, measure or ())
        print(found.markdown, end="", flush=True)
    except InputError:
        raise
    except KeyboardInterrupt:
        raise typer.Exit(Exit.INTERRUPTED) from None
    except BaseException:
        # Python's own status for a crash would say that the candidate is worse, and a measure
        # that calls `sys.exit()` that it has passed.
        traceback.print_exc()
        raise typer.Exit(Exit.CRASHED) from None
    raise typer.Exit(_STATUSES[found.verdict])
