"""What a command says last: the findings, what is left to do, and where the report is."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import typer

from robotrial.cli.exits import Exit

if TYPE_CHECKING:
    from robotrial.api.conduct import RunStatus
    from robotrial.running.operator import Operator
    from robotrial.store.run import Run

_Left = tuple[str, str | None, str]
"""What is left, the command for it if there is one, and what that does."""


def report_on(run: Run, operator: Operator | None = None, resume: Sequence[str] = ()) -> None:
    """An `operator` is told too. `resume` has the arguments that go on with the study."""
    from robotrial.api.conduct import conclude
    from robotrial.running.operator import Ending

    status = conclude(run)
    print(status.findings)
    left = _left_of_import(run) if run.plan.imported else _left_of_study(run, status)
    told = []
    for what, command, does in () if status.complete else left:
        print(f"Incomplete: {what}" + (f" `robotrial {command}` {does}." if command else ""))
        line = _line(run, command, resume) if command else ""
        told.append((what[0].upper() + what[1:] + (f" This {does}:" if line else ""), line))
    print(f"Report: {status.report.absolute()}", flush=True)
    if operator:
        operator.end(Ending(tuple(told), None if run.blinded else status.report.absolute()))
    if not status.complete:
        raise typer.Exit(Exit.INCOMPLETE)


def _line(run: Run, command: str, resume: Sequence[str]) -> str:
    """While the run is blinded, a console shows no policy's name, nor a path that may hold one."""
    words = resume if command == "run" else [command, os.path.relpath(run.folder)]
    line = shlex.join(words)
    named = any(name.casefold() in line.casefold() for name in run.plan.policies)
    elsewhere = any(word.rpartition("=")[2].startswith(("/", "..")) for word in words)
    if not words or (run.blinded and (named or elsewhere)):
        line = "run STUDY --out RUN" if command == "run" else f"{command} RUN"
    return f"robotrial {line}"


def _left_of_study(run: Run, status: RunStatus) -> Iterator[_Left]:
    from robotrial.analysis.early_stop import spared

    if pending := status.pending - len(spared(run)):
        yield f"{pending} pending.", "run", "resumes the study"
    if status.unscored:
        yield f"{status.unscored} unscored.", "score", "scores them from video"
    if not (pending or status.unscored):
        if status.pending and not run.stopped_early:
            yield "its stop is not yet on record.", "run", "ends the study"
        for work, _ in run.unfinished():
            yield f"{work.reason}.", "run", "resumes the study"


def _left_of_import(run: Run) -> Iterator[_Left]:
    """Neither an import nor a recording can be resumed."""
    awaiting = run.awaiting()
    filmed = sum(bool(each.counted and each.counted.video) for each in awaiting)
    if filmed:
        yield f"{filmed} unscored with a video.", "score", "scores them"
    if rest := len(awaiting) - filmed + run.counts()["pending"]:
        yield f"{rest} with no result, counted as neither success nor failure.", None, ""
