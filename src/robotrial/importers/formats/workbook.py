"""The rows of each sheet of an XLSX file.

python-calamine is quicker, but gives an empty cell for `#REF!` and for a formula without a saved
result, and does not show which cells are sums or percentages.
"""

import html
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import coordinate_to_tuple

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.table import MAX_COLUMNS, MAX_ROWS_ABOVE, Row, check_count

MAX_UNZIPPED_BYTES = 256 * 2**20
_LAST_ROW = 1_048_576
# openpyxl's streaming reader tells of neither, and its other reader makes an object of every
# cell that a merge covers.
_MERGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+[0-9]+):[A-Z]+([0-9]+)"')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)><f[^<>]*?(?:/>|>([^<]*)</f>)(?:<v>([^<]*))?'
)


def read_workbook(path: Path, content: bytes) -> dict[str, list[Row] | None]:
    """A hidden sheet has None."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            # They are about styles and extensions, which do not matter here.
            warnings.simplefilter("ignore")
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"{path}: unzips to more than the limit of {MAX_UNZIPPED_BYTES // 2**20} MiB; "
                    "save the sheet as CSV"
                )
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {
                sheet.title: list(_rows(path, sheet, archive.read(sheet._worksheet_path)))
                if sheet.sheet_state == "visible"
                else None
                for sheet in book.worksheets
            }
    except InputError:
        raise
    except Exception as error:
        # A damaged workbook raises whatever its zip, XML or number parser happens to.
        raise InputError(
            f"{path}: not a readable XLSX workbook ({error}); save it again as XLSX or CSV"
        ) from error


def _rows(path: Path, sheet: Any, xml: bytes) -> Iterator[Row]:
    merges = {coordinate_to_tuple(top.decode()): int(end) for top, end in _MERGE.findall(xml)}
    formulas: dict[int, dict[int, str]] = defaultdict(dict)
    for letter, number, kind, formula, saved in _FORMULA.findall(xml):
        row, column = coordinate_to_tuple((letter + number).decode())
        if re.search(
            rb"(SUM|AVERAGE|COUNT)\w*\([^!]*\b%b\$?\d+:\$?%b\$?\d" % (letter, letter), formula
        ):
            formulas[row][column - 1] = cells.Summed(saved.decode() or "=")
        elif not saved and b't="str"' not in kind:
            formulas[row][column - 1] = cells.Uncalculated("=" + html.unescape(formula.decode()))
    # Some programs write a wrong size, at which the reader would stop.
    sheet.reset_dimensions()
    spans: dict[int, tuple[int, str]] = {}
    count = 0
    for row, found in enumerate(sheet.iter_rows(max_row=_LAST_ROW), start=1):
        texts = [_text(cell) for cell in found[: MAX_COLUMNS + 1]]
        for index, formula in formulas.get(row, {}).items():
            texts[index : index + 1] = [formula]
        if not any(texts):
            continue
        count += 1
        check_count(count - MAX_ROWS_ABOVE - 1, path)
        spans = {index: span for index, span in spans.items() if span[0] >= row}
        texts += [""] * (max(spans, default=0) + 1 - len(texts))
        for index, text in enumerate(texts):
            if index in spans:
                texts[index] = cells.Merged(spans[index][1])
            elif (row, index + 1) in merges:
                spans[index] = merges[row, index + 1], text
        yield Row(f"{path}, sheet {sheet.title!r}, row {row}", texts)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    # A quoted or escaped % in a format is only a suffix, and does not scale the number.
    if type(value) in (int, float) and "%" in (style := cell.number_format):
        scale = 1 if re.search(r'\\%|"\s*%\s*"', style) else 100
        return f"{(Decimal(str(value)) * scale).normalize():f}%"
    if type(value) in (int, float) and "?/" in cell.number_format:
        return cells.Reduced(value)
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    return cells.text(str(value))
