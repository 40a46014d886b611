"""`robotrial audit`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robotrial.cli.exits import Exit

if TYPE_CHECKING:
    from robotrial.audit.findings import Audit

_MOST_LINES = 50
"""Of each kind."""


def audit(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or a bundle.")],
) -> None:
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
