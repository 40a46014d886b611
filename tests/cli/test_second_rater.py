"""Agreement is between independent first judgements of two people."""

import getpass
import json
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from robotrial.cli.main import main
from robotrial.console import opening
from robotrial.running.operator import Quit, Scored
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from tests.fakes import Turner, dial_study
from tests.invocations import FAILURE, SUCCESS, Scripted, invoke
from tests.running.test_attended import rig_study

LATER = Scored(Marks(success=False), "looked again")


class Pausing(Scripted):
    def score(self, scoring):
        if self.scorings:
            raise Quit
        return super().score(scoring)


@pytest.fixture
def score(command, monkeypatch):
    """`robotrial score` on a run whose four attempts one operator found to be successes."""
    invoke(rig_study(scenes=4), Path("rig"), Scripted([SUCCESS] * 4), walrus=Turner())

    def run(options, operator, folder="rig"):
        monkeypatch.setattr(opening, "open_console", lambda *_: nullcontext(operator))
        return command(f"score {folder} {options}")

    return run


def agreement(folder="rig"):
    return json.loads(Path(folder, "report/summary.json").read_text())["second_raters"]


def test_the_first_rater_is_refused_as_the_second(score):
    for options in ("", f"--author {getpass.getuser()}"):
        status, said = score(f"--second-rater {options}", operator := Scripted())
        assert status == 2 and "--author" in said and not operator.scorings
    score("--again --author Kim", Scripted([LATER] * 4))
    status, said = score("--second-rater --author KIM", Scripted())
    assert status == 2 and "has scored these attempts already" in said


def test_a_stored_rating_by_the_first_rater_is_no_agreement(score, command):
    with open_run(Path("rig")) as writer:
        writer.score(writer.run().attempts[0], Marks(success=True), "", second_rater=True)
    command("report rig")
    assert agreement() == [] and "second rater" not in Path("rig/report/methods.md").read_text()


def test_rescoring_by_either_side_leaves_agreement_as_it_was(score):
    rater = Scripted([FAILURE, SUCCESS, SUCCESS, SUCCESS])
    score("--second-rater --author Kim", rater)
    (before,) = agreement()
    assert (before["agreement"], before["against"]) == (0.75, "operator")
    score(f"--attempt {rater.scorings[0].code}", Scripted([LATER]))
    assert agreement() == [before]
    score("--second-rater --again --author kim", Scripted([FAILURE] * 4))
    assert agreement() == [before]


def test_a_second_rater_meets_the_first_verdict_of_whoever_scored_last(score):
    score("--again --author Lee", Scripted([LATER] * 4))
    score("--again --author Lee", Scripted([Scored(Marks(success=True), "or was it")] * 4))
    score("--second-rater --author Kim", Scripted([FAILURE] * 4))
    assert agreement()[0]["agreement"] == 1


def test_a_rater_who_pauses_is_shown_no_result(score, monkeypatch, capsys):
    monkeypatch.setattr(opening, "open_console", lambda *_: nullcontext(Pausing([SUCCESS])))
    line = "robotrial score rig --second-rater --author Kim"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit):
        main()
    said = capsys.readouterr().out
    assert "3 left to rate" in said and not [w for w in ("walrus", "%", ".html") if w in said]


def test_the_hosts_verdict_is_hidden_and_is_not_passed_off_as_a_persons(score):
    invoke(dial_study(scenes=2, video=True), Path("sim"), walrus=Turner())
    assert score("--second-rater", rater := Scripted([SUCCESS] * 2), "sim") == (0, "")
    assert [each.end for each in rater.scorings] == [None, None]
    assert agreement("sim")[0]["against"] == "host"
    assert ") with the host's goal conditions" in Path("sim/report/methods.md").read_text()
