"""The CSV files. Booleans are `true` and `false`, and unknown is empty."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

from robotrial.analysis import listings
from robotrial.analysis.results import Results
from robotrial.analysis.trials import Column, Record, Value, features
from robotrial.study.plan import Plan

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")


def spreadsheets(results: Results) -> dict[str, str]:
    trials = results.trials
    records: dict[str, Iterable[Record]] = {
        name: listings.records(trials, name) for name in ("trials", "attempts")
    }
    for name, parts in (("by_task", results.by_task), ("by_prompt", results.by_prompt)):
        records[name] = [
            Record(trials, cell.rows[0], None, cell)
            for cells in parts.values()
            for cell in cells.values()
        ]
    columns = listings.columns(trials.features)
    return {f"{name}.csv": as_csv(columns[name], found) for name, found in records.items()}


def headers(plan: Plan) -> dict[str, str]:
    """The same files with no rows."""
    columns = listings.columns(features(plan))
    return {f"{name}.csv": as_csv(each, ()) for name, each in columns.items() if name != "verdicts"}


def as_csv(columns: Mapping[str, Column], records: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    rows = listings.values(columns, records)
    writer.writerows([None if each is None else _field(each) for each in row] for row in rows)
    return text.getvalue()


def _field(value: Value) -> Value:
    if isinstance(value, bool):
        return "true" if value else "false"
    # A spreadsheet would run such text as a formula. The apostrophe tells it not to.
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value
