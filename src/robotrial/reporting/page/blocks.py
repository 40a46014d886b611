"""What a section of the page is made of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.footage import Links
from robotrial.reporting.tables.model import Table

_MOST_ROWS_OPEN = 12


@dataclass(frozen=True)
class Page:
    """What a section may refer to."""

    pictures: Mapping[str, Picture]
    links: Links


@dataclass(frozen=True)
class Fold:
    """A table that is closed until the reader asks for it."""

    table: Table


@dataclass(frozen=True)
class Html:
    """A block that has a template of its own. `templating.rendered` makes one."""

    markup: Markup


Block = str | Table | Picture | Fold | Html
Blocks = Iterator[Block | None]


def short(table: Table) -> Table | Fold:
    return table if len(table.rows) <= _MOST_ROWS_OPEN else Fold(table)
