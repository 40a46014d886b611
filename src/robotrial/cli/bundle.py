"""`robotrial bundle`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from robotrial.cli.arguments import Replace, RunFolder
from robotrial.cli.exits import Exit


def bundle(
    run: RunFolder,
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The archive to write.")],
    no_video: Annotated[bool, typer.Option("--no-video", help="Leave the videos out.")] = False,
    practice: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="Add the practice in a skills folder or from `try --out DIR`, kept apart.",
        ),
    ] = None,
    public: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Publish this setting, imported column or `errors` after all."
        ),
    ] = None,
    replace: Replace = False,
) -> None:
    """Pack a run's evidence into one archive, for publication."""
    from robotrial.api import evidence
    from robotrial.store.checksums import checksum

    found = evidence.bundle(run, out, not no_video, practice or (), replace, public or ())
    print(f"Bundle: {out.absolute()} ({out.stat().st_size / 1e6:,.1f} MB)")
    print(f"SHA-256, to publish beside it: {checksum(out)}")
    for note in found.notes:
        print(note)
    if found.unfinished:
        print(f"Incomplete: {len(found.unfinished):,} trial(s) are not finished.")
    if found.failures:
        command = f"robotrial audit {shlex.quote(str(run))}"
        print(f"This run fails its audit, and so will the bundle. See: {command}")
    if found.failures or found.unfinished:
        raise typer.Exit(Exit.FAILED if found.failures else Exit.INCOMPLETE)
