import json
import random

import msgpack
import numpy as np
import pyarrow.parquet as pq

from robotrial.core.errors import InputError
from robotrial.store.attempts.trace import JOURNAL, TRACE, Journal, read_trace, to_parquet
from tests.mutation import mangled, mutants


def write(folder, rows):
    journal = Journal(folder, {"force_n": "N"})
    for step in range(rows):
        force_n, held = np.float32(step / 2), np.bool_(step % 2)
        pose = np.array([step, -step], np.float32)
        journal.append(
            {"step": step, "force_n": force_n, "held": held, "who": f"π{step}", "pose": pose}
        )
    journal.close()


def test_a_long_trace_ends_as_parquet_that_any_reader_opens(tmp_path):
    write(tmp_path, 5000)
    assert to_parquet(tmp_path) == 5000 and [path.name for path in tmp_path.iterdir()] == [TRACE]
    table = pq.read_table(tmp_path / TRACE)
    assert table.to_pylist()[4999] == {
        "step": 4999,
        "force_n": 2499.5,
        "held": True,
        "who": "π4999",
        "pose": [4999, -4999],
    }
    assert json.loads(table.schema.metadata[b"units"]) == {"force_n": "N"}
    columns = read_trace(tmp_path, ["pose", "absent"])
    assert list(columns) == ["pose"] and columns["pose"][:, 0].tolist() == list(range(5000))


def test_a_journal_cut_at_any_byte_keeps_its_whole_rows(tmp_path):
    write(tmp_path, 4)
    whole = (tmp_path / JOURNAL).read_bytes()
    counts = []
    for size in range(len(whole) + 1):
        (tmp_path / JOURNAL).write_bytes(whole[:size])
        steps = list(read_trace(tmp_path).get("step", []))
        assert steps == list(range(len(steps)))
        counts.append(len(steps))
    assert counts == sorted(counts) and counts[-2:] == [3, 4]


def test_zeros_left_by_a_power_cut_never_stop_a_recovery(tmp_path):
    write(tmp_path, 4)
    whole = (tmp_path / JOURNAL).read_bytes()
    for size in range(len(whole) + 1):
        (tmp_path / JOURNAL).write_bytes(whole[:size] + bytes(4096))
        (tmp_path / TRACE).unlink(missing_ok=True)
        rows = to_parquet(tmp_path)
        assert list(read_trace(tmp_path).get("step", [])) == list(range(rows))
    assert rows == 4


def test_a_damaged_journal_gives_rows_or_is_named(tmp_path):
    write(tmp_path, 2)
    journal, rng, refused = tmp_path / JOURNAL, random.Random(1), 0
    whole = journal.read_bytes()
    with journal.open("rb") as file:
        records = list(msgpack.Unpacker(file))
    changed = (
        b"".join(map(msgpack.packb, each)) for each in mutants(records) if type(each) is list
    )
    for data in (*changed, *(mangled(whole, rng) for _ in range(300))):
        journal.write_bytes(data)
        try:
            assert len({len(column) for column in read_trace(tmp_path).values()}) <= 1
        except InputError as error:
            refused += JOURNAL in str(error)
    assert refused > 20
