"""What a table's results are: verdicts, partial credit or counts."""

import re
import shlex
from typing import NamedTuple

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.roles import NAMES, key_of
from robotrial.importers.table import (
    SHEET,
    Column,
    NeedsOptions,
    Options,
    Row,
    Table,
    at,
    read,
    some,
)

_BESIDE = {
    "x": ("✓✔✅☑√o○", False),
    "o": ("x×", True),
    "○": ("x×", True),
    "s": ("f", True),
    "p": ("f", True),
}
"""Marks that are plain only beside one of some others, and whether each is then a success."""


class Tally(NamedTuple):
    successes: int
    trials: int
    """0 if it is unscored."""
    grade: float | None = None
    counted: bool = False


class OnlyRates(InputError):
    """A rate says nothing without its number of trials."""


class ResultReader:
    def __init__(self, table: Table, options: Options) -> None:
        self._table, self._options = table, options
        self.columns = table.having("success") or table.having("failures") or table.having("rate")
        self._inverted = "success" not in table.roles and "failures" in table.roles
        self._said = {cells.plain(cells.text(value)) for value in options.success}
        found = (cell for column in self.columns for cell in table.values(column))
        self.values = [cell for cell in dict.fromkeys(found) if not cells.is_blank(cell)]
        self._marks = set(map(cells.folded, self.values))
        self._known: dict[tuple[Column, str], Tally] = {}
        own = [] if self._said else self.values
        self._rates = self.columns == table.having("rate") or any(
            "%" in cell + self.columns[0].title or (cells.number(cell) or 0) % 1 for cell in own
        )
        self._above_one = any((cells.number(cell) or 0) > 1 for cell in own)
        self._several = table.across in ("trial", "scene") or table.repeats(table.having(*NAMES))
        self._of = self._trials_column()
        is_grade = bool(set(self.columns) & set(table.having("progression")))
        self._fractions = not is_grade and any(map(cells.out_of, own))
        self.counts = self._fractions or self._of is not None
        scaled = self._rates or cells.has_scale(self.columns[0].title)
        self.graded = not (self.counts or self._inverted) and any(
            _is_number(cell) and (scaled or cells.success(cell) is None) for cell in own
        )
        if table.format == SHEET and not is_grade:
            self._check_kind()

    def _trials_column(self) -> Column | None:
        """Unless the results are verdicts, beside which it must mean something else."""
        table = self._table
        others = [c for c in table.having("trials", "failures") if c not in self.columns]
        if not others or self._said or table.across in ("trial", "scene"):
            return None
        column, numbers = others[0], [cells.number(cell) for cell in table.values(others[0])]
        if max(filter(None, numbers), default=0) <= 1 and not self._is_plural():
            return None
        numeric = all(map(_is_number, self.values))
        if numeric and ("trials" in table.said or self._above_one):
            return column
        if "trial" in table.roles or numbers[:3] in ([1, 2, 3], [0, 1, 2]):
            return None
        if numeric and (self._rates or self._is_plural() or not self._several):
            return column
        raise NeedsOptions(
            f"{table}: {column} may give the trials behind each row. If so, write the results as "
            "counts, such as 7/10. If each row is one rollout, leave it aside",
            *("--column", f"other={column.title}"),
        )

    def _is_plural(self) -> bool:
        return bool(re.search("^(n|num|total)|successes|count$", key_of(self.columns[0].title)))

    def _are_rollouts(self) -> bool:
        """A policy has several at a task, and they are numbered or some are plain verdicts."""
        table = self._table
        plain = any(cells.success(cell) is not None for cell in self.values)
        if table.across in ("trial", "scene"):
            return plain
        # Rates differ by their seed, or by a column such as `epoch`.
        apart = [] if table.having("trial", "scene") else [*table.having("seed"), *table.free()]
        several = table.repeats([*table.having(*NAMES), *apart])
        return (
            several and self.columns != table.having("rate") and (plain or "trial" in table.roles)
        )

    def _check_kind(self) -> None:
        """70% or 3/5 is a grade in a rollout's row, and a rate or a count in a policy's."""
        table, name = self._table, self.columns[0].name
        roles = [*(f"success={column.name}" for column in self.columns), f"progression={name}"]
        as_grades = [word for role in roles for word in ("--column", role)]
        scores = "score" in key_of(name) and self._several and "success" not in table.said
        if self._fractions and ((numbers := table.having("trial")) or scores):
            as_counts = f"other={numbers[0].title}" if numbers else f"success={name}"
            raise NeedsOptions(
                f"{table}: {some(self.values)} under {name!r} may be counts, or the grades of "
                f"single rollouts. For counts, give --column {shlex.quote(as_counts)}. For grades",
                *as_grades,
            )
        doubtful = self.graded or (self._is_plural() and not (table.across or self.counts))
        if doubtful and not (self._said or self._are_rollouts()):
            # A workbook's summary is left aside, so what may be rollouts must not pass for one.
            several = self._several and (
                table.across or table.repeats(table.having(*NAMES, "seed"))
            )
            summary = self.columns == table.having("rate") or not several
            raise (OnlyRates if summary else InputError)(
                f"{table}: {some(self.values)} under {name!r} look like rates or counts, and the "
                "number of trials is missing. Write each as 7/10, or name its column with --column "
                f"trials=HEADER. If each is one rollout's grade, add {shlex.join(as_grades)}"
            )

    def of(self, row: Row, column: Column) -> Tally | None:
        """None if the cell stands for no rollout."""
        cell = row.cells[column.at]
        if isinstance(cell, cells.Merged) and cell:
            raise InputError(f"{at(row, column)} is merged with the row above; give each its own")
        if cells.is_date(cell) and not self._said:
            raise InputError(
                f"{at(row, column)} is a date, which a spreadsheet may have made of a count such "
                "as 7/10; format the column as text, and type the counts again"
            )
        if self.counts:
            return None if cells.is_blank(cell) else self._count(row, column)
        if not cell:
            return self._blank(row, column)
        if (column, cell) not in self._known:
            self._known[column, cell] = self._verdict(row, column, read(row, column, str))
        return self._known[column, cell]

    def _blank(self, row: Row, column: Column) -> Tally:
        ticked = [cells.success(row.cells[c.at]) for c in self._table.having("failures")]
        if self._options.blank == "failure" or any(ticked):
            return Tally(0, 1, 0.0 if self.graded else None)
        if self._table.across and not self._options.blank:
            raise NeedsOptions(
                f"{at(row, column)} is empty, which in a grid of trials may be a failure or "
                "a trial that was not scored. Say which, with --blank failure or --blank unscored",
                *("--blank", "failure"),
            )
        return Tally(0, 0)

    def _verdict(self, row: Row, column: Column, cell: str) -> Tally:
        said = cells.plain(cell) in self._said
        if cells.is_unknown(cell) and not said:
            return Tally(0, 0)
        if self._said:
            return Tally(said, 1)
        if self.graded and _is_number(cell):
            grade = read(row, column, lambda cell: cells.share(cell, column.title))
            return Tally(grade == 1, 1, grade)
        if (success := self._says(cell)) is None:
            likely = [v for v in self.values if self._says(v) or v.casefold() == "s"]
            raise NeedsOptions(
                f"{at(row, column)} is neither a success nor a failure. The column holds "
                f"{some(self.values, 12)}. Mend it, or name each value that is a success",
                *(word for value in likely or ["VALUE"] for word in ("--success", value)),
            )
        return Tally(success, 1, float(success) if self.graded else None)

    def _says(self, cell: str) -> bool | None:
        if self._inverted and self._marks & set("✓✔✅☑√") and cells.folded(cell) in "✗✘❌✕✖×x":
            return True  # Beside ticks, a cross is a no.
        others, meaning = _BESIDE.get(cells.folded(cell), ("", None))
        plain = not self._inverted and self._marks & set(others)
        return meaning if plain else cells.success(cell, self._inverted)

    def _count(self, row: Row, column: Column) -> Tally:
        cell = row.cells[column.at]
        found = cells.out_of(cell)
        trials = read(row, self._of, cells.whole) if self._of else None
        if not found and trials is not None and not self._rates:
            stated = read(row, column, cells.whole) or 0
            trials += stated if self._of in self._table.having("failures") else 0
            found = trials - stated if self._inverted else stated, trials
        elif not found and trials:
            title = "%" if self._above_one or "%" in column.title else ""
            share = read(row, column, lambda cell: cells.share(cell, title)) or 0
            shown, near = cell.removesuffix("%") + "%" * bool(title), round(share * trials)
            fits = [k for k in (near - 1, near, near + 1) if cells.states(shown, k, trials)]
            if abs(share * trials - near) > 1e-6 and fits != [near]:
                raise InputError(
                    f"{at(row, column)} is no one count of {trials} trials; write it as 7/10"
                )
            found = near, trials
        if not found or not 0 <= found[0] <= found[1] or trials not in (None, found[1]):
            raise InputError(
                f"{at(row, column)} is not a count of successes among the row's trials, as 7/10 is"
            )
        return Tally(*found, counted=True)


def _is_number(cell: str) -> bool:
    return cells.number(cell.removesuffix("%").strip()) is not None or bool(cells.out_of(cell))
