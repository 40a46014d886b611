"""`robotrial audit`, `bundle` and `export`: a finished run, checked and passed on."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robotrial.cli.arguments import Replace, RunFolder
from robotrial.cli.exits import Exit

if TYPE_CHECKING:
    from robotrial.audit.findings import Audit

_MOST_LINES = 50
"""Of each kind."""
_Stored = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or a bundle.")]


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


def export(
    run: _Stored,
    to: Annotated[
        Literal["lerobot", "rerun"],
        typer.Option(case_sensitive=False, help="A LeRobot data set, or Rerun recordings."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="Only this policy's.")] = None,
    successes: Annotated[bool, typer.Option("--successes", help="Only the successes.")] = False,
) -> None:
    """Write a run's scored rollouts for other tools."""
    from robotrial.export import folder

    print(*folder.export(run, to, out, policy, successes), sep="\n")


def audit(run: _Stored) -> None:
    """Check the evidence of a run or a bundle, from its files alone."""
    from robotrial.api import evidence

    found = evidence.audit(run)
    for line in _lines(found):
        # A stranger's names must not be able to steer the terminal.
        print("".join(letter if letter.isprintable() else " " for letter in line))
    if found.failures or found.unfinished:
        raise typer.Exit(Exit.FAILED if found.failures else Exit.INCOMPLETE)


def _lines(found: Audit) -> Iterator[str]:
    from robotrial.audit.findings import STATEMENTS

    for check, statement in STATEMENTS.items():
        failures = [f"{f.file}: {f.problem}" for f in found.failures if f.check == check]
        state = "FAILED" if failures else "ok" if check in found.checked else "not checked"
        yield f"{state:<12}{statement}"
        yield from _some(failures)
    for title, lines in (
        ("Not finished:", found.unfinished),
        ("Allowed, but worth a look:", found.notes),
        ("What this cannot show:", found.limits),
    ):
        yield from ("", title, *_some(lines)) if lines else ()
    size = f"{found.attempts:,} attempt(s) in {found.files:,} file(s)"
    yield ""
    if found.failures:
        yield f"Audit failed: {len(found.failures):,} problem(s) among {size}."
    elif found.unfinished:
        yield f"Audit passed so far: {size}, with {len(found.unfinished):,} trial(s) not finished."
    else:
        yield f"Audit passed: {size}."


def _some(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more"
