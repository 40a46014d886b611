from datetime import datetime

import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.pooling.vouching import Vouched
from robotrial.core.errors import InputError
from robotrial.importers.build import import_run
from robotrial.reporting.build import write_report
from tests.importers.tables import imported, workbook

BASE = {"A": "1101101101", "B": "0100100100"}
GROWN = {"A": BASE["A"] + "1", "B": BASE["B"] + "0"}
OTHER = {"A": "0111011110", "B": "1000010010"}
KINDS = pytest.mark.parametrize("column", ["scene", "trial", None])


def sheet(results, column=None, order=list, date=None):
    rows = [
        [policy, "t", *([str(n)] if column else []), mark, *([date] if date else [])]
        for policy, marks in results.items()
        for n, mark in enumerate(marks)
    ]
    head = ["policy", "task", column, "success", date and "date"]
    return "\n".join(",".join(filter(None, row)) for row in [head, *order(rows)])


def runs(folder, *sheets):
    return [imported(folder, each, out=f"run{n}") for n, each in enumerate(sheets)]


def tally(*given):
    marks = [row.success for row in pool_runs(given).rows if row.policy == "A"]
    return sum(marks), len(marks)


def doubted(*given):
    """How many results the pool is refused for."""
    with pytest.raises(InputError, match="--distinct") as refusal:
        tally(*given)
    return int(str(refusal.value).split()[0])


@KINDS
def test_a_sheet_sorted_otherwise_may_be_a_copy(tmp_path, column):
    given = runs(tmp_path, sheet(BASE, column), sheet(BASE, column, reversed))
    assert doubted(*given) == 20
    assert tally(*(Vouched(distinct=True).of(run) for run in given)) == (14, 20)


@KINDS
def test_a_run_and_its_own_trials_count_once(tmp_path, column):
    (run,) = runs(tmp_path, sheet(BASE, column))
    write_report([run], tmp_path / "report")
    trials = tmp_path / "report/trials.csv"
    again = imported(tmp_path, trials)
    assert tally(run, again) == tally(again, run) == (7, 10)
    assert {r.scene for r in pool_runs([run, again]).rows} == {
        r.scene for r in pool_runs([run]).rows
    }
    with pytest.raises(InputError, match="repeat the results of"):
        imported(tmp_path, sheet(BASE, column), trials, out="both")


@pytest.mark.parametrize(
    ("column", "order"), [("scene", reversed), ("trial", reversed), (None, list)]
)
def test_a_grown_sheet_may_repeat_all_but_its_new_rows(tmp_path, column, order):
    base, grown = runs(tmp_path, sheet(BASE, column), sheet(GROWN, column, order, date="May"))
    assert doubted(base, grown) == doubted(grown, base) == 20


def test_a_pasted_baseline_and_a_corrected_copy_are_doubted(tmp_path):
    pasted, corrected = OTHER | {"A": BASE["A"]}, {"A": "0101101101", "B": BASE["B"]}
    base, *later = runs(tmp_path, *(sheet(each, "scene") for each in (BASE, pasted, corrected)))
    assert [doubted(base, run) for run in later] == [10, 19]


def test_a_workbook_and_its_export_are_not_counted_twice_in_silence(tmp_path):
    results = {policy: marks * 2 for policy, marks in BASE.items()}
    head, *rows = (row.split(",") for row in sheet(results).splitlines())
    rows = [[*head, "date"], *([*row, datetime(2026, 3, 2)] for row in rows)]
    book = workbook(tmp_path / "t.xlsx", data=rows)
    with pytest.raises(InputError, match="repeat the results of"):
        imported(tmp_path, book, sheet(results, date="2026-03-02"))
    assert doubted(*runs(tmp_path, book, sheet(results, date="03/02/26"))) == 40


@KINDS
def test_honest_sheets_pool_and_never_pair(tmp_path, column):
    first, second = sheet(BASE, column, date="May"), sheet(BASE, column, date="June")
    given = runs(tmp_path, first, second, sheet({"A": OTHER["A"] + "0"}, column))
    assert tally(*given) == (21, 31)
    assert len({row.scene for row in pool_runs(given).rows}) == (31 if column == "scene" else 1)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (sheet(BASE).replace(",", ";"), "repeat the results of"),
        (sheet(BASE, order=sorted), "repeat the results of"),
        (sheet(GROWN), "row 2: this and 19 more repeat the results of"),
    ],
)
def test_a_copy_within_one_import_is_refused(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, sheet(BASE), second)


def test_sheets_that_each_number_their_rows_are_joined(tmp_path):
    assert tally(imported(tmp_path, sheet(BASE, "trial"), sheet(OTHER, "trial"))) == (14, 20)


def test_agreement_that_could_be_chance_is_counted_with_a_note(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, marks in zip(paths, ("1" * 6, "1" * 8), strict=True):
        path.write_text(sheet({"A": marks}))
    made = import_run(paths, tmp_path / "run")
    assert tally(made.run) == (14, 14)
    assert any("6 result(s) match those of a.csv" in note for note in made.notes)
