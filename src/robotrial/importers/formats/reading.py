"""Telling what kind of source a path is, and reading its tables."""

import hashlib
import json
import math
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from robotrial.core.errors import InputError
from robotrial.documents.document import Document
from robotrial.importers import cells
from robotrial.importers.formats.delimited import read_delimited
from robotrial.importers.formats.inspect_robots import read_inspect_robots
from robotrial.importers.formats.lerobot import DESCRIPTIONS, read_lerobot
from robotrial.importers.formats.older_harness import EVAL, read_results
from robotrial.importers.formats.vla_eval import read_vla_eval
from robotrial.importers.formats.workbook import read_workbook
from robotrial.importers.table import Row, Table, check_count, read_bytes
from robotrial.store.run import MANIFEST

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".sqlite", ".db", ".jsonl")
_EVALUATORS = "results of LeRobot, vla-eval or inspect-robots"


def read_tables(path: Path) -> list[Table]:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path)
    if suffix in (".yaml", ".yml"):
        return [read_results(path, [path])]
    if suffix == ".json":
        if table := _read_json(path):
            return [table]
        raise InputError(f"{path} holds no {_EVALUATORS}; save other results as a table")
    content = read_bytes(path)
    if suffix in _UNREAD:
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV or XLSX")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: an old or password-protected workbook; save it as plain XLSX")
    if content.startswith(b"PK\x03\x04"):
        sheets = read_workbook(path, content)
    else:
        sheets = {"": (_read_parquet if content[:4] == b"PAR1" else read_delimited)(path, content)}
    sha256 = hashlib.sha256(content).hexdigest()
    tables = [Table(path, rows, sha256=sha256, sheet=name) for name, rows in sheets.items() if rows]
    if not tables:
        raise InputError(f"{path} holds no rollouts")
    hidden = (name for name, rows in sheets.items() if rows is None)
    tables[0].notes += [f"Sheet {name!r} is hidden, and is left out." for name in hidden]
    return tables


def _read_folder(folder: Path) -> list[Table]:
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder} is a run already; `robotrial report` reads it")
    if found := sorted(folder.rglob(EVAL)):
        return [read_results(folder, found)]
    patterns = ("*.json", "**/eval_info.json", "**/*_aggregate.json")
    paths = sorted({path for pattern in patterns for path in folder.glob(pattern)})
    if tables := list(filter(None, map(_read_json, paths))):
        return tables
    raise InputError(f"{folder} holds no {EVAL}, and no {_EVALUATORS}; name the file itself")


def _read_parquet(path: Path, content: bytes) -> list[Row]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_count(file.metadata.num_rows, path)
        flat = [each.name for each in file.schema_arrow if not pa.types.is_nested(each.type)]
        # As text first, or a float32's 0.1 would be 0.10000000149.
        columns = [each.cast(pa.string()).to_pylist() for each in file.read(flat).columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet table ({error})") from None
    rows = enumerate([flat, *zip(*columns, strict=True)])
    return [Row(f"{path}, row {n}", [cells.text(cell or "") for cell in row]) for n, row in rows]


def _read_json(path: Path) -> Table | None:
    content = read_bytes(path)
    document, sha256 = _parsed(path, content), hashlib.sha256(content).hexdigest()
    keys = set(document.data) if isinstance(document.data, dict) else set()
    if keys & {"per_task", "per_episode"}:
        beside = path.with_name(DESCRIPTIONS)
        words = _parsed(beside, read_bytes(beside)) if beside.exists() else None
        table = read_lerobot(document, sha256, words)
        table.fallbacks["task"] = "task"
    elif keys >= {"benchmark", "tasks"}:
        table = read_vla_eval(document, sha256)
    elif keys >= {"eval", "samples"}:
        table = read_inspect_robots(document, sha256)
    else:
        return None
    table.sha256 = sha256
    return table


def _parsed(path: Path, content: bytes) -> Document:
    try:
        data = json.loads(content, parse_constant=lambda _: None, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON, perhaps cut short: {error}") from None
    return _Json(str(path), path.resolve().parent, data)


def _finite(text: str) -> float | None:
    return float(text) if math.isfinite(float(text)) else None


class _Json(Document):
    """JSON has no lines to point at, so an error gives the path to its value."""

    def error(self, place: tuple[str | int, ...], message: str) -> InputError:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
        return InputError(f"{self.name}, at {path.lstrip('.')}: {message}")
