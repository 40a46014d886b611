"""`robotrial record`."""

import shlex
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.closing import report_on
from robotrial.cli.exits import Exit
from robotrial.core.errors import InputError

_NOTHING = (
    "No episode was recorded, so there is no run. An episode is the steps of a LIBERO or robosuite "
    "environment, in a Python that heeds PYTHONPATH: not one under -I, -E or -S, in a container or "
    "on another machine."
)
_FAILED = (
    "No episode was recorded: the script ended with status {status} before it had played one. "
    "It was run as: {command}"
)


def record(
    script: Annotated[
        list[str],
        typer.Argument(
            metavar="-- SCRIPT [ARGUMENT]...",
            help="All that would follow `python`, such as `eval.py --seed 7` or `-m lab.eval`.",
        ),
    ],
    python: Annotated[str, typer.Option(metavar="PATH", help="The script's own interpreter.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The new run's folder.")],
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            show_default="the folder's",
            help="The policy's name, by which recordings pool.",
        ),
    ] = None,
    settle: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, help="The most still steps after a reset that count as settling."
        ),
    ] = 20,
) -> None:
    """Run your own LIBERO, RoboCasa or robosuite script unchanged, and score it for safety too."""
    from robotrial.recording.recording import record_script

    name = (out.resolve().name if policy is None else policy).strip()
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise InputError("--policy must be a name of 1 to 200 printable characters")
    recording = record_script(python, script, out, name, settle, named=policy is not None)
    # Standard output is the script's alone.
    with redirect_stdout(sys.stderr):
        for note in recording.notes:
            print(note)
        if recording.run is None:
            failed = _FAILED.format(status=recording.status, command=shlex.join([python, *script]))
            print(failed if recording.status else _NOTHING)
            raise typer.Exit(recording.status or Exit.BAD_INPUT)
        with suppress(typer.Exit):
            report_on(recording.run)
    raise typer.Exit(recording.status or (0 if recording.stored else Exit.INCOMPLETE))
