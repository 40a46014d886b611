"""What the page may send."""

from typing import Literal

from robotrial.console.scoresheet import Sheet, Text
from robotrial.core.errors import RobotrialError
from robotrial.documents.model import Frozen


class Answer(Frozen):
    prompt: str
    """The id of the prompt that was on the screen."""
    act: Literal[
        "confirm", "score", "retake", "explain", "correct", "give_up", "later", "change", "quit"
    ]
    """`change` reopens the verdict that was saved last."""
    text: Text = ""
    """The word that clears a fault, a retake's reason, a note on a stop, or a correction."""
    sheet: Sheet | None = None
    insist: bool = False
    """Whether to keep a sheet that contradicts itself."""
    unsafe: bool | None = None


class Draft(Sheet):
    """Any form that judges an attempt, as far as it is filled in."""

    success: bool | None = None  # type: ignore[assignment]
    retaking: bool = False
    retake_reason: Text = ""
    unsafe: bool | None = None
    text: Text = ""


class Stop(Frozen):
    retake: bool = False


class Stale(RobotrialError):
    """The answer is to a prompt that is no longer open."""


class Doubtful(RobotrialError):
    """The sheet contradicts itself."""

    def __init__(self, doubts: list[str]) -> None:
        super().__init__(" ".join(doubts))
