"""How long attempts were, on average."""

import csv
import io

from robotrial.analysis.results import analyse
from robotrial.reporting.spreadsheets import spreadsheets
from robotrial.reporting.tables.success import lengths
from robotrial.store.records import End
from tests.synthetic import Take, make_plan, write_run


def test_the_means_are_over_counted_attempts_failures_included(tmp_path):
    takes = [
        Take(True, steps=100, result={"duration_s": 8.0}),
        [Take(None, End.RETAKE, steps=5), Take(False, steps=900, result={"duration_s": 70.0})],
        None,
    ]
    results = analyse([write_run(tmp_path, make_plan(["a"], scenes=3), lambda t: takes[t.scene])])
    for name in ("by_task.csv", "by_prompt.csv"):
        (row,) = csv.DictReader(io.StringIO(spreadsheets(results)[name]))
        assert (row["mean_steps"], row["mean_duration_s"]) == ("500.0", "39.0")
    ((_, entry),) = lengths(results).rows
    assert (entry.text, entry.detail) == ("500.0", "39.0 s")
