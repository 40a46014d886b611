import signal
import sys

import psutil
import pytest

import robotrial
from robotrial import InputError
from robotrial.analysis.voids import could_flatter
from robotrial.running.setup import Setup
from robotrial.running.workers import assignment
from robotrial.store.run import read_run
from tests import commands
from tests.fakes import Turner, dial_study, turners
from tests.outside import ROOT
from tests.programs.endpoint import Scripted, fenced
from tests.running.workers.troubled import (
    audited,
    ended,
    hung,
    outcomes,
    share,
    troubled_study,
    until,
    voids,
)


def test_three_workers_give_what_one_does_though_one_dies_and_a_rig_fails(alone, inbox, out):
    notes = []
    study = troubled_study(inbox, "die-left-1", "fault-right-0", video=True)
    run = share(study, out, notes, workers=3)
    assert outcomes(run) == alone and voids(run) == ["killed", "rig_fault"]
    assert [attempt.number for attempt in run.attempts] == list(range(1, 15))
    killed = next(attempt for attempt in run.attempts if attempt.end == "killed")
    assert killed.result.steps == 1 and "Killed" in killed.result.detail
    assert could_flatter(killed, run.plan)
    assert all(attempt.video for attempt in run.attempts if not attempt.void)
    assert any("is lost" in note for note in notes)
    assert not (out / ".underway").exists()
    assert all(ended(int(log.stem)) for log in inbox.glob("*.log"))


def test_a_trial_that_kills_every_worker_stays_pending_and_the_rest_run(inbox, out):
    study = troubled_study(inbox, *["die-left-0"] * 5, policies=turners(fast=1))
    run = share(study, out, workers=2)
    assert voids(run) == ["killed"] * 3 and run.counts() == {"scored": 5, "pending": 1}


def test_a_hung_worker_is_ended_and_its_trial_runs_again(alone, inbox, out, monkeypatch):
    monkeypatch.setattr(assignment, "STEP_S", 0.0)
    study = troubled_study(inbox, "hang-left-0")
    for policy in study["policies"].values():
        policy["timeout_s"] = 2
    run = share(study, out, workers=2)
    assert outcomes(run) == alone and ended(*hung(inbox))
    assert any("silent for 4 s" in attempt.result.detail for attempt in run.attempts)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_scene_that_cannot_be_built_holds_no_other_up(alone, inbox, out, workers):
    unstable = ["left-0", "left-1", "left-2", "right-1"]
    run = share(troubled_study(inbox, *(f"unstable-{s}" for s in unstable)), out, workers=workers)
    assert outcomes(run) == {k: v for k, v in alone.items() if k[1] == "dial/right" and k[2] != 1}
    assert sum(event.kind == "rig_fault" for event in run.events) == 4 and not voids(run)


def test_adjacent_scenes_that_always_raise_retire_no_worker(alone, inbox, out):
    broken = ["left-0", "left-1", "right-0", "right-1"]
    run = share(troubled_study(inbox, *(f"broken-{s}" for s in broken)), out, workers=2)
    assert outcomes(run) == {key: value for key, value in alone.items() if key[2] == 2}


