"""How the page sets a table and a name: short labels, links to trials, and terms explained."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup, escape

from robotrial.analysis.results import Results
from robotrial.reporting.labels import short_names, short_tasks
from robotrial.reporting.linked import Filter, Link, address, pieces_of
from robotrial.reporting.part import present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables.model import Entry, Table

_MOST_COLUMNS = 12
"""Of figures, which is what a laptop and a sheet of paper hold."""
_LONGEST_UNBROKEN = 12
_JOINT = re.compile(r"[^\s_/]{20}(?=[^\s_/]{4})|_(?=\S)|(?<!\d)/(?=\S)")
_OWN_N = frozenset({"outcome", "unsafe", "spec"})
"""Any other rate leaves out controls and trials with no score, and so does its link."""
_TERMS = {
    "Rank": "Rank is the range of places that the separated pairs leave open.",
    "Group": "A group is a letter. Policies that share none are separated.",
    "Adjusted p": "Adjusted p is the p-value after Holm's correction for the number of "
    "comparisons, and raw is that before it.",
    "Lowest task": "A policy's lowest task is where it scored least, which may be chance.",
    "Void": phrases.VOID,
    "voids as failures": "With voids as failures, a trial fails if it had a second chance: an "
    "earlier attempt that does not count, as after an outage or a retake.",
}


def breakable(name: str) -> Markup:
    """Lets a long name wrap at its own joints, and elsewhere only if it has too few."""
    if len(name) <= _LONGEST_UNBROKEN:
        return escape(name)
    return Markup("<wbr>").join(_JOINT.sub("\\g<0>\0", name).split("\0"))


def _in_words(label: str) -> Markup:
    """A span does not wrap, so that a line never ends within a number such as 1e-5."""
    words = breakable(label).split("<wbr>") if " " not in label else []
    return Markup("<wbr>").join(
        Markup('<span class="word">{}</span>').format(w) for w in words
    ) or escape(label)


@dataclass(frozen=True)
class Band:
    """Some of a table's columns, after its labels."""

    header: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]
    """A row of one entry heads those below it."""
    labels: int


class Layout:
    def __init__(self, results: Results) -> None:
        both = short_tasks(results) | short_names(results)
        self.labels = {name: label for name, label in both.items() if label != name}
        names = "|".join(map(re.escape, sorted(self.labels, key=len, reverse=True))) or "(?!)"
        self._names = re.compile(rf"(?<![\w/.-])({names})(?![\w/-]|\.\w)")
        self.separated = (
            "Two policies are separated, and one beats the other, if their p-value is at most "
            f"{results.alpha:g} once it is adjusted for the number of comparisons."
        )
        self._terms = _TERMS | {
            "Conclusion": f"A pair is separated if its adjusted p is at most {results.alpha:g}."
        }
        for part in present_parts(results):
            self._terms |= part.terms
        self._level = phrases.level(results.alpha)
        tally = results.tally
        self._all_count = tally.scored - tally.controls == tally.planned

    def text(self, text: str, whole: bool = False) -> Markup:
        """With its links and, unless `whole`, with short labels for long names."""
        if whole and text in self.labels:
            return _in_words(text)
        spell = breakable if whole else self._abridged
        return Markup().join(
            Markup('<a href="{}">{}</a>').format(address(piece.trials), spell(piece.text))
            if isinstance(piece, Link)
            else spell(piece)
            for piece in pieces_of(text)
        )

    def _abridged(self, text: str) -> Markup:
        return Markup().join(
            Markup('<abbr title="{}">{}</abbr>').format(part, _in_words(self.labels[part]))
            if at % 2
            else breakable(part)
            for at, part in enumerate(self._names.split(text))
        )

    def key(self, table: Table) -> Iterator[str]:
        """How to read a cell, and the terms that the table uses and its caption does not give."""
        entries = [entry for row in table.rows for entry in row]
        if rates := [each for each in entries if each.count and each.detail.startswith("[")]:
            count, interval = rates[0].count, rates[0].detail.splitlines()[0]
            trials = count.replace("/", " of ")
            yield f"Here {count} is {trials} trials, and {interval} the {self._level} interval."
        heads = {each.text for each in table.header}
        used = "\n".join({f"{each.text}\n{each.detail}" for each in entries})
        for term, meaning in self._terms.items():
            found = term in used if term.islower() else term in heads
            if found and meaning not in table.caption:
                yield meaning

    def linked(self, table: Table) -> list[list[Entry]]:
        """Its rows. A figure leads to the trials that its row and its column pick out together."""
        rows, first = [], Entry("")
        for row in table.rows:
            first = row[0] if row[0].text else first
            filters = [each.trials for each in (first, *row[1 : table.labels])]
            shared = {key: value for each in filters if each for key, value in each.items()}
            entries = []
            for at, entry in enumerate(row):
                trials = entry.trials
                column = table.header[at].trials if at >= table.labels else None
                has_figure = entry.text not in (phrases.NOTHING, "")
                if trials is None and column is not None and None not in filters and has_figure:
                    trials = {**shared, **column}
                if trials and entry.count and not self._all_count and _OWN_N.isdisjoint(trials):
                    trials = {**trials, "outcome": ("success", "failure")}
                entries.append(_leading_to(entry, trials))
            rows.append(entries)
        return rows

    def bands(self, table: Table) -> Iterator[Band]:
        """One, unless the table is too wide. A column of headings over groups becomes rows, so
        that a row's name stays in sight with its figures."""
        header, labels = list(table.header), table.labels
        rows = self.linked(table)
        if labels > 1 and any(not row[0].text for row in rows):
            parts = ((row[:1], row[1:]) if row[0].text else (row[1:],) for row in rows)
            header, labels = header[1:], labels - 1
            rows = [row for each in parts for row in each]
        figures = max(1, len(header) - labels)
        size = math.ceil(figures / math.ceil(figures / _MOST_COLUMNS))
        for start in range(labels, labels + figures, size):
            first, *others = ([*r[:labels], *r[start : start + size]] for r in (header, *rows))
            yield Band(first, others, labels)


def _leading_to(entry: Entry, trials: Filter | None) -> Entry:
    return replace(entry, link=address(trials)) if trials and not entry.link else entry
