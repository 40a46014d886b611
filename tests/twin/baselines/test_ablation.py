"""The wording ablation finds what a policy cannot read, and nothing in one that does not read."""

import json

import pytest
import yaml

import robotrial
from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.study.tasks.props import PROPS
from robotrial.twin.baselines.pixel import read_request
from tests.twin.episodes import shipped

SCENES = 6
"""The fewest with which one paired comparison can reach p < 0.05."""


def test_pixel_misreads_the_wordings_that_do_not_name_just_the_apple_and_the_pan():
    meant = (PROPS["apple"],), PROPS["pan"]
    wordings = shipped("apple_in_pan").wordings
    misread = {wording.label for wording in wordings if read_request(wording.text) != meant}
    assert misread == {
        "skillet",
        "red thing",
        "typos",
        "no destination",
        "no object",
        "overspecified",
    }


def test_the_report_shows_an_unknown_noun_for_pixel_and_no_effect_for_oracle(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    task = yaml.safe_load(shipped_tasks()["ablation/apple_in_pan"].read_text())
    task["wordings"] = [each for each in task["wordings"] if each["label"] in ("plain", "skillet")]
    (tmp_path / "pan.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    study = {
        "host": "twin",
        "policies": {name: {"builtin": name} for name in ("pixel", "oracle")},
        "tasks": str(tmp_path / "pan.yaml"),
        "scenes": SCENES,
        "max_steps": 140,
        "video": False,
    }
    page = robotrial.run(study, tmp_path / "run").report
    ablation = json.loads(page.with_name("summary.json").read_text())["wordings"]["pan"]

    plain, skillet = (ablation["by_wording"][label] for label in ("plain", "skillet"))
    assert [plain[name]["successes"] for name in ("pixel", "oracle")] == [SCENES, SCENES]
    pixel, oracle = (skillet[name]["against_plain"] for name in ("pixel", "oracle"))
    assert (pixel["difference"], pixel["separated"]) == (-1, True)
    assert pixel["p_adjusted"] == pytest.approx(2 / 2**SCENES)
    assert (oracle["difference"], oracle["p_adjusted"], oracle["separated"]) == (0, 1, False)
    assert ablation["by_category"]["synonym"]["pixel"]["successes"] == 0
    assert "skillet" in page.read_text()