def test_ctrl_c_and_a_kill_leave_no_process_and_the_run_resumes_with_other_counts(
    alone, inbox, out, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    path = commands.write_study(inbox, troubled_study(inbox, "hang-left-1", "hang-right-1"))
    process = commands.start("run", path, "--out", out, "--workers", 2)
    workers = hung(inbox, 2)
    assert "running" in commands.robotrial("status", out, status=3)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in commands.finish(process, 130)
    assert voids(audited(read_run(out))) == ["interrupted"] * 2 and all(map(ended, workers))

    # Which other trials are left depends on which worker was ready first. These two always are.
    keys = troubled_study(inbox, "hang-left-1", "hang-right-1")
    path = commands.write_study(inbox, keys | {"host": keys["host"] | {"python": sys.executable}})
    process = commands.start("run", path, "--out", out, "--workers", 3)
    hosts = hung(inbox, 4)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    assert len(set(hosts) & set(family)) == 2
    process.kill()
    commands.finish(process, -signal.SIGKILL)
    until(lambda: all(map(ended, family)), "the workers' end")
    audited(read_run(out))

    run = share(path, out, workers=1)
    assert outcomes(run) == alone and voids(run).count("killed") >= 2
    assert not any(could_flatter(each, run.plan) for each in run.attempts if each.void)


def test_an_early_stop_falls_on_the_same_trial_with_any_number_of_workers(tmp_path, inbox):
    keys = {"scenes": 20, "policies": turners(a=1, b=0), "analysis": {"stop_early": True}}
    one = share(troubled_study(inbox, **keys), tmp_path / "one")
    # The others run past the stop while the last trial that counts is held up.
    last = next(t for t in one.plan.trials if t.id == one.attempts[-1].opening.trial)
    order = f"dawdle-{last.task.removeprefix('dial/')}-{last.scene}"
    three = share(troubled_study(inbox, order, **keys), tmp_path / "three", workers=3)
    assert one.stopped_early and three.stopped_early and outcomes(three) == outcomes(one)
    assert [a.opening.trial for a in three.attempts] == [a.opening.trial for a in one.attempts]


def test_a_rerun_of_the_twin_with_a_program_is_the_same_on_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setenv("MODEL_KEY", "a-key-of-the-machine")
    skills = tmp_path / "skills"
    skills.mkdir()
    (skills / "gently.md").write_text("# Gently\n\nNever hurry the gripper.\n")
    with Scripted([fenced("go_home()")]) as endpoint:
        here = {"url": endpoint.url, "api_key_env": "MODEL_KEY"}
        agent = {"program": "agent", "model": endpoint.model, "skills": str(skills), **here}
        study = {
            "host": "twin",
            "policies": {"oracle": {"builtin": "oracle"}, "agent": agent},
            "tasks": "block_in_basket",
            "scenes": 2,
            "max_steps": 4,
            "video": False,
        }
        first = share(study, tmp_path / "first")
        (skills / "gently.md").unlink()
        local = commands.write_study(tmp_path, {"policies": {"agent": here}, "video": False})
        again = share(first.folder, tmp_path / "again", local=local, workers=2)
    assert outcomes(again) == outcomes(first) and len(outcomes(first)) == 4
    programs = list(again.folder.glob("attempts/*/program.json"))
    assert len(programs) == 2 and all("Never hurry" in path.read_text() for path in programs)
    assert not any(b"a-key-of" in p.read_bytes() for p in again.folder.rglob("*") if p.is_file())


def test_workers_take_up_a_run_that_stored_less_of_its_host(alone, inbox, out, monkeypatch):
    facts, lacking = Setup.host_facts, {"actions": None, "torque_limit_nm": None}
    monkeypatch.setattr(Setup, "host_facts", lambda self: facts(self).model_copy(update=lacking))
    assert outcomes(share(troubled_study(inbox), out, workers=2)) == alone


def test_a_worker_with_another_simulator_is_refused(inbox, out):
    notes = []
    with pytest.raises(InputError, match=r"no worker can run.*host.versions.dial: .1. -> .2."):
        share(troubled_study(inbox, "upgrade", "upgrade"), out, notes, workers=2)
    assert not (out / "manifest.json").exists() and len(notes) == 2


@pytest.mark.parametrize(
    ("changes", "options", "reason"),
    [
        ({"host": {"type": "tests.fakes:Dial", "physical": True}}, {"workers": 2}, "a real rig"),
        ({}, {"workers": 2, "policies": {"mine": Turner()}}, "mine is a Python object"),
        ({}, {"scheduler": "tcp://127.0.0.1:1", "policies": {"m": Turner()}}, "Python object"),
        ({}, {"workers": 0}, "from 1 to 1,000"),
        ({}, {"workers": 2.5}, "from 1 to 1,000"),
    ],
)
def test_what_cannot_be_shared_out_is_refused_with_the_reason(out, changes, options, reason):
    with pytest.raises(InputError, match=reason):
        robotrial.run(dial_study(policies=turners(a=1), **changes), out, **options)
    assert not out.exists()


def test_a_console_takes_one_worker(tmp_path, out):
    path = commands.write_study(tmp_path, dial_study(policies=turners(a=1)))
    arguments = "run", path, "--out", out, "--console", "terminal", "--workers", 2
    assert "it has a console" in commands.robotrial(*arguments, status=2)
