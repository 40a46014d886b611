"""What stands in for an operator when a simulator runs by itself: a progress bar."""

import sys
import time
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console

from robotrial.running.operator import Nobody, Operator, Progress

_LINE_EVERY_S = 10.0


class Unattended(Nobody):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.description}"),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None)
        self._printed_s = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def progress(self, progress: Progress) -> None:
        words = f"{progress.done} of {progress.total} trials"
        if progress.seconds_left is not None:
            words += f", {timedelta(seconds=round(progress.seconds_left))} left"
        self._bar.update(
            self._task,
            completed=progress.done,
            total=progress.total,
            description=words,
            refresh=True,
        )
        if not self._console.is_terminal and time.monotonic() > self._printed_s + _LINE_EVERY_S:
            self._printed_s = time.monotonic()
            self.notify(words)

    def summon(self) -> AbstractContextManager[Operator] | None:
        if not (sys.stdin and sys.stdin.isatty()):
            return None
        from robotrial.console.terminal.operator import terminal_console

        return terminal_console(None)

    def notify(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)
