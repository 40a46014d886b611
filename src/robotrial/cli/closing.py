"""What a command says last: the findings, what is left to do, and where the report is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from robotrial.cli.exits import Exit

if TYPE_CHECKING:
    from robotrial.api.conduct import RunStatus
    from robotrial.store.run import Run


def report_on(run: Run) -> None:
    from robotrial.api.conduct import conclude

    status = conclude(run)
    print(status.findings)
    if not status.complete:
        for words in _left_of_import(run) if run.plan.imported else _left_of_study(run, status):
            print(f"Incomplete: {words}")
    print(f"Report: {status.report.absolute()}")
    if not status.complete:
        raise typer.Exit(Exit.INCOMPLETE)


def _left_of_study(run: Run, status: RunStatus) -> Iterator[str]:
    if status.pending:
        yield f"{status.pending} pending. `robotrial run` resumes the study."
    if status.unscored:
        yield f"{status.unscored} unscored. `robotrial score` scores them from video."
    if not (status.pending or status.unscored):
        for work, _ in run.unfinished():
            yield f"{work.reason}. `robotrial run` resumes the study."


def _left_of_import(run: Run) -> Iterator[str]:
    """Neither an import nor a recording can be resumed."""
    awaiting = run.awaiting()
    filmed = sum(bool(each.counted and each.counted.video) for each in awaiting)
    if filmed:
        yield f"{filmed} unscored with a video. `robotrial score` scores them."
    if rest := len(awaiting) - filmed + run.counts()["pending"]:
        yield f"{rest} with no result, counted as neither success nor failure."
