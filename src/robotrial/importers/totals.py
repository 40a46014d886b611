"""Totals check the rows that they sum up, and are never rollouts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.layouts import fill_down
from robotrial.importers.results import ResultReader, Tally
from robotrial.importers.roles import NAMES
from robotrial.importers.table import Column, NeedsOptions, Options, Row, Table, at

_TOTAL = re.compile(r"(sub-?|grand )?totals?:?", re.I)


def set_totals_aside(table: Table, options: Options) -> ResultReader:
    """A total shows by its label, formula or missing identifier. Returns how the rest read."""
    rows = table.rows
    results = table.having("success", "failures", "rate", "checks")
    naming = table.having(*NAMES, "scene", "trial")
    labels: dict[int, Column] = {}
    for column in dict.fromkeys([*table.columns[:1], *naming]):
        if column not in results and len(values := table.values(column)) > (column in naming):
            words = set(filter(cells.is_total, values))
            labels |= {n: column for n, row in enumerate(rows) if row.cells[column.at] in words}
    for column in (each for each in table.columns if each not in (*results, *naming)):
        # Among remarks, a word such as `average` may be about a rollout.
        words = set(filter(_TOTAL.fullmatch, table.values(column)))
        labels = {n: column for n, row in enumerate(rows) if row.cells[column.at] in words} | labels
    for column in results:
        summed = (n for n, row in enumerate(rows) if isinstance(row.cells[column.at], cells.Summed))
        labels = dict.fromkeys(summed, column) | labels
    rest = [row for n, row in enumerate(rows) if n not in labels]
    typed_once = fill_down(table, rest)
    lacking: dict[int, list[Column]] = defaultdict(list)
    for column in table.having("policy", "suite", "task", "scene", "trial"):
        # Words among the trials' numbers may be a label that is not known here.
        for fits in (str.isdecimal, bool) if column in table.having("trial") else (bool,):
            gaps = [n for n, row in enumerate(rows) if not fits(row.cells[column.at])]
            if 2 * len(gaps := [n for n in gaps if n not in labels]) < len(rest):
                for n in gaps:
                    lacking[n].append(column)
                break
    table.rows = [row for n, row in enumerate(rows) if n not in labels and n not in lacking]
    reader = ResultReader(table, options)
    sums = _Sums(table, rows, {*labels, *lacking}, reader)
    for n, column in sorted(labels.items()):
        if wrong := sums.unconfirmed(n, rows[n].cells[column.at]):
            raise InputError(
                f"{at(rows[n], wrong)} is in a row that looks like a total, and is not the sum or "
                "rate of the rows. Mend whichever is wrong, or rename the row if it is a rollout"
            )
    stated = [n for n in lacking if any(rows[n].key(reader.columns))]
    totals = {n for n in stated if not sums.unconfirmed(n, "")}
    verdicts = {n for n in stated if None not in map(cells.success, rows[n].key(reader.columns))}
    for n in stated:
        if n in totals:
            doubtful = totals <= verdicts and len({*lacking[n]} - typed_once) < 2
        else:
            # Such as a spread or a maximum. `3b` is a rollout.
            doubtful = n not in verdicts or rows[n].cells[lacking[n][-1].at].isalpha()
        if doubtful:
            raise InputError(
                f"{at(rows[n], lacking[n][-1])} identifies no rollout, so this row may be one "
                "or a total of the rows above. Fill the cell in, write Total there, or remove it"
            )
    table.rows = [row for n, row in enumerate(rows) if n not in labels and n not in totals]
    if labels or totals:
        table.notes.append(f"{len(labels) + len(totals):,} row(s) of totals are not counted.")
    return reader


def check_unlabelled(table: Table, reader: ResultReader) -> None:
    """Whatever a row or column is called, its arithmetic may show it to be a total."""
    if not (reader.counts or reader.graded):
        _check_worded_scene(table, reader)
    if not (reader.counts or reader.graded) or table.having("trial"):
        return
    names, lines = table.having(*NAMES, "scene"), defaultdict(list)
    scopes = {(), *(tuple(c for c in names if c != varied) for varied in names)}
    for n, row in enumerate(table.rows):
        for column in reader.columns:
            if (tally := reader.of(row, column)) and tally.trials:
                down = [(column, scope, row.key(scope)) for scope in scopes]
                for line in (*down, *[n] * reader.counts):
                    lines[line].append((tally, row, column))
    for each in lines.values():
        for found in (each, each[::-1]) if reader.counts else (each,):
            place = _first_total([tally for tally, *_ in found])
            if place and not any(map(str.isdecimal, found[place][1].key(table.having("scene")))):
                raise InputError(
                    f"{at(*found[place][1:])} is the sum or rate of the {place} results next to "
                    "it. If it is their total, name it Total. If it is not, add --distinct"
                )


def _check_worded_scene(table: Table, reader: ResultReader) -> None:
    """A total of 0 or 1 looks like a verdict."""
    for column in table.having("scene"):
        words = {n for n, row in enumerate(table.rows) if row.cells[column.at].isalpha()}
        sums = _Sums(table, table.rows, words, reader)
        # One word among the scenes' numbers, on rows that all add up.
        lone = len({table.rows[n].cells[column.at] for n in words}) == 1
        numbers = [each for each in table.values(column) if each.isdecimal()]
        if lone and numbers[1:] and not any(sums.unconfirmed(n, "") for n in words):
            raise InputError(
                f"{at(table.rows[min(words)], column)} may be the total of the rows next to it. "
                "If it is, name it Total. If it is not, add --distinct"
            )


def _first_total(tallies: Sequence[Tally]) -> int | None:
    """A count of all before it, or a grade that is their rate and ends a run of verdicts."""
    successes = trials = 0
    for n, each in enumerate(tallies):
        if n > 1 and each.counted and (each.successes, each.trials) == (successes, trials):
            return n
        if each.grade not in (None, 0, 1):
            last = 1 < n == len(tallies) - 1
            return n if last and cells.states(str(each.grade), successes, trials) else None
        successes, trials = successes + each.successes, trials + each.trials
    return None


class _Sums:
    def __init__(
        self, table: Table, rows: list[Row], aside: set[int], reader: ResultReader
    ) -> None:
        self._table, self._rows, self._aside, self._reader = table, rows, aside, reader
        self._groups: dict[tuple[Column, ...], dict[tuple[str, ...], list[int]]] = {}

    def unconfirmed(self, n: int, label: str) -> Column | None:
        """The first result in row `n` that no likely set of rows adds up to."""
        for column in self._reader.columns:
            cell = self._rows[n].cells[column.at]
            scopes = ([self._rows[i] for i in s if i not in self._aside] for s in self._scopes(n))
            found = ([o for r in rows if (o := self._reader.of(r, column))] for rows in scopes)
            if _is_stated(cell) and not any(each and _adds_up(cell, label, each) for each in found):
                return column
        return None

    def _scopes(self, n: int) -> Iterator[Sequence[int]]:
        """The block above, rows of the same names, the last policy or task, and all of them."""
        rows, names = self._rows, self._table.having(*NAMES)
        yield list(takewhile(lambda i: i not in self._aside, range(n - 1, -1, -1)))
        own = tuple(c for c in names if (cell := rows[n].cells[c.at]) and not cells.is_total(cell))
        if own not in self._groups:
            self._groups[own] = defaultdict(list)
            for i, row in enumerate(rows):
                self._groups[own][row.key(own)].append(i)
        yield self._groups[own][rows[n].key(own)]
        above = [i for i in range(n - 1, -1, -1) if i not in self._aside]
        for column in names if above else ():
            yield [i for i in above if rows[i].cells[column.at] == rows[above[0]].cells[column.at]]
        yield above
        yield list(takewhile(lambda i: i not in self._aside, range(n + 1, len(rows))))


def _is_stated(cell: str) -> bool:
    """A formula without a saved result has nothing to check."""
    return not cells.is_blank(cell) and not cell.startswith("=")


def _adds_up(cell: str, label: str, tallies: Sequence[Tally]) -> bool:
    successes, trials = sum(o.successes for o in tallies), sum(o.trials for o in tallies)
    if re.search("fail", label, re.I):
        return cells.states(cell, trials - successes, trials)
    if re.search("trials|total|count", label, re.I) and cells.number(cell) == trials:
        return True
    # Grades are summed as they are, and rates may be averaged whatever their numbers of trials.
    points = sum(o.grade or o.successes / o.trials for o in tallies if o.trials)
    scored = sum(bool(o.trials) for o in tallies)
    readings = (successes, trials), (successes, max(trials, len(tallies))), (points, scored)
    return any(cells.states(cell, *reading) for reading in readings)


def check_row(table: Table, row: Row, tallies: Sequence[Tally]) -> None:
    """A count or rate beside a row's results must be theirs."""
    checks = table.having("checks", "rate" if tallies[0].counted else "")
    sizes = table.having("trials") if table.across in ("trial", "scene") else []
    for column in (*checks, *sizes):
        cell = row.cells[column.at]
        is_size = column in sizes and cells.number(cell) == len(tallies)
        label = "trials" if column in sizes else column.title
        if _is_stated(cell) and not is_size and not _adds_up(cell, label, tallies):
            raise NeedsOptions(
                f"{at(row, column)} is not the sum or rate of this row's results. Mend whichever "
                "is wrong or, if the column holds something else, leave it aside",
                *("--column", f"other={column.title}"),
            )
