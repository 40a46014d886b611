"""Rows, columns and cells that would pass for rollouts or names, and are none."""

import pytest

from robotrial import InputError
from tests.importers.tables import imported, tallies, workbook

HEADER = "policy,task,scene,success,note\n"
ROWS = "a,cup,1,1,average\na,cup,2,0,\na,cup,3,0,\n"
STEPS = "".join(f"a,cup,{n // 4},{n % 4},{int(n == 3)}\n" for n in range(8))


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        (f"{HEADER}{ROWS}a,cup,Summe,1,\n", "'Summe' may be the total"),
        (f"{HEADER}{ROWS}a,cup,4,0,Total\n", "looks like a total"),
        (f"{HEADER}{ROWS}〃,cup,4,0,\n", "is a ditto mark"),
        ("task,scene,a,b,a - b\ncup,1,1,0,1\ncup,2,1,1,0\n", "a comparison of other columns"),
        ("task,scene,a,b,Diff\ncup,1,1,0,1\ncup,2,1,1,0\n", "a comparison of other columns"),
        (f"policy,task,episode,frame_index,success\n{STEPS}", "a row for each step"),
    ],
)
def test_it_is_refused(sheet, words, tmp_path):
    with pytest.raises(InputError, match=words):
        imported(tmp_path, sheet)


@pytest.mark.parametrize(
    ("last", "options", "tally"),
    [
        ("a,cup,4,1,Total", {}, "1/3"),
        ("a,cup,home,0,", {}, "1/4"),
        ("a,cup,home,1,", {"distinct": True}, "2/4"),
    ],
)
def test_a_total_is_left_out_and_a_rollout_kept(last, options, tally, tmp_path):
    assert tallies(imported(tmp_path, f"{HEADER}{ROWS}{last}\n", **options)) == {"a cup": tally}


def test_a_count_that_a_spreadsheet_reduced_is_refused(tmp_path):
    def as_fraction(book):
        book["one"]["C2"].number_format = "# ??/??"

    rows = [("policy", "task", "success"), ("a", "cup", 0.6), ("a", "cup", 1)]
    with pytest.raises(InputError, match="is formatted as a fraction"):
        imported(tmp_path, workbook(tmp_path / "t.xlsx", as_fraction, one=rows))


def with_conditions(conditions):
    rows = (f"a,cup,{name},{n % 2}\n" for n, name in enumerate(conditions.split(",")))
    return "policy,task,condition,success\n" + "".join(rows)


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ("lit,,,dim,,", "row 3.*'as above'"),
        (",,,dim,,", "row 6.*'as above'"),
        ("lit,lit,,lit,dim,dim,dim,dim", "row 4.*forgotten"),
    ],
)
def test_an_empty_condition_that_may_not_be_the_plain_one_is_refused(conditions, words, tmp_path):
    with pytest.raises(InputError, match=words):
        imported(tmp_path, with_conditions(conditions))


@pytest.mark.parametrize("conditions", [",,,dim,dim,dim", "dim,,dim,,dim,"])
def test_otherwise_an_empty_condition_is_the_plain_one(conditions, tmp_path):
    trials = imported(tmp_path, with_conditions(conditions)).plan.trials
    assert sorted(trial.condition for trial in trials) == ["dim"] * 3 + ["standard"] * 3


@pytest.mark.parametrize(
    ("conditions", "distinct"),
    [
        ("1,1.0,1.00,0.5,.5,0.50", {"1", "0.5"}),
        ("dim 2,Dim 2.0,dim 20,dim 20.0", {"dim 2", "dim 20"}),
        ("1.1,1.10,1,1.000,1.0.1", {"1.1", "1.10", "1", "1.000", "1.0.1"}),
    ],
)
def test_a_condition_is_one_however_its_number_is_spelt(conditions, distinct, tmp_path):
    trials = imported(tmp_path, with_conditions(conditions)).plan.trials
    assert {trial.condition for trial in trials} == distinct
