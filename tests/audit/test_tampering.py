"""Each fault is caught and placed, with stale checksums and with all of them rewritten."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

from robotrial import InputError, Outage
from robotrial.audit.audit import audit_run
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from tests.audit.faults import FAULTS, cell, copied_trace
from tests.fakes import Dial, Turner, dial_study
from tests.forgery import edit, edit_trace, failures, rewrite_checksums
from tests.invocations import invoke, snapshot

ARMS = [1, {"steps": 2, "same_query_time": True}]


class Stateful(Dial):
    def reset(self, scene, meaning):
        start = super().reset(scene, meaning)
        arrays = {**start.arrays, "qpos": self.joints.copy()}
        return replace(start, arrays=arrays, facts={"physics": {"mass_kg": 1.0}})


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    host = {"type": "tests.audit.test_tampering:Stateful"}
    study = dial_study(host=host, max_steps=14, retention=True, command_hold=ARMS)
    invoke(study, folder, good=Turner(1, {1: Outage("away")}), bad=Turner(-0.1))
    assert failures(folder) == []
    return folder


@pytest.fixture
def run(honest, tmp_path):
    stored = read_run(shutil.copytree(honest, tmp_path / "run"))
    by = {(o.trial.policy, o.trial.hold.steps): o.counted.folder for o in stored.outcomes()}
    return SimpleNamespace(
        folder=stored.folder,
        success=by["good", 1],
        failure=by["bad", 1],
        held=by["bad", 2],
        void=next(attempt.folder for attempt in stored.attempts if attempt.void),
        first=stored.attempts[0].folder,
        last=stored.attempts[-1].folder,
    )


@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_a_fault_is_caught_whether_or_not_the_checksums_are_rewritten(run, fault):
    expected = fault(run)
    assert any(line.startswith("checksums") for line in failures(run.folder))
    rewrite_checksums(run.folder)
    found = failures(run.folder)
    assert any(expected in line for line in found), found
    assert not any(line.startswith("checksums") for line in found)


def test_rewriting_checksums_alone_fails_nothing(run):
    rewrite_checksums(run.folder)
    assert failures(run.folder) == []


@pytest.mark.parametrize("damage", ["byte", "empty", "deleted"])
def test_any_damaged_file_is_named_and_the_audit_goes_on(run, damage):
    (run.last / "video.mp4").write_bytes(b"")
    for path in (*run.first.iterdir(), *run.folder.glob("*.json*"), run.folder / "checksums.log"):
        content = path.read_bytes()
        changed = bytearray(content)
        changed[len(changed) // 2] ^= 0x81
        path.unlink() if damage == "deleted" else path.write_bytes(changed * (damage == "byte"))
        found = "\n".join(failures(run.folder))
        assert path.name in found and f"{run.last.name}/video.mp4: differs" in found
        assert str(run.folder) not in found
        path.write_bytes(content)


def test_a_file_or_folder_added_among_the_attempts_is_named(run):
    (run.first / "notes.txt").write_text("x")
    shutil.copytree(run.last, run.last.with_name("best"))
    (run.folder / "notes.txt").write_text("a user's own file is no evidence")
    found = "\n".join(failures(run.folder))
    assert f"{run.first.name}/notes.txt" in found and "attempts/best: is not an attempt" in found
    assert " notes.txt" not in found


def test_another_placement_on_a_real_rig_is_caught(tmp_path):
    host = {"type": "tests.fakes:Dial", "physical": True}
    one, other = invoke(dial_study(host=host, video=False), tmp_path, a=Turner()).attempts
    edit(one.folder / "attempt.json", {"scene_hash": other.opening.scene_hash})
    rewrite_checksums(tmp_path)
    (line,) = failures(tmp_path)
    assert one.folder.name in line and "planned placement" in line


def test_a_server_that_named_another_checkpoint_is_caught(tmp_path):
    entry = {"builtin": "tests.fakes:Turner", "checkpoint": "step 100"}
    invoke(dial_study(video=False, policies={"a": entry}), tmp_path)
    edit(tmp_path / "events.jsonl", lambda e: e["details"].update(server={"checkpoint": "x"}), 1)
    rewrite_checksums(tmp_path)
    (line,) = failures(tmp_path)
    assert line.startswith("settings events.jsonl: line 2")


@pytest.mark.parametrize("which", ["first", "last"])
@pytest.mark.parametrize("lost", ["*", "attempt.json", "result.json"])
def test_a_run_that_has_lost_a_logged_attempt_is_not_written_to(run, which, lost):
    for path in (folder := getattr(run, which)).glob(lost):
        path.unlink()
    rewrite_checksums(run.folder)
    before = snapshot(run.folder)
    with pytest.raises(InputError, match=folder.name[:6]), open_run(run.folder):
        pass
    assert snapshot(run.folder) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: [row.update(wall_s=0.0) for row in rows],
        lambda rows: rows.__delitem__(np.s_[1:]),
    ],
    ids=["no clock", "only a start"],
)
def test_traces_that_could_be_alike_by_chance_are_not_called_copies(run, change):
    edit_trace(run.success, change)
    copied_trace(run)
    assert not [line for line in failures(run.folder) if "is the trace of" in line]


@pytest.fixture(scope="module")
def honest_twin(tmp_path_factory):
    study = {"host": "twin", "tasks": "choice", "design": "paired_requests", "scenes": 2}
    study |= {"horizons": [1], "video": False, "policies": {"a": {"builtin": "idle"}}}
    run = invoke(study, tmp_path_factory.mktemp("twin"))
    assert failures(run.folder) == [] and not audit_run(run.folder).notes
    return run.folder


@pytest.fixture
def twin(honest_twin, tmp_path):
    return read_run(shutil.copytree(honest_twin, tmp_path / "run"))


def test_a_scene_replaced_throughout_by_another_is_caught(twin):
    fixture = next(name for name, task in twin.plan.tasks.items() if task.pair)
    by = {(o.trial.scene, o.trial.condition): o for o in twin.outcomes() if o.trial.task == fixture}
    for (scene, condition), outcome in by.items():
        if scene == 1:
            folder = outcome.counted.folder
            shutil.copytree(by[0, condition].counted.folder, folder, dirs_exist_ok=True)
            edit(folder / "attempt.json", {"trial": outcome.trial.id})
            edit_trace(folder, cell(1, "wall_s", 9.0))
    rewrite_checksums(twin.folder)
    found = failures(twin.folder)
    assert found and all(f"from its place in scene 1 of {fixture}" in line for line in found)


def test_a_trace_without_a_declared_signal_is_caught(twin):
    path = twin.attempts[0].folder / "trace.parquet"
    pq.write_table(pq.read_table(path).drop_columns("signal.arm_force_n"), path)
    rewrite_checksums(twin.folder)
    (line,) = failures(twin.folder)
    assert path.parent.name in line and "lacks the signal arm_force_n" in line


def test_an_operators_goal_against_the_predicates_is_listed_for_a_control(twin):
    blank = next(each for each in twin.outcomes() if each.trial.condition == "blank")
    goal = twin.plan.tasks[blank.trial.task].goals[0]
    with open_run(twin.folder) as writer:
        writer.score(blank.counted, Marks(success=False, goals=(goal,)), "I saw it")
    (note,) = audit_run(twin.folder).notes
    assert blank.counted.folder.name in note and goal in note


@pytest.mark.parametrize("retained", [True, False])
def test_an_operators_word_on_retention_is_listed_if_the_trace_says_otherwise(run, retained):
    attempt = next(each for each in read_run(run.folder).attempts if each.folder == run.success)
    with open_run(run.folder) as writer:
        writer.score(attempt, attempt.marks.model_copy(update={"retained": retained}), "I saw it")
    listed = [note for note in audit_run(run.folder).notes if "retained" in note]
    assert len(listed) == (retained != attempt.marks.retained)
