"""Text that leads to trials on the page, and is plain text everywhere else."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlencode

Filter = Mapping[str, str | Sequence[str]]
"""Picks trials out in the page's explorer, as in {"policy": "a", "outcome": "failure"}.
A list keeps any of its values."""


def address(trials: Filter) -> str:
    return "#trials" + (f"?{urlencode(trials, doseq=True, quote_via=quote)}" if trials else "")


@dataclass(frozen=True)
class Link:
    text: str
    trials: Filter


class Linked(str):
    """The pieces joined. Any further operation on it gives plain text."""

    __slots__ = ("pieces",)
    pieces: tuple[str | Link, ...]

    def __new__(cls, *given: "str | Link") -> "Linked":
        pieces = tuple(piece for each in given for piece in pieces_of(each))
        made = super().__new__(cls, "".join(p.text if isinstance(p, Link) else p for p in pieces))
        made.pieces = pieces
        return made


def pieces_of(text: str | Link) -> tuple[str | Link, ...]:
    return text.pieces if isinstance(text, Linked) else (text,)


def joined(items: Iterable[str | Link], most: int, last: str = " and ") -> Linked:
    """As `phrases.listed` does, with the links kept."""
    shown = list(items)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    joints = ["", *[", "] * (len(shown) - 2), last]
    return Linked(*(piece for pair in zip(joints, shown, strict=False) for piece in pair))
