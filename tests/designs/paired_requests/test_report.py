"""What a report shows of paired requests."""

import csv
import json

import pytest

from robotrial.analysis.results import analyse
from robotrial.reporting.build import write_report
from robotrial.reporting.figures.sheet import house_style
from robotrial.reporting.part import present_parts
from robotrial.study.plan import Analysis
from tests.synthetic import Take, attains, fixture, make_plan, write_run

ASKED = {"request_a": "A", "request_b": "B"}


def paired(folder, missing=lambda trial: False):
    tasks = [fixture("f", origin="benchmark"), fixture("g"), "native"]
    plan = make_plan(
        ["obeys", "blind"],
        tasks,
        scenes=5,
        donors={"g": "same_text"},
        analysis=Analysis(horizons=(5, 20), claims=("swap", "blank")),
        retention=True,
    )

    def takes(trial):
        if missing(trial):
            return None
        if trial.task == "native":
            return Take(True, marks={"retained": True})
        goals = ASKED.get(trial.condition, "") if trial.policy == "obeys" else "A"
        return attains(plan, trial, goals, retained=trial.scene > 0)

    return write_run(folder, plan, takes)


def files(report):
    return {path.name: path.read_text() for path in report.path.parent.glob("*.*")}


def test_a_report_on_paired_requests(tmp_path, no_figures):
    report = write_report([paired(tmp_path / "run")])
    texts = files(report)
    data = json.loads(texts["summary.json"])
    obeys, blind = data["instructions"].values()
    assert (obeys["swap_contrast"], blind["swap_contrast"]) == (1, 0)
    assert blind["swap_contrast_ci"][0] < 0 < blind["swap_contrast_ci"][1]
    assert obeys["controls"]["blank"].items() >= {"gain": 1, "coverage": 0.5, "choice": 0.5}.items()
    assert blind["counts"] == {"target_only": 10, "other_only": 10, "both": 0, "neither": 0}
    assert (obeys["by_horizon"]["5"]["swap_contrast"], obeys["retained"]["swap_contrast"]) == (
        0,
        0.8,
    )
    first, *others = data["paired_requests"]["primary_tests"]
    assert (first["policy"], first["claim"], len(others)) == ("obeys", "swap", 3)
    assert first["p_adjusted"] == pytest.approx(4 * 2 / 2**10)
    expected = {"trials": 45, "controls": 20, "successes": 25, "success_rate": 1, "unscored": 0}
    assert data["policies"]["obeys"].items() >= expected.items()
    assert data["policies"]["obeys"]["retention"]["retained"] == pytest.approx(13 / 15)
    for name in ("trials.csv", "by_prompt.csv"):
        column = "success" if name == "trials.csv" else "successes"
        for row in csv.DictReader(texts[name].splitlines()):
            assert (row[column] == "") == (row["condition"] in ("blank", "shuffled"))
    for sentence in (
        "The words chose the goal for obeys",
        "no clear sign that the words chose the goal for blind",
        "over shuffled (coverage +50.0, choice +50.0; secondary)",
        "In 5 of 10 fixtures the shuffled request overlaps",
        "A seed was only a repeat for obeys and blind",
    ):
        assert sentence in report.findings
    assert "Holm's correction over 4 claims" in texts["methods.md"]
    for title in ("Swap contrast", "Donor audit", "Benchmark only", "Competence", "Retention"):
        assert all(title in texts[name] for name in ("report.html", "table.md", "table.tex"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("there", [(), ("blank",)])
def test_with_no_complete_fixture_there_is_no_contrast(tmp_path, no_figures, there):
    report = write_report([paired(tmp_path / "run", lambda trial: trial.condition not in there)])
    found = json.loads(files(report)["summary.json"])["instructions"]["obeys"]
    assert (found["swap_contrast"], found["swap_contrast_ci"]) == (None, None)
    assert (found["fixtures_left_out"], report.complete) == (10, False)
    assert "obeys has no complete fixture yet" in report.findings


@pytest.mark.parametrize("scenes", [6, 7])
def test_it_says_when_the_scenes_are_too_few_to_show_anything(tmp_path, no_figures, scenes):
    plan = make_plan(["obeys"], [fixture("f")], scenes)
    run = write_run(tmp_path / "run", plan, lambda t: attains(plan, t, ASKED.get(t.condition, "")))
    said = write_report([run]).findings
    assert ("testing 3 claims takes at least 7" in said) == (scenes == 6)
    assert ("The words chose the goal" in said) == (scenes == 7)


@pytest.mark.filterwarnings("error")
def test_it_has_its_figures_and_no_others(tmp_path):
    found = analyse([paired(tmp_path / "run", lambda trial: trial.policy == "blind")])
    with house_style():
        drawn = [each for part in present_parts(found) for each in part.figures() if each]
    assert {each.name for each in drawn} == {
        "speed",
        "instructions",
        "outcomes",
        "repeats",
        "competence",
        "retention",
    }


def test_many_policies_are_answered_for_together(tmp_path, no_figures):
    plan = make_plan(["obeys", "heeds", "blind"], [fixture("f")], scenes=10)

    def takes(trial):
        goals = "A" if trial.policy == "blind" else ASKED.get(trial.condition, "")
        return attains(plan, trial, goals)

    said = write_report([write_run(tmp_path, plan, takes)]).findings.splitlines()
    assert said[:2] == [
        "The words chose the goal for obeys (+100.0) and heeds (+100.0).",
        "There is no clear sign that the words chose the goal for blind (0.0).",
    ]
