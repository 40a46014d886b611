"""The manual's pages, and the examples in them."""

import re
import textwrap
from dataclasses import dataclass
from functools import cache

from docs.generated import on_page_markdown
from tests.outside import ROOT

DOCS = ROOT / "docs"
PAGES = {
    "README.md": ROOT / "README.md",
    **{str(path.relative_to(DOCS)): path for path in sorted(DOCS.rglob("*.md"))},
}
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file_name(self):
        """What the reader saves it as, if its first line says."""
        found = re.match(r"# (\w+\.(?:py|yaml))\n", self.text)
        return found and found[1]


def written(page):
    return PAGES[page].read_text(encoding="utf-8")


@cache
def text_of(page):
    """As the reader sees it, with the tables that are made from the code."""
    return on_page_markdown(written(page))


def blocks(language, page=None):
    return [
        Block(name, text.count("\n", 0, found.start()) + 1, language, textwrap.dedent(found[3]))
        for name in ([page] if page else PAGES)
        for text in [written(name)]
        for found in FENCE.finditer(text)
        if found[2] == language
    ]


def spans(page):
    """What is set as code within the prose."""
    return [" ".join(s.split()) for s in re.findall(r"`([^`]+)`", FENCE.sub("", text_of(page)))]
