"""The wording ablation, against values worked by hand."""

import pytest

from robotrial.analysis.results import analyse
from robotrial.designs.wordings.report import WordingReport
from robotrial.reporting.figures.sheet import house_style
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.study.tasks.task import Wording
from tests.synthetic import Take, make_plan, task, write_run

WORDINGS = [
    Wording(text=label, label=label, category=category)
    for label, category in [
        ("plain", None),
        ("place", "synonym"),
        ("fruit", "synonym"),
        ("pna", "typo"),
    ]
]


@pytest.fixture
def results(tmp_path):
    return lambda plan, takes, **more: analyse([write_run(tmp_path / "run", plan, takes, **more)])


def said(found):
    return " ".join(s for part in [*findings(found).values(), cautions(found)] for s in part)


def test_wordings_are_paired_with_the_plain_one(results):
    def takes(trial):
        return trial.scene < 9 and (trial.policy == "deaf" or trial.condition != "pna")

    found = results(make_plan(["reads", "deaf"], [task("pan", WORDINGS)]), takes)
    (ablation,) = found.of(WordingReport).found
    assert ablation.by_wording["pna"]["reads"].claim.p_adjusted == pytest.approx(3 * 2 / 2**9)
    assert ablation.by_category["typo"]["reads"].claim.p_adjusted == pytest.approx(2 * 2 / 2**9)
    synonyms = ablation.by_category["synonym"]["reads"].cell.success
    assert (synonyms.scenes, synonyms.rollouts) == (10, 20)
    assert "reads does worse by wording (pna) and worse by category (typo)" in said(found)
    assert "no wording is separated from the plain one for deaf" in said(found)


def test_with_one_scene_the_repeat_is_the_unit_of_a_wording(results):
    plan = make_plan(["a"], [task("pan", WORDINGS)], scenes=1, seeds=tuple(range(8)))
    found = results(plan, lambda trial: trial.condition != "pna")
    assert found.of(WordingReport).found[0].by_wording["pna"]["a"].claim.comparison.pairs == 8
    assert "in its one scene" in said(found)


def test_scenes_with_one_start_are_the_repeats_of_a_one_scene_ablation(results):
    plan = make_plan(["a"], [task("pan", WORDINGS)], scenes=8)
    plain = WORDINGS[0].label
    found = results(plan, lambda t: Take(t.condition == plain, opening={"scene_hash": "same"}))
    assert (
        found.of(WordingReport).found[0].one_scene
        and found.policies["a"].overall.success.scenes == 1
    )


def test_every_task_with_labelled_wordings_has_a_figure(tmp_path):
    wordings = [Wording(text=text, label=text) for text in ("plain", "polite")]
    plan = make_plan(["a"], [task(name, wordings) for name in ("cup", "mug")], scenes=2)
    with house_style():
        drawn = list(analyse([write_run(tmp_path / "run", plan, bool)]).of(WordingReport).figures())
    assert [picture.name for picture in drawn] == ["wordings", "wordings_2"]
    assert "mug" in drawn[1].description
