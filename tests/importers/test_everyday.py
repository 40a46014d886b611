"""Sheets as labs keep them: what is read without options, and what a refusal advises."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from robotrial.cli import importing
from robotrial.cli.main import app
from robotrial.errors import InputError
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
        ("policy,task,success a,t,0.7 b,t,1", "look like rates", {"a t": "0/1", "b t": "1/1"}),
        ("policy,task,trial,ok a,t,1,3/5 a,t,2,5/5", "may be counts", {"a t": "1/2"}),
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


def test_days_are_not_taken_for_policies(tmp_path):
    rows = [["task", "success"], ["t", 1]]
    with pytest.raises(InputError, match="names no policy"):
        imported(tmp_path, workbook(tmp_path / "t.xlsx", Mon=rows, Tuesday=rows))


def test_only_what_is_provably_one_rollout_counts_once(tmp_path):
    days = ("policy,task,success\n" + f"a,t,{result}\n" * 5 for result in (1, 1, 0))
    assert tallies(imported(tmp_path, *days)) == {"a t": "10/15"}
    log = sheet("policy,task,ok,at a,t,1,2026-05-04T09:10:11 a,t,0,2026-05-04T09:12:40")
    grown = log + "\na,t,0,2026-05-05T14:00:02"
    assert tallies(imported(tmp_path, log, grown, out="grown")) == {"a t": "1/3"}
    alike = ["policy,task,success\na,t,1\na,t,0"] * 2
    with pytest.raises(InputError, match="--distinct"):
        imported(tmp_path, *alike, out="alike")
    assert tallies(imported(tmp_path, *alike, out="alike", distinct=True)) == {"a t": "2/4"}
