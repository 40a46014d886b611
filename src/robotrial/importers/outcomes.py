"""Settling what a table's results are: verdicts, partial credit or counts."""

import re
from typing import NamedTuple

from robotrial.errors import InputError
from robotrial.importers import cells
from robotrial.importers.roles import NAMES, key_of
from robotrial.importers.table import SHEET, Column, Options, Row, Table, Unsettled, at, read, some

_BESIDE = {
    "x": ("✓✔✅☑√o○", False),
    "o": ("x×", True),
    "○": ("x×", True),
    "s": ("f", True),
    "p": ("f", True),
}
"""Marks that are plain only beside one of some others, and whether each is then a success."""


class Outcome(NamedTuple):
    successes: int
    trials: int
    """0 if it is unscored."""
    grade: float | None = None
    counted: bool = False


class OnlyRates(Unsettled):
    """A rate says nothing without its number of trials."""


class Outcomes:
    def __init__(self, table: Table, options: Options) -> None:
        self._table, self._options = table, options
        self.columns = table.having("success") or table.having("failures") or table.having("rate")
        self._inverted = "success" not in table.roles and "failures" in table.roles
        self._said = {cells.plain(cells.text(value)) for value in options.success}
        found = (cell for column in self.columns for cell in table.values(column))
        self.values = [cell for cell in dict.fromkeys(found) if not cells.is_blank(cell)]
        self._marks = set(map(cells.folded, self.values))
        self._known: dict[tuple[Column, str], Outcome] = {}
        own = [] if self._said else self.values
        self._partial = [cell for cell in own if cells.success(cell) is None and _is_number(cell)]
        self._rates = self.columns == table.having("rate") or any(
            "%" in cell + self.columns[0].title or (cells.number(cell) or 0) % 1 for cell in own
        )
        self._percent = any((cells.number(cell) or 0) > 1 for cell in own)
        self._of = self._trials_column()
        is_grade = bool(set(self.columns) & set(table.having("progression")))
        self._fractions = not is_grade and any(map(cells.out_of, own))
        self.counts = self._fractions or self._of is not None
        self.graded = not self.counts and (bool(self._partial) or self._rates)
        if table.format == SHEET and not is_grade:
            self._check_kind()

    def _trials_column(self) -> Column | None:
        """Unless the results are verdicts, beside which it must mean something else."""
        table = self._table
        others = [c for c in table.having("trials", "failures") if c not in self.columns]
        if not others or self._said or table.across in ("trial", "scene"):
            return None
        column, numbers = others[0], [cells.number(cell) for cell in table.values(others[0])]
        if not all(map(_is_number, self.values)):
            return None
        if max(filter(None, numbers), default=0) <= 1 and not self._is_plural():
            return None
        said = any(each.startswith("trials") for each in self._options.column)
        if said or any((cells.number(cell) or 0) > 1 for cell in self.values):
            return column
        if "trial" in table.roles or numbers[:3] in ([1, 2, 3], [0, 1, 2]):
            return None
        if self._rates or self._is_plural() or not self._repeats(*NAMES):
            return column
        raise Unsettled(
            f"{table}: {column} may give the trials behind each result, or each row may be one "
            f"rollout. If it is, give --column other={column.title} in place of the last option",
            *("--column", f"trials={column.title}"),
        )

    def _is_plural(self) -> bool:
        return bool(re.search("^(n|num|total)|successes|count$", key_of(self.columns[0].title)))

    def _repeats(self, *roles: str) -> bool:
        columns, rows = self._table.having(*roles), self._table.rows
        return len({tuple(row.cells[c.at] for c in columns) for row in rows}) < len(rows)

    def _check_kind(self) -> None:
        """70% or 3/5 is a grade in a rollout's row, and a rate or a count in a policy's."""
        table, name = self._table, self.columns[0].name
        as_grades = ("--column", f"success={name}", "--column", f"progression={name}")
        if self._fractions and (numbers := table.having("trial")):
            raise Unsettled(
                f"{table}: {some(self.values)} under {name!r} may be counts, or the grades of the "
                f"rollouts that {numbers[0]} numbers. For counts, give --column "
                f"other={numbers[0].title}. For grades",
                *as_grades,
            )
        doubtful = self._partial or self._rates or (self._is_plural() and not table.across)
        one_each = table.having("trial", "scene") or table.across in ("trial", "scene")
        if doubtful and not (
            self.counts or self._said or one_each or self._repeats(*NAMES, "seed")
        ):
            raise OnlyRates(
                f"{table}: {some(self.values)} under {name!r} look like rates or counts, and the "
                "number of trials is missing. Write each as 7/10, or name its column with --column "
                "trials=HEADER. If each row is one rollout with partial credit",
                *as_grades,
            )

    def of(self, row: Row, column: Column) -> Outcome | None:
        """None if the cell stands for no rollout."""
        cell = row.cells[column.at]
        if isinstance(cell, cells.Merged) and cell:
            raise InputError(f"{at(row, column)} is merged with the row above; give each its own")
        if self.counts:
            return None if cells.is_blank(cell) else self._count(row, column)
        if not cell:
            return self._blank(row, column)
        if (column, cell) not in self._known:
            self._known[column, cell] = self._verdict(row, column, read(row, column, str))
        return self._known[column, cell]

    def _blank(self, row: Row, column: Column) -> Outcome:
        ticked = [cells.success(row.cells[c.at]) for c in self._table.having("failures")]
        if self._options.blank == "failure" or any(ticked):
            return Outcome(0, 1, 0.0 if self.graded else None)
        if self._table.across and not self._options.blank:
            raise Unsettled(
                f"{at(row, column)} is empty, which in a grid of trials may be a failure or "
                "a trial that was not scored. Say which, with --blank failure or --blank unscored",
                *("--blank", "failure"),
            )
        return Outcome(0, 0)

    def _verdict(self, row: Row, column: Column, cell: str) -> Outcome:
        if self._said:
            return Outcome(cells.plain(cell) in self._said, 1)
        if cells.is_unknown(cell):
            return Outcome(0, 0)
        graded = self.graded
        if graded and _is_number(cell):
            grade = read(row, column, lambda cell: cells.share(cell, cells.narrow(column.title)))
            return Outcome(grade == 1, 1, grade)
        success = cells.success(cell)
        others, meaning = _BESIDE.get(cells.folded(cell), ("", None))
        if success is None and self._marks & set(others):
            success = meaning
        if success is None:
            likely = [v for v in self.values if cells.success(v) or v.casefold() == "s"] or [
                "VALUE"
            ]
            raise Unsettled(
                f"{at(row, column)} is neither a success nor a failure. The column holds "
                f"{some(self.values, 12)}. Mend it, or name each value that is a success",
                *(word for value in likely for word in ("--success", value)),
            )
        # Under `Failed`, a yes is a failure, but so is the word.
        if self._inverted and not re.match("succ|unsucc|fail|pass|ok", cell.casefold()):
            success = not success
        return Outcome(success, 1, float(success) if graded else None)

    def _count(self, row: Row, column: Column) -> Outcome:
        cell = row.cells[column.at]
        found = cells.out_of(cell)
        trials = read(row, self._of, cells.whole) if self._of else None
        if not found and trials is not None and not self._rates:
            stated = read(row, column, cells.whole) or 0
            trials += stated if self._of in self._table.having("failures") else 0
            found = trials - stated if self._inverted else stated, trials
        elif not found and trials:
            title = "%" if self._percent or "%" in column.title else ""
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
        return Outcome(*found, counted=True)


def _is_number(cell: str) -> bool:
    return cells.number(cell.removesuffix("%").strip()) is not None or bool(cells.out_of(cell))
