"""The short cuts of a hand-kept sheet: titles, headings over blocks, and names typed once."""

from itertools import pairwise

from robotrial.errors import InputError
from robotrial.importers import cells
from robotrial.importers.roles import ROLES, find_header, named_in
from robotrial.importers.table import (
    MAX_COLUMNS,
    MAX_ROWS_ABOVE,
    Column,
    Options,
    Row,
    Table,
    at,
)

HEADING = "heading"
"""The title of the column that is made of the headings over blocks of rows."""


def take_header(table: Table, options: Options) -> None:
    """Leaves only the rows below it, each of its width, without comments or the header again."""
    (named, _), top = find_header(table.rows[: MAX_ROWS_ABOVE + 1], options.column)
    if not (named or table.sheet) and len(table.rows[top].cells) < 2 < len(table.rows[-1].cells):
        raise InputError(f"{table}: no header within the limit of {MAX_ROWS_ABOVE} rows above it")
    header, rows = table.rows[top], table.rows[max(top - 1, 0) :]
    if any(header.cells[MAX_COLUMNS:]):
        raise InputError(f"{header.place}: more columns than the limit of {MAX_COLUMNS}")
    titles, same = header.cells[:MAX_COLUMNS], _titles(header)
    width, heading = len(titles), ""
    table.rows, headings = [], []
    is_header = [len(same) > 1 and _is_header(row, same) for row in rows]
    for n, (row, again) in enumerate(zip(rows, is_header, strict=True)):
        if again or row is header:
            continue
        lone = row.cells.count("") == len(row.cells) - 1 and len(same) > 1
        if lone and (any(is_header[n + 1 : n + 2]) or max(row.cells).startswith(("#", "```"))):
            heading = max(row.cells).strip("#`: ")
        elif n or not top:
            if any(row.cells[width:]):
                index = next(i for i in range(width, len(row.cells)) if row.cells[i])
                raise InputError(
                    f"{at(row, Column(index, ''))} lies beyond the header; name that column, or "
                    "put quotes round a cell that holds the separator"
                )
            row.cells[width:] = [""] * (width - len(row.cells))
            table.rows.append(row)
            headings.append(heading)
    if len(set(headings)) > 1:
        titles.append(HEADING)
        for row, heading in zip(table.rows, headings, strict=True):
            row.cells.append(heading)
    table.columns = [Column(*each) for each in enumerate(titles)]


def _titles(row: Row) -> dict[int, str]:
    return {index: cell.casefold() for index, cell in enumerate(row.cells) if cell}


def _is_header(row: Row, first: dict[int, str]) -> bool:
    named = named_in(row.cells)
    if named and _titles(row) == first:
        return True
    repeated = named_in(cell for _, cell in _titles(row).items() & first.items()) if named else ()
    numbers = (cells.number(cell) is not None for cell in row.cells)
    if len(repeated) > 1 or (len(named) > 2 and not any(numbers)):
        raise InputError(f"{row.place}: a second header, unlike the first; split the file")
    return False


def fill_down(table: Table, rows: list[Row]) -> set[Column]:
    """Repeats a name that is typed once above its rows, and whatever is typed once beside it.

    A name that was forgotten must not be filled in, nor a row of totals. So every name needs an
    empty cell below it, and a row is filled only if its own number or name follows the one above.
    """
    numbering, names = table.having("scene", "trial"), table.having("policy", "suite", "task")
    own = numbering or [*names, *table.having("condition")]
    rows = [row for row in rows if any(row.cells[column.at] for column in own)]
    headings = [column for column in names if _heads_blocks(rows, column)]
    if not headings:
        return set()
    starts = [any(row.cells[column.at] for column in headings) for row in rows]
    beside = []
    scores = set(table.having(*ROLES, "checks")) - set(
        table.having("condition", "instruction", "seed", "checkpoint")
    )
    for column in (column for column in table.columns if column not in scores):
        typed = [bool(row.cells[column.at]) for row in rows]
        if any(typed) and not all(typed):
            if all(start for start, here in zip(starts, typed, strict=True) if here):
                beside.append(column)
            elif column in table.having("condition", "instruction", "seed", "checkpoint"):
                raise InputError(
                    f"{at(rows[typed.index(False)], column)} is empty, which may or may not mean "
                    "'as above'; fill in that column on every row"
                )
    above = dict.fromkeys([*headings, *beside], "")
    for (before, row), start in zip(pairwise([rows[0], *rows]), starts, strict=True):
        numbers = [[cells.number(each.cells[c.at]) for each in (before, row)] for c in numbering]
        steps = [b - a for a, b in numbers if a is not None and b is not None]
        if start or not steps or 1 in steps:
            above |= {
                c: row.cells[c.at] for c in above if row.cells[c.at] or (start and c in beside)
            }
            for column, cell in above.items():
                row.cells[column.at] = cell
    filled = ", ".join(column.title for column in sorted(above))
    table.notes.append(f"Empty cells repeat the one above, under {filled}.")
    return set(above)


def _heads_blocks(rows: list[Row], column: Column) -> bool:
    typed = [bool(row.cells[column.at]) for row in rows]
    return bool(typed) and typed[0] and not any(a and b for a, b in pairwise([*typed, True]))
