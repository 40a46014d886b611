import json
import shutil
from unittest import mock

import pytest

from robotrial import InputError
from robotrial.store.access import is_being_written, open_run
from robotrial.store.run import read_run
from tests.fakes import Dial, dial_study, turners
from tests.invocations import calls, invoke, snapshot

STUDY = dial_study(policies=turners(fast=1, slow=0.1), video=False)


@pytest.fixture
def folder(tmp_path):
    return invoke(STUDY, tmp_path / "run").folder


def test_a_finished_run_repeats_nothing_even_after_a_move(folder, tmp_path):
    moved = shutil.move(folder, tmp_path / "moved")
    assert len(invoke(STUDY, moved).attempts) == 4 and not calls("reset")
    assert not [path for path, data in snapshot(moved).items() if str(tmp_path).encode() in data]


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 4}, "seed: 3 -> 4"),
        ({"max_steps": 9}, "tasks.dial/left.max_steps: 20 -> 9"),
        ({"scenes": 1}, "scenes: 2 -> 1"),
        ({"seeds": [3, 4]}, r"seeds: \[3\] -> \[3, 4\]"),
        ({"tasks": ["dial/right"]}, r"tasks.dial/left: .* -> \(none\)"),
        ({"tasks": ["dial"]}, "tasks: dial/right cannot be added"),
        ({"policies": turners(fast=1)}, r"policies.slow: .* -> \(none\)"),
        ({"policies": turners(fast=1, slow=0.2)}, "policies.slow.settings.speed: 0.1 -> 0.2"),
        ({"analysis": {"alpha": 0.1}}, "analysis.alpha: 0.05 -> 0.1"),
        ({"host": {"type": "tests.fakes:Dial", "step_s": 1}}, "host.options.step_s"),
    ],
)
def test_a_changed_setting_is_refused_with_the_difference(folder, change, difference):
    before = snapshot(folder)
    with pytest.raises(InputError, match=difference):
        invoke(STUDY | change, folder)
    assert snapshot(folder) == before and not calls("reset")


def test_another_simulator_version_is_refused(folder):
    with (
        mock.patch.object(Dial, "version", "2"),
        pytest.raises(InputError, match=r'host\.versions\.dial: "1" -> "2"'),
    ):
        invoke(STUDY, folder)


def test_settings_that_affect_no_outcome_may_change(folder):
    policies = {name: entry | {"timeout_s": 5} for name, entry in STUDY["policies"].items()}
    changes = {"name": "other", "video": True, "policies": dict(reversed(policies.items()))}
    assert not invoke(STUDY | changes, folder).manifest.amendments


def test_more_scenes_and_policies_are_an_amendment_and_match_a_fresh_run(folder, tmp_path):
    before = read_run(folder)
    larger = STUDY | {"scenes": 3, "policies": turners(fast=1, slow=0.1, late=0.5)}
    run, fresh = invoke(larger, folder), invoke(larger, tmp_path / "fresh")
    (amendment,) = run.manifest.amendments
    assert amendment.changes == ("added policy late", "scenes a task: 2 -> 3")
    assert amendment.after_results and run.attempts[:4] == before.attempts
    assert run.plan.trials[:4] == before.plan.trials and run.plan.scenes[:2] == before.plan.scenes

    def results(run):
        return {o.trial.id: (o.counted.opening.scene_hash, o.marks) for o in run.outcomes()}

    assert results(run) == results(fresh) and len(run.attempts) == 9


def test_a_second_writer_is_refused(folder):
    with open_run(folder):
        assert is_being_written(folder)
        with pytest.raises(InputError, match="another robotrial is writing"):
            invoke(STUDY, folder)
    assert not is_being_written(folder)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        invoke(STUDY, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": 99, "new": 1}))
    with pytest.raises(InputError, match=r"is in format 99.*upgrade"):
        read_run(folder)


def test_a_damaged_record_is_named_not_skipped(folder):
    result = next(folder.glob("attempts/000002-*/result.json"))
    result.write_text(result.read_text()[:20])
    with pytest.raises(InputError, match=r"000002-.*result\.json is damaged"):
        read_run(folder)
