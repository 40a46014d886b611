"""The short cuts of a hand-kept sheet: titles, headings over blocks, and names typed once."""

from collections import Counter
from itertools import pairwise

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.roles import find_header, named_in
from robotrial.importers.table import MAX_COLUMNS, MAX_ROWS_ABOVE, Column, Options, Row, Table, at

HEADINGS = ("block heading", "block subheading")
"""The titles of the columns that are made of the headings over blocks of rows."""
_PLAIN = 7
_Block = dict[tuple[int, int], str]
"""The headings that a row lies under, by level."""


def take_header(table: Table, options: Options) -> None:
    """Leaves only the rows below it, each of its width, without comments or the header again."""
    (named, _), top = find_header(table.rows[: MAX_ROWS_ABOVE + 1], options.column)
    if not (named or table.sheet) and len(table.rows[top].cells) < 2 < len(table.rows[-1].cells):
        raise InputError(f"{table}: no header within the limit of {MAX_ROWS_ABOVE} rows above it")
    header = table.rows[top]
    if any(header.cells[MAX_COLUMNS:]):
        raise InputError(f"{header.place}: more columns than the limit of {MAX_COLUMNS}")
    titles, same = header.cells[:MAX_COLUMNS], _titles(header)
    width, rows = len(titles), []
    block: _Block = {}
    lone: list[Row] = []
    for n, row in enumerate(table.rows):
        if row is header or (n > top and len(same) > 1 and _is_header(row, same)):
            block = _headed(block, lone)
            lone = []
        elif row.cells.count("") == len(row.cells) - 1 and len(same) > 1:
            lone.append(row)
        elif n > top:
            rows += [(each, block) for each in lone if not _is_marked(each)]
            block = _headed(block, list(filter(_is_marked, lone))) if lone else block
            rows.append((row, block))
            lone = []
    rows += [(each, block) for each in lone if not _is_marked(each)]
    used = list({id(block): block for _, block in rows}.values())
    levels = sorted(k for k in set().union(*used) if len({b.get(k) for b in used}) > 1)
    # A plain line below a marked heading is only its subtitle.
    levels = [level for level in levels if level[0] < _PLAIN] or levels
    for row, block in rows:
        if beyond := [i for i in range(width, len(row.cells)) if row.cells[i]]:
            raise InputError(
                f"{at(row, Column(beyond[0], ''))} lies beyond the header; name that column, or "
                "put quotes round a cell that holds the separator"
            )
        row.cells[width:] = [""] * (width - len(row.cells)) + [block.get(k, "") for k in levels[:2]]
    table.rows = [row for row, _ in rows]
    table.columns = [Column(*each) for each in enumerate([*titles, *HEADINGS[: len(levels)]])]


def _is_marked(row: Row) -> bool:
    return max(row.cells).startswith(("#", "```"))


def _headed(before: _Block, rows: list[Row]) -> _Block:
    """A heading's level is its number of #, and then how many of that number follow it."""
    found: _Block = {}
    following: Counter[int] = Counter()
    for line in (max(row.cells) for row in reversed(rows)):
        if not line.startswith("```"):
            depth = len(line) - len(line.lstrip("#")) or _PLAIN
            found[depth, -following[depth]] = line.strip("#: ")
            following[depth] += 1
    return {k: line for k, line in before.items() if not found or k < min(found)} | found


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
    rows = [row for row in rows if any(row.key(own))]
    headings = [column for column in names if _heads_blocks(rows, column)]
    if not headings:
        return set()
    starts = [any(row.key(headings)) for row in rows]
    beside = []
    settings = table.having("condition", "instruction", "seed", "checkpoint")
    for column in (*settings, *table.free()):
        typed = [bool(row.cells[column.at]) for row in rows]
        if any(typed) and not all(typed):
            if all(start for start, here in zip(starts, typed, strict=True) if here):
                beside.append(column)
            elif column in settings:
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


def check_empty_conditions(table: Table) -> None:
    """An empty condition is the plain one, against which every other is set. So it must not be
    one that was typed once above its rows, or forgotten."""
    for column in table.having("condition"):
        typed = [bool(row.cells[column.at]) for row in table.rows]
        uses = Counter(cells.folded(row.cells[column.at]) for row in table.rows)
        if not (empty := uses.pop("", 0)) or not uses:
            continue
        below = [typed[n + 1 : n + 3] for n, here in enumerate(typed) if here]
        if all(each == [False, False] for each in below):
            row, doubt = table.rows[typed.index(True) + 1], "may or may not mean 'as above'"
        elif 3 * empty <= min(uses.values()):
            row, doubt = table.rows[typed.index(False)], "may have been forgotten"
        else:
            continue
        raise InputError(
            f"{at(row, column)} is empty, which {doubt}; fill in that column on every row, with "
            "'standard' for the plain condition"
        )


def _heads_blocks(rows: list[Row], column: Column) -> bool:
    typed = [bool(row.cells[column.at]) for row in rows]
    return bool(typed) and typed[0] and not any(a and b for a, b in pairwise([*typed, True]))
