"""What a section of the page is made of. Jinja is set so that a user's text is always escaped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.layout import breakable
from robotrial.reporting.page.links import Links
from robotrial.reporting.tables.model import Table

_MOST_ROWS_OPEN = 12
TEMPLATES = Path(__file__).parent / "templates"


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
    """A block that has a template of its own. `rendered` makes one."""

    markup: Markup


Block = str | Table | Picture | Fold | Html
Blocks = Iterator[Block | None]


def short(table: Table) -> Table | Fold:
    return table if len(table.rows) <= _MOST_ROWS_OPEN else Fold(table)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["breakable"] = breakable
    return environment


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


def rendered(path: Path, **values: object) -> Html:
    """A block from a template, which may import `blocks.html`."""
    return Html(Markup(_environment().from_string(path.read_text("utf-8")).render(values)))
