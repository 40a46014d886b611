"""The rows of a CSV or TSV file."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.roles import find_header, named_in
from robotrial.importers.table import MAX_ROWS_ABOVE, Row, check_count
from robotrial.study.schedule import MAX_TRIALS

_SEPARATORS = ",;\t|"
_SAMPLE = 256 * 1024


def read_delimited(path: Path, content: bytes) -> list[Row]:
    """The separator is the one under which the header can be read."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text; save the table as 'CSV UTF-8' or as XLSX"
        ) from None

    def fit(separator: str) -> tuple[int, int]:
        top: list[Row] = []
        with suppress(InputError):
            top.extend(islice(_rows(path, text[:_SAMPLE], separator), MAX_ROWS_ABOVE + 1))
        return find_header(top)[0]

    rows = list(islice(_rows(path, text, max(_SEPARATORS, key=fit)), 2 * MAX_TRIALS))
    check_count(len(rows) - MAX_ROWS_ABOVE - 1, path)
    return rows


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    # Strict, or a quote left open would swallow the rows below it. That forbids padding.
    text = re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    below_header = False
    for row in count(1):
        line = reader.line_num + 1
        try:
            record = next(reader, None)
        except csv.Error as error:
            # A title is prose, and may use quotation marks as it likes.
            if not below_header and row <= MAX_ROWS_ABOVE:
                continue
            raise InputError(
                f"{_place(path, row, line)}: a quotation mark is left open, or has text after it "
                f'({error}); put quotes round the whole cell, and write "" for each one inside'
            ) from None
        if record is None:
            return
        if any(record) and any(texts := [cells.text(cell) for cell in record]):
            below_header = below_header or (len(texts) > 1 and bool(named_in(texts)))
            yield Row(_place(path, row, line), texts)


def _place(path: Path, row: int, line: int) -> str:
    """They differ below a cell that holds a line break."""
    return f"{path}, row {row}" + (f" (line {line})" if line != row else "")
