"""Every kind of run that robotrial itself makes passes."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from robotrial import (
    DROID_JOINT_POSITION,
    Diverged,
    Outage,
    RigFault,
    SafetyStop,
    UnexplainedStop,
)
from robotrial.audit.audit import audit_run
from robotrial.recording.endings import Endings
from robotrial.recording.recorded_run import start_recording
from robotrial.running.operator import Quit, Retake, Scored
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from robotrial.store.writer import start_checksums
from robotrial_hosts.record.link import FINISHED
from tests.fakes import Turner, dial_study, turners
from tests.forgery import edit, failures, rewrite_checksums
from tests.importers.tables import imported
from tests.invocations import FAILURE, SUCCESS, Scripted, ends, invoke
from tests.recording.test_endings import closed, end, play

BRIEF = dial_study(video=False, max_steps=8)
RIG = {"type": "tests.fakes:Dial", "physical": True}


@pytest.mark.parametrize("retention", [False, True])
def test_every_fault_at_every_stage_passes(tmp_path, retention):
    errors = (RigFault("lost"), Diverged("boom"), SafetyStop("hit"), UnexplainedStop("why"))
    cases = [(error, step) for step in (1, 2, 8) for error in errors]
    faults = {(2 + 2 * at, step): error for at, (error, step) in enumerate(cases)}
    replies = {2: Outage("away"), 5: np.full((4, 8), np.nan)}
    study = BRIEF | {"scenes": 10, "retention": retention}
    run = invoke(study, tmp_path, faults=faults, fast=Turner(1, replies), still=Turner(0))
    assert set(ends(run)) >= {"outage", "policy_fault", "rig_fault", "numerical", "safety_stop"}
    assert failures(tmp_path) == []


@pytest.mark.parametrize("error", [Diverged("boom"), RigFault("lost"), SafetyStop("hit")])
def test_a_fault_during_retention_passes(tmp_path, error):
    study = dial_study(video=False, scenes=1, retention=True)
    run = invoke(study, tmp_path, faults={(2, 9): error}, fast=Turner(1))
    assert 0 < run.attempts[0].result.held_steps < 10 and failures(tmp_path) == []


@pytest.mark.parametrize("retention", [False, True])
@pytest.mark.parametrize("stop", [SafetyStop, UnexplainedStop])
@pytest.mark.parametrize(("speed", "shown"), [(1, "a goal attained"), (0, "the step limit")])
def test_a_stop_that_is_found_after_the_last_step_passes(tmp_path, speed, shown, stop, retention):
    study = dial_study(video=False, scenes=1, retention=retention)
    with mock.patch("tests.fakes.Dial.hold", side_effect=stop("hit")):
        (attempt,) = invoke(study, tmp_path, a=Turner(speed)).attempts
    assert attempt.end.endswith("_stop") and not (attempt.marks and attempt.marks.success)
    found = audit_run(tmp_path)
    assert not found.failures and f"after its trace shows {shown}" in " ".join(found.notes)


def test_command_hold_passes_with_relative_and_absolute_actions(tmp_path):
    arms = [1, 3, {"steps": 2, "same_query_time": True}]
    absolute = Turner(1, actions=(DROID_JOINT_POSITION,))
    study = dial_study(video=False, scenes=1, command_hold=arms, retention=True)
    invoke(study, tmp_path, relative=Turner(0.7), absolute=absolute)
    assert failures(tmp_path) == []


def test_paired_requests_on_the_twin_pass(tmp_path):
    study = {"host": "twin", "tasks": "choice", "design": "paired_requests", "scenes": 2}
    study |= {"horizons": [1, 2], "video": False, "policies": {"a": {"builtin": "idle"}}}
    run = invoke(study, tmp_path)
    assert "state.joint_position" in run.attempts[0].opening.start_columns
    assert failures(tmp_path) == []


def test_an_attended_study_passes_with_retakes_stops_and_rescoring(tmp_path):
    operator = Scripted([Retake("a hand in view"), SUCCESS, FAILURE], [(False, "cable")])
    study = BRIEF | {"host": RIG, "policies": turners(a=1, b=0)}
    run = invoke(study, tmp_path, operator, faults={(3, 2): UnexplainedStop("stopped")})
    assert ends(run) == ["retake", "stopped", "rig_fault", *["stopped"] * 3]
    with open_run(tmp_path, "second") as writer:
        writer.score(run.attempts[1], Marks(success=False), "the video shows a drop")
    found = audit_run(tmp_path)
    assert not found.failures and any("real rig" in limit for limit in found.limits)


def test_an_operators_scores_must_follow_from_what_they_marked(tmp_path):
    marks = Marks(success=False, goals=(), goal_recall=0.0)
    run = invoke(
        BRIEF | {"host": RIG, "scenes": 1}, tmp_path, Scripted([Scored(marks)]), a=Turner()
    )
    assert failures(tmp_path) == []
    edit(run.attempts[0].folder / "verdicts.jsonl", lambda v: v["marks"].update(goal_recall=1.0))
    rewrite_checksums(tmp_path)
    (line,) = failures(tmp_path)
    assert "do not follow from the goals" in line


def test_a_recording_passes_and_says_what_it_cannot_prove(tmp_path):
    with start_recording(tmp_path, "a") as recording:
        endings = Endings()
        for x in (1.0, 1.0, 2.0):
            end(endings, play(recording, endings, 3, x=x), FINISHED)
        start_checksums(run := closed(recording, endings))
    found = audit_run(tmp_path)
    assert not found.failures and "recorded" in found.limits[1] and "protocol" not in found.checked
    edit(run.attempts[0].folder / "result.json", {"end": "success"})
    rewrite_checksums(tmp_path)
    assert any("contradicts its trace" in line for line in failures(tmp_path))


def test_a_blinded_run_is_audited_without_naming_a_policy(tmp_path):
    study = BRIEF | {"host": RIG, "policies": turners(alpha=1, omega=0)}
    run = invoke(study, tmp_path, Scripted([SUCCESS, Quit()]))
    assert [line.partition(":")[0] for line in audit_run(tmp_path).unfinished] == [
        "unscored",
        *["pending"] * 2,
    ]
    edit(
        tmp_path / "manifest.json", lambda m: m["plan"]["policies"]["alpha"].update(checkpoint="x")
    )
    edit(run.attempts[0].folder / "result.json", {"queries": 9})
    said = repr(audit_run(tmp_path))
    assert "queries" in said and "alpha" not in said and "omega" not in said
    assert not any(trial.id in said for trial in run.plan.trials) and read_run(tmp_path).blinded


def test_an_amended_run_passes(tmp_path):
    invoke(BRIEF | {"policies": turners(a=1)}, tmp_path)
    invoke(BRIEF | {"policies": turners(a=1, b=0), "scenes": 4}, tmp_path)
    run = invoke(BRIEF | {"policies": turners(a=1, b=0), "scenes": 5}, tmp_path)
    assert len(run.manifest.amendments) == 2 and failures(tmp_path) == []


def test_an_early_stop_passes_only_where_the_test_reached_its_answer(tmp_path):
    study = BRIEF | {"scenes": 20, "policies": turners(a=1, b=0), "analysis": {"stop_early": True}}
    run = invoke(study, tmp_path)
    found = audit_run(tmp_path)
    assert run.stopped_early and not found.failures and not found.unfinished

    winner = next(attempt for attempt in run.attempts if attempt.marks.success)
    edit(winner.folder / "verdicts.jsonl", lambda verdict: verdict["marks"].update(success=False))
    rewrite_checksums(tmp_path)
    assert any("had not reached its answer" in line for line in failures(tmp_path))


def test_a_study_that_ignored_its_stopping_rule_fails(tmp_path):
    study = BRIEF | {"scenes": 10, "policies": turners(a=1, b=0), "analysis": {"stop_early": True}}
    with mock.patch("robotrial.running.scheduling.scheduler.stopping_rule", lambda run: None):
        invoke(study, tmp_path)
    (line,) = failures(tmp_path)
    assert "had already reached its answer" in line


def test_an_interrupted_run_passes_before_and_after_it_is_resumed(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        invoke(BRIEF, tmp_path, faults={(3, 2): KeyboardInterrupt()}, a=Turner(0))
    assert failures(tmp_path) == [] and len(audit_run(tmp_path).unfinished) == 1
    assert "interrupted" in ends(invoke(BRIEF, tmp_path, a=Turner(0))) and failures(tmp_path) == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fatal", range(1, 10))
def test_a_kill_before_any_file_takes_its_name_passes_and_so_does_the_resumed_run(tmp_path, fatal):
    study, rename, renamed = BRIEF | {"scenes": 1}, Path.replace, []

    def dying(path, target):
        renamed.append(target)
        if len(renamed) >= fatal:
            raise Killed
        return rename(path, target)

    with mock.patch.object(Path, "replace", dying), pytest.raises(Killed):
        invoke(study, tmp_path, a=Turner(0), b=Turner(1))
    if fatal > 1:
        assert failures(tmp_path) == []
    with (tmp_path / "checksums.log").open("a") as log:
        log.write("0123 torn by a power cut")
    assert invoke(study, tmp_path, a=Turner(0), b=Turner(1)).complete and failures(tmp_path) == []


def test_an_import_passes_says_what_it_cannot_prove_and_shows_a_changed_verdict(tmp_path):
    run = imported(tmp_path, "policy,task,success\na,t,1\nb,t,0\n")
    start_checksums(run)
    found = audit_run(run.folder)
    assert not found.failures and found.checked == ("checksums", "trials")
    assert "not honesty" in found.limits[0] and "imported" in found.limits[1]
    edit(run.attempts[1].folder / "verdicts.jsonl", lambda v: v["marks"].update(success=True))
    (line,) = failures(run.folder)
    assert f"{run.attempts[1].folder.name}/verdicts.jsonl: differs" in line


def test_every_tabletop_scene_settles_near_enough_to_its_placement(tmp_path):
    study = {"host": "twin", "tasks": ["tabletop"], "scenes": 1, "max_steps": 1, "video": False}
    run = invoke(study | {"policies": {"a": {"builtin": "idle"}}}, tmp_path)
    assert len(run.attempts) > 5 and failures(tmp_path) == []
