"""The main job: served policies on the twin, from YAML to report."""

import json
from contextlib import ExitStack

import pytest

import robotrial as package
from tests.commands import robotrial, serving, trial_rows, write_study
from tests.fakes import Turner, dial_study

PRESETS = {"openpi": "pi05_droid", "groot": "groot_n17_droid", "molmoact2": "molmoact2_droid"}


def test_pixel_succeeds_over_each_protocol_with_no_opengl(tmp_path):
    with ExitStack() as stack:
        policies = {
            name: {
                "preset": preset,
                "url": stack.enter_context(serving("pixel", "--protocol", name)),
            }
            for name, preset in PRESETS.items()
        }
        keys = {"host": "twin", "seed": 2026, "tasks": "tabletop/block_in_basket", "scenes": 1}
        keys |= {"max_steps": 300, "video": False}
        run, env = tmp_path / "run", {"MUJOCO_GL": "disable"}
        misread = {"misread": policies["openpi"] | {"preset": "pi05_droid_jointpos"}}
        study = write_study(tmp_path, keys | {"policies": misread})
        assert "reads joint_position" in robotrial("run", study, "--out", run, env=env, status=2)
        study = write_study(tmp_path, keys | {"policies": policies})
        output = robotrial("run", study, "--out", run, env=env)
    assert f"Report: {run}/report/report.html" in output
    rows = trial_rows(run)
    assert {row["policy"]: row["success"] for row in rows} == {
        "openpi": "true",
        "groot": "true",
        "molmoact2": "true",
    }
    assert len({row["scene_hash"] for row in rows}) == 1
    assert "ray" in json.loads((run / "manifest.json").read_text())["host"]["versions"]["renderer"]


def test_the_python_interface_runs_loads_and_reports(tmp_path):
    policies = {"fast": Turner(), "still": Turner(0.0)}
    status = package.run(dial_study(scenes=6), str(tmp_path / "run"), policies=policies)
    assert (status.complete, status.scored, status.pending) == (True, 12, 0)
    trials = package.load_run(tmp_path / "run").trials
    assert trials.groupby("policy")["success"].sum().to_dict() == {"fast": 6, "still": 0}

    page = package.report(tmp_path / "run", out=tmp_path / "elsewhere")
    summary = (page.parent / "summary.json").read_bytes()
    assert summary == (status.report.parent / "summary.json").read_bytes()
    (comparison,) = json.loads(summary)["comparisons"]
    assert comparison["difference"] == 1 and comparison["p_value"] == pytest.approx(2 / 2**6)


def test_every_public_name_resolves():
    assert all(getattr(package, name) is not None for name in package.__all__)
    assert callable(package.report) and package.robustness("always(x < 3)", {"x": [1, 2]}) == 1
    with pytest.raises(AttributeError):
        package.conduct  # noqa: B018
