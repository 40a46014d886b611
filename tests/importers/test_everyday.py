"""Sheets as labs keep them: what is read without options, and what a refusal advises."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from robotrial.cli import importing
from robotrial.cli.main import app
from robotrial.core.errors import InputError
from robotrial.importers.build import import_run
from robotrial.store.run import read_run
from tests.importers.tables import imported, tallies, workbook

HEAD = ["policy", "task", "trial", "success"]


def sheet(text):
    return text.replace(" ", "\n").replace("_", " ")


def notes(folder, *paths):
    return " ".join(import_run(paths, folder / "noted").notes)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("policy,task,pass a,t,✔ a,t,X a,t,X", {"a t": "1/3"}),
        ("policy,task,result a,t,S a,t,F", {"a t": "1/2"}),
        ("policy,task,success,fail a,t,✓, a,t,,✓ a,t,,✓", {"a t": "1/3"}),
        ("policy,task,success a,t,1 a,t, a,t,n/a", {"a t": "1/1"}),
        ("policy,benchmark,task_id,ok a,x,3,1 a,y,3,0", {"a x/3": "1/1", "a y/3": "0/1"}),
        ("policy,task,success a,t,70%_(7/10) ,u,1_of_4 ,Total,8/14", {"a t": "7/10", "a u": "1/4"}),
        ("policy,task,trial,success,attempts a,t,1,1,3 a,t,2,0,2", {"a t": "1/2"}),
        ("policy,task,scene,success a,t,1,1 a,t,1,0 a,t,2,0 a,t,2,0", {"a t": "1/4"}),
        ("policy,task,trial,success Total,,,1 a,t,1,1 a,t,2,0", {"a t": "1/2"}),
        ("task,trial,a,b t,1,1,0 t,2,1,1 Total,,2,1", {"a t": "2/2", "b t": "1/2"}),
        ("policy,task,ok mean_flow,t,1 act,t,0", {"mean flow t": "1/1", "act t": "0/1"}),
        ("policy,task,scene,successes,failures a,t,1,1,1 a,t,2,0,1", {"a t": "1/3"}),
        ("policy,task,failure a,t,timeout a,t,no a,t,✗", {"a t": "1/3"}),
        ("policy,task,failed a,t,✓ a,t,✗ a,t,x", {"a t": "2/3"}),
        ("policy,task,trial,score_(0-2) a,t,1,1 a,t,2,0", {"a t": "0/2"}),
        ("policy,task,success a,t,1 a,t,0.5 a,t,0", {"a t": "1/3"}),
        ("policy,task,Trial_11,Trial_12,Trial_14 a,t,1,0,1", {"a t": "2/3"}),
        ("task,trials,a,b,c t,10,7,0,1", {"a t": "7/10", "b t": "0/10", "c t": "1/10"}),
        ("#_a Morning task,ok t,1 #_b Evening task,ok t,0", {"a t": "1/1", "b t": "0/1"}),
        ("#_Lab a task,ok t,1 b task,ok t,0", {"a t": "1/1", "b t": "0/1"}),
        ("#_a ```csv task,ok t,1 ``` #_b ```csv task,ok t,0 ```", {"a t": "1/1", "b t": "0/1"}),
        ("#_a ##_t id,ok 1,1 ##_u 1,0 #_b ##_t 1,0", {"a t": "1/1", "a u": "0/1", "b t": "0/1"}),
        ("policy,task,verdict a,t,P a,t,F", {"a t": "1/2"}),
        ("ckpt,task,ok /home/kim/a/m,t,1 /home/kim/b/m,t,0", {"a/m t": "1/1", "b/m t": "0/1"}),
    ],
)
def test_an_ordinary_sheet_needs_no_option(tmp_path, text, right):
    assert tallies(imported(tmp_path, sheet(text))) == right


@pytest.mark.parametrize(
    ("text", "said", "right"),
    [
        ("policy,task,1,2,3 a,t,✓,,", "may be a failure or", {"a t": "1/3"}),
        ("task,scene,a,b t,1,✓, t,2,,", "may be a failure or", {"a t": "1/2", "b t": "0/2"}),
        ("policy,task,judged a,t,pass a,t,fail", "'pass', 'fail'", {"a t": "1/2"}),
        ("policy,task,result a,t,S a,t,D a,t,M", "'S', 'D', 'M'", {"a t": "1/3"}),
        ("ok,remark 1,fine 0,", "names no policy", {"lab lab": "1/2"}),
        (
            "task,a_success,b_success t,1,0",
            "hold success",
            {"a success t": "1/1", "b success t": "0/1"},
        ),
        ("policy,task,ok,n a,t,yes,7 a,t,no,3", "the trials behind each row", {"a t": "1/2"}),
        ("policy,task,trial,ok a,t,1,3/5 a,t,2,5/5", "may be counts", {"a t": "1/2"}),
        ("policy,task,score a,t,3/5 a,t,5/5", "may be counts", {"a t": "1/2"}),
        ("policy,task,1,2,score a,t,1,0,7", "not the sum or rate", {"a t": "1/2"}),
        ("policy,task,ok,at" + " a,t,1,2026-05-04T09:10:11" * 2, "in row 3", {"a t": "2/2"}),
    ],
)
def test_a_refusal_prints_a_command_that_works(tmp_path, monkeypatch, text, said, right):
    monkeypatch.setattr(importing, "report_on", lambda run: None)
    (path := tmp_path / "my sheets" / "lab.csv").parent.mkdir()
    path.write_text(sheet(text))
    with pytest.raises(InputError, match=re.escape(said)) as refusal:
        import_run([path], tmp_path / "run")
    assert "names no task" not in str(refusal.value) or "task" not in text
    command = shlex.split(str(refusal.value).rpartition("Try: robotrial ")[2])
    assert CliRunner().invoke(app, command).exit_code == 0
    assert tallies(read_run(tmp_path / "run")) == right


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("policy,task,trial,success a,t,1,1 a,t,2,0 a,t,,1", {}, "may be one or a total"),
        ("policy,task,trial,success a,t,1,1 a,t,2,0 a,t,Summe,1", {}, "may be one or a total"),
        ("task,success,x t,1, task,success,y t,0,", {"policy": ["a"]}, "a second header"),
        ("policy,task,trial,ok a,t,1,1 a,t,2,0 a,t,3,1 a,t,4,1 a,t,Max,1", {}, "may be one or a"),
        ("policy,task,trial,ok a,t,1,1 a,t,2,0.5 a,t,3,0 a,t,,0.41", {}, "may be one or a total"),
        (
            "policy,task,ok a,t,7/10 a,u,3/10 a,Both,10/20 a,v,1/10",
            {},
            "row 4.*sum or rate of the 2",
        ),
        ("policy,task,ok a,Both,10/20 a,t,7/10 a,u,3/10", {}, "row 2.*sum or rate of the 2"),
        ("policy,t,u,Both a,7/10,3/10,10/20", {}, "Both.*sum or rate of the 2"),
        ("policy,task,ok a,t,1 a,t,0 a,t,0 a,t,0.33", {}, "sum or rate of the 3"),
        ("policy,task,success a,t,0.7 b,t,1", {}, "look like rates"),
        ("policy,task,success_rate a,t,0.7 a,t,1", {}, "look like rates"),
        ("policy,task,epoch,success a,t,10,0.7 a,t,20,1", {}, "look like rates"),
        ("no,policy,task,success 1,a,t,70% 2,b,t,100%", {}, "look like rates"),
        ("policy,task,Run_1,Run_2 a,t,70%,100%", {}, "look like rates"),
        ("policy,task,success a,t,2026-07-10", {}, "is a date"),
        ("task,a,b,c t,10-Jul,0/10,0/10", {}, "is a date"),
        (",a,,b, task,1,2,1,2 t,1,1,0,0", {}, "have the same header"),
        (",a,,b, task,ok,n,ok,n t,7,10,3,10", {}, "have the same header"),
        ("#_May ##_a task,ok t,1 #_June ##_b t,0", {}, "or the subheading could be the policy"),
        ("policy,task,scene,ok a,t,1,1 a,t,2,0 a,t,SR,0.5", {}, "sum or rate of the 2"),
        ("policy,task,scene,ok a,t,x,3/5 a,t,y,2/5 a,t,both,5/10", {}, "sum or rate of the 2"),
        ("policy,task,id,ok a,t,1,1 a,t,,1 a,u,1,0 a,u,2,0 a,u,,0", {}, "may be one or a total"),
        ("task,a,b,c t,7/10,3/10,9/10*", {}, "is not a count"),
        ("policy,judge_result,slipped a,pass,0 a,fail,1", {}, "success=judge result"),
        ("policy,task,success a,t,11/10", {}, "is not a count of successes"),
        ("policy,task,successes,trials,rate a,t,3,10,40%", {}, "not the sum or rate"),
        ("policy,task,rate,trials a,t,33%,10", {}, "is no one count of 10 trials"),
        ("policy,task,1,2,3,successes a,t,1,,,1 b,t,,,,2", {"blank": "failure"}, "not the sum"),
        ("#_a task,ok t,1 #_b task,ok t,0", {"policy": ["c"]}, "names more than one policy"),
        ("policy,task,result a,t,S a,t,D", {"success": ["Z"]}, "all would be failures"),
        ("policy,task,success a,t,1", {"column": ["scene=spot"]}, "there is no such column"),
        ("policy,task,success a,t,1", {"column": ["place=task"]}, "with a role of policy"),
    ],
)
def test_what_does_not_add_up_is_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, sheet(text), **options)


@pytest.mark.parametrize("text", ["ok a,t,50% a,t,100%", "Run_1,Run_2 a,t,50%,100%"])
def test_what_looks_like_rates_is_partial_credit_with_the_options_given(tmp_path, text):
    with pytest.raises(InputError) as refusal:
        imported(tmp_path, text := sheet(f"policy,task,{text}"))
    run = imported(tmp_path, text, column=shlex.split(str(refusal.value).split(", add ")[1])[1::2])
    assert [attempt.marks.progression for attempt in run.attempts] == [0.5, 1]
    assert tallies(run) == {"a t": "1/2"}


def test_a_rollout_that_was_not_scored_is_no_failure_beside_a_coded_success(tmp_path):
    run = imported(tmp_path, sheet("policy,task,result a,t,S a,t,D a,t,n/a"), success=["S"])
    assert tallies(run) == {"a t": "1/2"}


def test_columns_given_one_role_are_joined_and_the_rest_that_divide_are_named(tmp_path):
    text = sheet("policy,task,x,y,ok a,t,1,1,1 a,t,1,2,0 b,t,1,1,1 b,t,1,2,1 b,t,2,2,1")
    run = imported(tmp_path, text, column=["scene=x", "scene=Y"])
    assert [scene.label for scene in run.plan.scenes] == ["1, 1", "1, 2", "2, 2"]
    assert "pooled over x (2 values), y (2 values)" in notes(tmp_path, tmp_path / "t.csv")


def test_partial_credit_is_a_grade_and_the_droid_scripts_y_is_a_success(tmp_path):
    text = sheet(",success,duration,video-filename 0,0.01,88,v1 1,0.6,599,v2 2,1.0,70,v3")
    run = imported(tmp_path, text.replace("-", "_"), policy=["a"], task=["t"])
    found = [(a.marks.success, a.marks.progression, a.result.steps) for a in run.attempts]
    assert found == [(True, 1, 88), (False, 0.6, 599), (True, 1, 70)]


def test_a_blank_that_is_a_failure_earns_no_partial_credit(tmp_path):
    run = imported(tmp_path, sheet("policy,task,trial,ok a,t,1,0.5 a,t,2,"), blank="failure")
    assert [attempt.marks.progression for attempt in run.attempts] == [0.5, 0]


def test_sums_summaries_and_hidden_sheets_of_a_workbook_are_no_rollouts(tmp_path):
    def hide(book):
        book["spare"].sheet_state = "hidden"

    rows = [HEAD, ["a", "t", 1, 1], ["a", "t", 2, 0], ["a", "t", 3, "=SUM(D2:D3)"]]
    summary, rates = (
        [["policy", "task", "success"], ["a", "t", "1/2"]],
        [["policy", "rate"], ["a", 0.5]],
    )
    path = workbook(tmp_path / "t.xlsx", hide, data=rows, summary=summary, rates=rates, spare=rows)
    assert tallies(imported(tmp_path, path)) == {"a t": "1/2"}
    assert "'spare' is hidden, and is left out" in notes(tmp_path, path)
    summary[1][2] = "2/2"
    with pytest.raises(InputError, match="they differ"):
        imported(tmp_path, workbook(path, data=rows, summary=summary), out="other")


def test_a_tab_that_may_hold_rollouts_is_not_left_aside_as_rates(tmp_path):
    head = ["policy", "task", "film", "success"]
    first, second = [head, ["a", "t", "x", 1]], [head, ["a", "t", "y", 0.5], ["a", "t", "z", 1]]
    with pytest.raises(InputError, match="look like rates"):
        imported(tmp_path, workbook(tmp_path / "t.xlsx", Mon=first, Tue=second))


def test_a_summary_tab_is_no_further_policy(tmp_path):
    a, b = ([["task", "ok"], ["t", 1], ["t", last]] for last in (0, 1))
    path = workbook(tmp_path / "t.xlsx", a=a, b=b, Summary=[["task", "ok"], ["t", "3/4"]])
    with pytest.raises(InputError, match="If it sums them up"):
        imported(tmp_path, path)


def test_days_are_not_taken_for_policies(tmp_path):
    rows = [["task", "success"], ["t", 1]]
    with pytest.raises(InputError, match="names no policy"):
        imported(tmp_path, workbook(tmp_path / "t.xlsx", Mon=rows, Tuesday=rows))


def test_only_what_is_provably_one_rollout_counts_once(tmp_path):
    days = ["policy,task,success\n" + f"a,t,{result}\n" * 5 for result in (1, 1, 0)]
    with pytest.raises(InputError, match="--distinct"):
        imported(tmp_path, *days)
    assert tallies(imported(tmp_path, *days, distinct=True)) == {"a t": "10/15"}
    log = sheet("policy,task,ok,at a,t,1,2026-05-04T09:10:11 a,t,0,2026-05-04T09:12:40")
    grown = log + "\na,t,0,2026-05-05T14:00:02"
    assert tallies(imported(tmp_path, log, grown, out="grown")) == {"a t": "1/3"}
    alike = ["policy,task,success\na,t,1\na,t,0"] * 2
    with pytest.raises(InputError, match="--distinct"):
        imported(tmp_path, *alike, out="alike")
    assert tallies(imported(tmp_path, *alike, out="alike", distinct=True)) == {"a t": "2/4"}
