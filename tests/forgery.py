"""Tampering with a run, as a careless author would and as a careful one would."""

import hashlib
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from robotrial.audit.audit import audit_run
from robotrial.programs.teaching.log import LOG, read_log


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def edit(path, change, line=0):
    """`change` alters one line's record in place, or is the keys to set in it."""
    records = [json.loads(text) for text in path.read_text().splitlines()]
    change(records[line]) if callable(change) else records[line].update(change)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def edit_trace(attempt, change):
    """`change` alters the list of rows in place."""
    table = pq.read_table(attempt / "trace.parquet")
    rows = table.to_pylist()
    change(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), attempt / "trace.parquet")


def repeat(run, attempt):
    """A copy of the attempt, as the run's last."""
    last = max(int(path.name[:6]) for path in run.glob("attempts/*"))
    return shutil.copytree(attempt, run / "attempts" / f"{last + 1:06d}-XXXX")


def rewrite_checksums(run):
    records = ("result.json", "verdicts.jsonl", "rulings.jsonl")
    for result in (*run.glob("attempts/*/result.json"), *run.glob("corrected/*/*/result.json")):
        sums = {p.name: sha256(p) for p in result.parent.iterdir() if p.name not in records}
        edit(result, {"sha256": sums})
    for line, entry in enumerate(read_log(run)):
        if entry.kind == "rollout":
            result = run / "corrected" / entry.subject / entry.folder / "result.json"
            edit(run / LOG, {"result_sha256": sha256(result)}, line)
    paths = (*run.glob("*.json*"), *run.glob("attempts/*/*.json*"))
    lines = (f"{sha256(path)}  {path.relative_to(run)}\n" for path in paths)
    (run / "checksums.log").write_text("".join(lines))


def failures(run):
    return [f"{each.check} {each.file}: {each.problem}" for each in audit_run(run).failures]
