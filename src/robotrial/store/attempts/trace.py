"""An attempt's trace: appended a row at a time during the rollout, and Parquet after it.

Row 0 is the start. Row k holds action k and the host as that action left it.
"""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.store.files import UNFINISHED, content, sync

JOURNAL = "trace.msgpack"
TRACE = "trace.parquet"
_ROWS_A_BATCH = 2048
_MOST_ROWS = 1_000_000
_WHOLE = True
"""Ends each record of the journal."""
_PLAIN = (pa.BooleanArray, pa.Int64Array, pa.DoubleArray)
_SCALARS = {"b": pa.bool_(), "i": pa.int64(), "u": pa.int64(), "f": pa.float64()}


class Journal:
    """Each row goes to the operating system at once, so a kill loses at most the one in hand."""

    def __init__(self, folder: Path, units: Mapping[str, str]) -> None:
        self._file = (folder / JOURNAL).open("xb")
        self._pack = msgpack.Packer(default=_plain).pack
        self._units = dict(units)
        self._names: list[str] = []

    def append(self, row: Mapping[str, Any]) -> None:
        if not self._names:
            self._names = list(row)
            columns = {name: _kind(value) for name, value in row.items()}
            self._file.write(self._pack([columns, self._units, _WHOLE]))
        self._file.write(self._pack([*(row[name] for name in self._names), _WHOLE]))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def to_parquet(folder: Path) -> int:
    """Turns the journal, as far as it is whole, into Parquet. Returns the number of rows."""
    journal, trace = folder / JOURNAL, folder / TRACE
    if journal.exists():
        batches = _batches(journal)
        if (first := next(batches, None)) is not None:
            unfinished = folder / (TRACE + UNFINISHED)
            texts = [field.name for field in first.schema if pa.types.is_dictionary(field.type)]
            with pq.ParquetWriter(
                unfinished, first.schema, use_dictionary=texts, write_statistics=False
            ) as writer:
                writer.write_table(first)
                for batch in batches:
                    writer.write_table(batch)
            sync(unfinished)
            unfinished.replace(trace)
        journal.unlink()
    return int(pq.read_metadata(trace).num_rows) if trace.exists() else 0


def read_trace(folder: Path, columns: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
    """The columns asked for that the trace has; vectors are 2-D. Empty if there is no trace."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            return ParquetTrace(folder).named(columns)
    except (OSError, pa.ArrowException) as error:
        problem = f"{folder / TRACE} is damaged ({error}); restore it from a copy"
        raise InputError(problem) from error
    if not (folder / JOURNAL).exists() or not (batches := list(_batches(folder / JOURNAL))):
        return {}
    table = pa.concat_tables(batches)
    return {
        name: _array(column)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if columns is None or name in columns
    }


def reward_totals(trace: Mapping[str, NDArray[Any]], steps: int) -> dict[str, float]:
    """A result's `sum_reward` and `max_reward`: of the rollout's steps, and so not of retention.
    Empty if none of them has a reward. The sum is correctly rounded, so every machine agrees."""
    rewards = trace.get("reward", np.empty(0))[1 : steps + 1]
    if not len(given := rewards[np.isfinite(rewards)]):
        return {}
    return {"sum_reward": math.fsum(given), "max_reward": float(given.max())}


class ParquetTrace:
    """For reading a few columns of many traces, where opening each is most of the cost."""

    def __init__(self, folder: Path) -> None:
        self._reader = pq.ParquetReader()
        self._reader.open(pa.BufferReader(content(f"{folder}/{TRACE}")), pre_buffer=False)
        if self._reader.metadata.num_rows > _MOST_ROWS:
            raise InputError(f"more rows than the limit of {_MOST_ROWS:,}")
        self.names: list[str] = [path[0] for path in self._reader.column_paths]

    def columns(self, prefixes: tuple[str, ...]) -> dict[str, NDArray[Any]]:
        """Those whose names start with one of `prefixes`."""
        return self._read(self._places(prefixes))

    def named(self, names: Collection[str] | None) -> dict[str, NDArray[Any]]:
        """Those of these that it has, or all."""
        return self._read({at: n for at, n in enumerate(self.names) if names is None or n in names})

    def _read(self, wanted: dict[int, str]) -> dict[str, NDArray[Any]]:
        table = self._reader.read_all(list(wanted), use_threads=False)
        return dict(zip(wanted.values(), map(_array, table.columns), strict=True))

    def first_row(self, prefixes: tuple[str, ...]) -> dict[str, Any]:
        """As Python's own numbers and lists."""
        if not (wanted := list(self._places(prefixes))):
            return {}
        batches = self._reader.iter_batches(1, [0], wanted, use_threads=False)
        return dict(next(batches).to_pylist()[0])

    def _places(self, prefixes: tuple[str, ...]) -> dict[int, str]:
        return {at: name for at, name in enumerate(self.names) if name.startswith(prefixes)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim:
        return value.astype("<f8", copy=False).tobytes()
    return value.item()


def _kind(value: Any) -> int | str:
    """A vector's length, or numpy's letter for a scalar's type."""
    array = np.asarray(value)
    return array.size if array.ndim else array.dtype.kind


def _records(journal: Path) -> Iterator[list[Any]]:
    """Up to the first that a kill cut short, or that a power cut filled with zeros."""
    with journal.open("rb") as file, suppress(ValueError):
        for record in msgpack.Unpacker(file):
            if not (isinstance(record, list) and record and record.pop() is _WHOLE):
                return
            yield record


def _batches(journal: Path) -> Iterator[pa.Table]:
    records = _records(journal)
    try:
        kinds, units = next(records, ({}, {}))
        metadata = {"units": json.dumps(units)}
        while batch := list(islice(records, _ROWS_A_BATCH)):
            columns = zip(kinds.values(), zip(*batch, strict=True), strict=True)
            yield pa.table([_column(*c) for c in columns], names=list(kinds), metadata=metadata)
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{journal} is damaged, or its host changed the kind or length of a value ({error}). "
            "Its attempt is void; delete this file to go on"
        ) from error


def _column(kind: int | str, values: Sequence[Any]) -> pa.Array:
    if kind == "U":
        # A few names recur on every row, and are far quicker to read back once each.
        return pa.array(values, pa.string()).dictionary_encode()
    if isinstance(kind, str):
        return pa.array(values, _SCALARS[kind])
    return pa.FixedSizeListArray.from_arrays(np.frombuffer(b"".join(values), "<f8"), kind)


def _array(column: pa.ChunkedArray) -> NDArray[Any]:
    """Arrow's own conversion imports pandas, which costs more than reading most runs."""
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if type(whole) is pa.DoubleArray and len(whole) and not whole.null_count:
        return np.from_dlpack(whole)
    if isinstance(whole, pa.DictionaryArray) and not whole.null_count:
        return np.array(whole.dictionary.to_pylist(), dtype=object).take(
            np.from_dlpack(whole.indices).astype(int)
        )
    shape: tuple[int, ...] = (len(whole),)
    if isinstance(whole, pa.FixedSizeListArray):
        whole, shape = whole.values, (len(whole), -1)
    if whole.null_count or not len(whole) or not isinstance(whole, _PLAIN):
        return np.asarray(whole).reshape(shape)
    if isinstance(whole, pa.BooleanArray):
        bits = np.unpackbits(np.frombuffer(whole.buffers()[1], np.uint8), bitorder="little")
        return bits[whole.offset : whole.offset + len(whole)].view(bool).reshape(shape)
    return np.from_dlpack(whole).reshape(shape)
