"""A wall clock that is set back or forward changes the times that are stored, and nothing else."""

from datetime import datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from robotrial.analysis.results import analyse
from robotrial.core.errors import SafetyStop
from robotrial.programs.model import chat
from robotrial.running.operator import Quit
from robotrial.store import records
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from tests.fakes import Turner, dial_study, turners
from tests.forgery import failures
from tests.invocations import FAILURE, SUCCESS, Scripted, calls, invoke
from tests.programs.endpoint import Scripted as Endpoint
from tests.programs.teaching.classroom import HELPFUL, USELESS, Teacher, agent, knob_study, pupil

REAL = {"type": "tests.fakes:Dial", "physical": True}


@pytest.fixture(params=[-1, 1], ids=["back", "forward"], autouse=True)
def jumping_clock(request, monkeypatch):
    """Each reading is a day from the last."""
    days = count(step=request.param)
    clock = SimpleNamespace(now=lambda: datetime(2030, 1, 1) + timedelta(next(days)))
    monkeypatch.setattr(records, "datetime", clock)


def test_drift_follows_the_order_of_attempts(tmp_path):
    operator = Scripted([SUCCESS, SUCCESS, FAILURE, FAILURE])
    run = invoke(dial_study(host=REAL, scenes=4, video=False), tmp_path, operator, a=Turner())
    drift = analyse([run]).drift
    assert [moment.success for moment in drift.moments] == [True, True, False, False]
    assert [half.successes for half in drift.halves["a"]] == [2, 0]


def test_the_verdict_that_was_written_last_counts(tmp_path):
    run = invoke(dial_study(host=REAL, scenes=1), tmp_path, Scripted([SUCCESS]), a=Turner())
    with open_run(tmp_path) as writer:
        writer.score(run.attempts[0], Marks(success=False), "seen again")
    assert not read_run(tmp_path).attempts[0].marks.success and not failures(tmp_path)


@pytest.mark.parametrize("scored_in_time", [True, False])
def test_the_audit_knows_whether_verdicts_came_in_time_to_stop_a_study(
    tmp_path, monkeypatch, scored_in_time
):
    class Operator(Scripted):
        def score(self, scoring):
            turned = calls("step")[-1][1][0] > 0
            return (SUCCESS if turned else FAILURE) if scored_in_time else None

    monkeypatch.setattr("robotrial.running.scheduling.scheduler.stopping_rule", lambda run: None)
    keys = {"policies": turners(a=1, b=0), "analysis": {"stop_early": True}, "video": False}
    run = invoke(dial_study(host=REAL, scenes=10, **keys), tmp_path, Operator(stop_at=1))
    with open_run(tmp_path) as writer:
        for outcome in run.awaiting():
            writer.score(outcome.counted, Marks(success=outcome.trial.policy == "a"), "")
    found = failures(tmp_path)
    assert len(found) == scored_in_time
    assert all("had already reached its answer" in line for line in found)


def test_a_corrected_rounds_collision_is_cleared_once(tmp_path, monkeypatch):
    monkeypatch.setattr(chat, "WAITS_S", ())
    with Endpoint(pupil) as endpoint:
        people = {"participants": ("P1", "P2"), "scenes": 2, "max_corrections": 3}
        study = knob_study({"a": agent(endpoint)}, physical=True, **people)
        invoke(study, tmp_path, Teacher(USELESS, Quit()), {(2, 3): SafetyStop("reflex")})
        invoke(study, tmp_path, Teacher(None, Quit()))
        assert calls("clear")[0] == ("clear", "the last rollout ended with: safety stop")
        invoke(study, tmp_path, Teacher(HELPFUL))
    assert calls("clear")[0] == ("clear", None)
