"""Saying and asking, in a terminal."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.text import Text

from robotrial.console.scoresheet import MAX_TEXT
from robotrial.console.terminal.keyboard import ENTER, Keyboard
from robotrial.running.operator import Quit

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DASH = re.compile(r"\s*[-–]\s*")


class ChangeAsked(Exception):
    """The operator wants to correct the last verdict before answering."""


class Dialogue:
    def __init__(self, keyboard: Keyboard, out: TextIO) -> None:
        self.keyboard = keyboard
        self.changeable: str | None = None
        """The code of the attempt whose verdict Z reopens."""
        self._out = out
        self._console = Console(file=out)
        self._ticking = False
        self._warning: threading.Timer | None = None

    def say(self, text: str = "", style: str = "", end: str = "\n") -> None:
        self._print(Text(_harmless(text), style), end=end)

    def point_to(self, label: str, path: Path) -> None:
        """Unbroken, so that it can be copied."""
        self._print(Text(_harmless(f"{label}: {path}")), soft_wrap=True)

    def tick(self, text: str) -> None:
        """Rewrites the last line."""
        self._ticking = True
        print(f"\r{text}", end="", file=self._out, flush=True)

    def warn_later(self, text: str, after_s: float) -> None:
        """Unless something else is said first. The caller may be blocked by then."""
        self.drop_warning()
        self._warning = threading.Timer(after_s, self.say, (text, "bold yellow"))
        self._warning.daemon = True
        self._warning.start()

    def drop_warning(self) -> None:
        if self._warning:
            self._warning.cancel()

    def offer(self, choices: Mapping[str, str]) -> None:
        change = {"z": f"change {self.changeable}'s verdict"} if self.changeable else {}
        labels = {**choices, **change, "q": "quit"}
        keys = (f"[{'Enter' if key == ENTER else key}] {label}" for key, label in labels.items())
        self.say("   ".join(keys), "bold cyan")

    def choice(self, choices: Mapping[str, str], timeout_s: float | None = None) -> str | None:
        """The next key, if it is one of the choices."""
        key = self.keyboard.key(timeout_s)
        if key == "q":
            raise Quit("the operator ended the session")
        if key == "z" and self.changeable:
            raise ChangeAsked
        return key if key in choices else None

    def choose(self, choices: Mapping[str, str]) -> str:
        self.offer(choices)
        while (key := self.choice(choices)) is None:
            pass
        return key

    def choose_unsaved(self, choices: Mapping[str, str]) -> str:
        """As `choose`, in the middle of a form, which leaving would lose."""
        while True:
            try:
                return self.choose(choices)
            except (Quit, ChangeAsked):
                self.say("What you have filled in is not saved. [d] drop it   [b] back", "yellow")
                if self.keyboard.key() == "d":
                    raise

    def ask(self, question: str, pasted: bool = False) -> str:
        """With `pasted`, several lines that arrive together are one answer."""
        read = self.keyboard.paragraph if pasted else self.keyboard.line
        while True:
            self.say(f"{question}: ", "bold cyan", end="")
            if len(line := read()) <= MAX_TEXT:
                return line
            self.say(f"Keep it within {MAX_TEXT} characters.", "yellow")

    def numbers(self, question: str, low: int, high: int, many: bool = False) -> list[int]:
        """None, one or, with `many`, several whole numbers within the range. `1-3` is three."""
        valid = {str(number): number for number in range(low, high + 1)}
        while True:
            words = _DASH.sub("-", self.ask(question)).replace(",", " ").split()
            spans = [word.split("-", 1) for word in words]
            if all(end in valid for span in spans for end in span):
                ends = [sorted(valid[end] for end in span) for span in spans]
                numbers = [number for span in ends for number in range(span[0], span[-1] + 1)]
                if many or len(numbers) <= 1:
                    return numbers
            self.say(f"Type {'numbers' if many else 'one number'} from {low} to {high}.", "yellow")

    def _print(self, text: Text, end: str = "\n", soft_wrap: bool = False) -> None:
        self.drop_warning()
        if self._ticking:
            self._ticking = False
            self._console.print()
        self._console.print(text, end=end, soft_wrap=soft_wrap)


def _harmless(text: str) -> str:
    """Control characters become marks, so that text cannot command the terminal."""
    return _CONTROL.sub("\ufffd", text)
