import re

import pytest

from robotrial.core.errors import InputError
from robotrial.importers.build import import_run
from tests.importers.tables import imported, workbook

RIGHT = [
    ("a", "cup", True),
    ("a", "cup", False),
    ("a", "lid", False),
    ("a", "lid", False),
    ("b", "cup", True),
    ("b", "cup", True),
    ("b", "lid", False),
    ("b", "lid", True),
]
TYPED_ONCE = """Model,Task,Trial #,Result
a,cup,1,Success
,,2,Failure
,lid,1,Failure
,,2,Failure

b,cup,1,Success
,,2,Success
,lid,1,Failure
,,2,Success
"""
ACROSS = "Method,Task,Trial 1,Trial 2,Rate\na,cup,1,0,50%\na,lid,0,0\nb,cup,1,1\nb,lid,0,1"
LAYOUTS = {
    "typed once": TYPED_ONCE,
    "across": ACROSS,
    "across under bare numbers": ACROSS.replace("Trial ", ""),
    "across, newest first": "policy,task,#2,#1\na,cup,0,1\na,lid,0,0\nb,cup,1,1\nb,lid,1,0",
    "across and typed once": ACROSS.replace("a,lid", ",lid").replace("b,lid", ",lid"),
}


def results(run):
    return [(o.trial.policy, o.trial.task, o.marks.success) for o in run.outcomes()]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_labs_layout_gives_the_same_rollouts(tmp_path, layout):
    run = imported(tmp_path, LAYOUTS[layout])
    assert results(run) == RIGHT
    assert not run.plan.paired


def test_columns_of_scenes_are_paired(tmp_path):
    assert imported(tmp_path, ACROSS.replace("Trial", "Scene")).plan.paired


def test_what_was_inferred_is_said(tmp_path):
    (tmp_path / "t.csv").write_text(TYPED_ONCE)
    assert import_run([tmp_path / "t.csv"], tmp_path / "run").notes[0] == (
        f"{tmp_path}/t.csv: 8 rollout(s). Read 'Model' as policy, 'Result' as success. "
        "Empty cells repeat the one above, under Model, Task. "
        "Columns kept but not analysed: Trial #."
    )


def test_a_condition_typed_beside_a_name_holds_for_its_rows_only(tmp_path):
    table = "policy,task,condition,trial,success\na,t,dark,1,1\n,,,2,0\na,t,,1,1\n,,,2,1"
    conditions = [o.trial.condition for o in imported(tmp_path, table).outcomes()]
    assert conditions == ["dark", "dark", "standard", "standard"]


def test_sheets_name_their_policy_unless_an_option_does(tmp_path):
    head = ["Task", "Success"]
    path = workbook(tmp_path / "t.xlsx", a=[head, ["cup", 1]], b=[head, ["lid", 0]])
    assert results(imported(tmp_path, path)) == [("a", "cup", True), ("b", "lid", False)]
    run = imported(tmp_path, path, out="named", policy=["c"])
    assert results(run) == [("c", "cup", True), ("c", "lid", False)]


def test_a_looser_word_yields_to_the_proper_one(tmp_path):
    run = imported(tmp_path, "Model,Policy name,task,Outcome,Success?\nbig,a,cup,dropped,no")
    assert results(run) == [("a", "cup", False)]


@pytest.mark.parametrize(
    "title", ["Progression (0-5)", "Progress [/5]", "progress (out of 5)", "Progress（0-5）"]
)
def test_a_header_gives_the_scale_of_its_scores(tmp_path, title):
    run = imported(tmp_path, f"policy,task,success,{title}\na,t,0,1\na,t,0,0\na,t,0,50%")
    assert [o.marks.progression for o in run.outcomes()] == [0.2, 0, 0.5]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TYPED_ONCE + ",,,1", "row 11, column C (Trial #): the cell identifies no rollout"),
        (TYPED_ONCE + ",,12,", "row 11, column A (Model): the cell is empty"),
        (TYPED_ONCE + "Total,,,5", "row 11, column D (Result): '5' is in a row that looks like"),
        (
            "policy,task,trial,success\na,t,1,1\nb,t,2,1\na,t,3,1\n,t,4,0",
            "row 5, column A (policy): the cell is empty",
        ),
        (
            "policy,task,condition,trial,success\na,t,dark,1,1\n,,,2,1\n,,lit,3,1\n,,,4,0",
            "row 3, column C (condition): the cell is empty, which may or may not mean",
        ),
        (ACROSS.replace("1,1", "1,x"), "row 4, column D (Trial 2): 'x' is neither"),
        (ACROSS.replace("Rate", "Progress"), "column E (Progress) cannot be shared"),
        (ACROSS + "\nb,lid,0,1", "row 5: this row is there again, in row 6"),
        ("policy,task,1000,2000\na,t,0,1", "no column is known to hold success"),
        ("policy,task,successes\na,t,1", "the number of trials is missing"),
        ("task,grasp_success,lift_success\nt,0,1", "no column is known to hold success"),
        ("policy,task,success,progress (1-5)\na,t,0,1", "does not start at 0"),
        ("policy,task,success,progress (0-5)\na,t,0,6", "above the header's maximum of 5"),
    ],
)
def test_a_layout_that_could_mean_two_things_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=re.escape(message)):
        imported(tmp_path, table)


@pytest.mark.parametrize(
    "titles",
    [
        "Success (grasp),Outcome",
        "Result,Success [1st try]",
        "Task success (reach),Succeeded",
        "Success (1),Outcome",
        "Success (30 s),Outcome",
        "Success [0.5s],Outcome",
        "Success (90%),Outcome",
        "Success (2 of 3),Outcome",
        "success,Policy (low level),Model",
    ],
)
def test_a_narrowed_column_does_not_outrank_a_looser_word(tmp_path, titles):
    head = f"task,{titles}" + ",policy" * ("Policy" not in titles)
    with pytest.raises(InputError, match=r"could each be the (success|policy)"):
        imported(tmp_path, f"{head}\ncup,1,0,a\n")


@pytest.mark.parametrize("title", ["Success (1/0)", "Success (Y/N)", "Success [1 = yes, 0 = no]"])
def test_a_legend_in_brackets_narrows_nothing(tmp_path, title):
    run = imported(tmp_path, f'policy,task,"{title}",Outcome\na,cup,1,tipped a little\n')
    assert [outcome.marks.success for outcome in run.outcomes()] == [True]


@pytest.mark.parametrize(
    ("second", "policies"),
    [
        ("a-1,50k", ["a-1 (10k)", "a-1 (50k)"]),
        ("A_1,50k", ["a-1 (10k)", "A_1 (50k)"]),
        ("b-1,50k", ["a-1", "b-1"]),
        ("A-1,", ["a-1"]),
    ],
)
def test_a_narrowed_header_is_said_and_checkpoints_stay_apart(tmp_path, second, policies):
    table = f"Policy,Checkpoint,Task,Success (grasp)\na-1,10k,cup,1\n{second},cup,0\n"
    (tmp_path / "t.csv").write_text(table)
    run, (said, *_) = import_run([tmp_path / "t.csv"], tmp_path / "run")
    assert "Read 'Success (grasp)' as success" in said
    assert list(run.plan.policies) == policies
