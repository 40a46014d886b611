"""Tables as LaTeX floats to \\input. One too wide or long for a page is split into several."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from robotrial.reporting.tables.model import Entry, Table

_PREAMBLE = r"""% Written by robotrial. \input this file; it looks best with \usepackage{booktabs}.
\providecommand{\toprule}{\hline}
\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}
"""
_PAGE_CHARACTERS = 80
_COLUMN_CHARACTERS = 54
"""What fits one column of a two-column paper. A wider table spans both."""
_PAGE_LINES = 38
_LINE_CHARACTERS = (26, 17)
_SMALL_TYPE = 0.85
_HEADER_CHARACTERS = 16
_GAP_CHARACTERS = 2
_FLOATS_WAITING = 15

Cell = tuple[list[str], list[str]]
"""The lines in normal type, and those in small."""
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P _ Sigma T Upsilon Phi X Psi Omega"
_MATHS = {"−": "-", "±": r"\pm", "×": r"\times", "≤": r"\leq", "≥": r"\geq", "→": r"\rightarrow"}
_MATHS |= {"°": r"^\circ", "·": r"\cdot", "<": "<", ">": ">", "|": "|", "µ": r"\mu"}
_MATHS |= {chr(0x2080 + digit): f"_{digit}" for digit in range(10)} | {"²": "^2", "³": "^3"}
_MATHS |= {
    chr(first + at): name if len(name) == 1 else "\\" + name
    for first, names in ((0x3B1, _GREEK), (0x391, _CAPITALS))
    for at, name in enumerate(names.split())
    if name != "_"
}
_COMMANDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "…": "dots"}
_COMMANDS |= {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "ł": "l", "Ł": "L"}
_SPELLINGS = (
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"${maths}$" for char, maths in _MATHS.items()}
    | {char: f"\\{name}{{}}" for char, name in _COMMANDS.items()}
    | {"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", '"': "''", "`": r"\`{}"}
    # After the end of a row, a bracket or a star would be read as that command's argument.
    | {char: f"{{{char}}}" for char in "[]*"}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def as_latex(tables: Iterable[Table]) -> str:
    labels: Counter[str] = Counter()
    floats = [text for table in tables for text in _floats(table, labels)]
    # LaTeX gives up if too many floats are waiting for a page.
    for at in range(_FLOATS_WAITING, len(floats), _FLOATS_WAITING):
        floats[at] = "\\clearpage\n" + floats[at]
    return "\n".join([_PREAMBLE, *floats])


def _floats(table: Table, labels: Counter[str]) -> Iterator[str]:
    header = [_lines(entry, _HEADER_CHARACTERS) for entry in table.header]
    # Names wrap sooner, and then counts go under their rates, if that needs fewer pages.
    layouts = [
        _layout(table, header, characters, stacked)
        for stacked in (False, True)
        for characters in _LINE_CHARACTERS
    ]
    rows, groups = min(layouts, key=lambda layout: len(layout[1]))
    heights = [max(len(main) + len(small) for main, small in row) for row in rows]
    caption = f"{table.title}. {table.caption}"
    name = "-".join(re.findall("[a-z0-9]+", table.title.lower()))
    for columns in groups:
        kept = [0, *(at + 1 for at in columns)]
        sides = ["l" if at < table.labels else "r" for at in kept]
        for part in _runs(heights, _PAGE_LINES):
            body = [[row[at] for at in kept] for row in (header, *(rows[at] for at in part))]
            labels[name] += 1
            label = name if labels[name] == 1 else f"{name}:{labels[name]}"
            yield _float(caption, label, sides, body)
            caption = f"{table.title}, continued."


def _layout(
    table: Table, header: list[Cell], characters: int, stacked: bool
) -> tuple[list[list[Cell]], list[range]]:
    """The rows, and the groups of columns after the first that each fill a page."""
    limits = [characters] * table.labels + [max(_LINE_CHARACTERS)] * len(header)
    entries = [list(map(_stack, row)) for row in table.rows] if stacked else table.rows
    rows = [list(map(_lines, row, limits)) for row in entries]
    first, *widths = (max(map(_width, column)) for column in zip(header, *rows, strict=True))
    return rows, list(_runs(widths, _PAGE_CHARACTERS - first))


def _stack(entry: Entry) -> Entry:
    if not entry.count:
        return entry
    return replace(entry, count="", detail=f"{entry.count}\n{entry.detail}")


def _width(cell: Cell) -> float:
    main, small = (max(map(len, lines), default=0) for lines in cell)
    return max(main, _SMALL_TYPE * small) + _GAP_CHARACTERS


def _lines(entry: Entry, characters: int) -> Cell:
    main = f"{entry.text} ({entry.count})" if entry.count else entry.text
    small = [*entry.detail.splitlines(), entry.caveat]
    return _wrap(main, characters), [line for text in small for line in _wrap(text, characters)]


def _wrap(text: str, characters: int) -> list[str]:
    """At a space, an underscore or a slash, and elsewhere only if there is none."""
    lines = re.findall(
        rf".{{1,{characters}}}(?:$| |(?<=[_/]))|.{{{characters}}}", " ".join(text.split())
    )
    return [line.strip() for line in lines]


def _runs(sizes: Sequence[float], most: float) -> Iterator[range]:
    """Consecutive indices whose sizes add up to at most `most`, or a single one."""
    start, total = 0, 0.0
    for at, size in enumerate(sizes):
        if total + size > most and at > start:
            yield range(start, at)
            start, total = at, 0
        total += size
    yield range(start, len(sizes))


def _float(caption: str, label: str, sides: list[str], rows: list[list[Cell]]) -> str:
    header, *body = (" & ".join(map(_cell, row, sides)) + r" \\" for row in rows)
    width = sum(max(map(_width, column)) for column in zip(*rows, strict=True))
    kind = "table" if width <= _COLUMN_CHARACTERS else "table*"
    lines = [
        rf"\begin{{{kind}}}[tbp]",
        rf"\caption{{{escape(caption)}}}\label{{tab:{label}}}",
        r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
        *(r"\toprule", header, r"\midrule", "\n\\noalign{\\smallskip}\n".join(body)),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: Cell, side: str) -> str:
    main, small = cell
    lines = [*map(escape, main), *(rf"{{\scriptsize {escape(line)}}}" for line in small)]
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def escape(text: str) -> str:
    """Any text as ASCII that pdflatex typesets as that text, with no package. A character that the
    standard fonts lack is given as its code point, as in [U+62FF]."""
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    # An empty group keeps hyphens from joining into a dash.
    return "{}".join("".join(map(_spelt, part)) for part in re.split(r"(?<=-)(?=-)", plain))


def _spelt(char: str) -> str:
    if char in _SPELLINGS:
        return _SPELLINGS[char]
    if char.isascii() and char.isprintable():
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
