"""What a report shows of command hold, and of a rerun of it."""

import json

import pytest

from robotrial.analysis.results import analyse
from robotrial.designs.command_hold.keys import Hold
from robotrial.reporting.build import write_report
from robotrial.reporting.figures.sheet import house_style
from robotrial.reporting.part import present_parts
from tests.synthetic import BARE, make_plan, write_run


def held(folder):
    plan = make_plan(["a"], scenes=8, command_hold=(Hold(), Hold(steps=2)))
    host = BARE.model_copy(update={"versions": {"mujoco": "9"}})
    return [
        write_run(folder / "one", plan, lambda t: t.condition == "hold_1", run_id="x"),
        write_run(folder / "two", plan, lambda t: True, host, rerun_of="x"),
    ]


def files(report):
    return {path.name: path.read_text() for path in report.path.parent.glob("*.*")}


def test_a_report_on_command_hold_and_a_rerun(tmp_path, no_figures):
    report = write_report(held(tmp_path), tmp_path / "both")
    texts = files(report)
    data = json.loads(texts["summary.json"])
    assert data["policies"]["a"]["averaged_over_arms"] == ["hold_1", "hold_2"]
    assert data["command_hold"]["comparisons"][0]["difference"] == -1
    assert data["reruns"][0]["policies"]["a"]["success_rates"] == [0.5, 1]
    assert data["reruns"][0]["machines_differ_in"] == {"mujoco": ["4.0.0", "9"]}
    for sentence in (
        "For a, hold_1 beats hold_2 by 100.0 points",
        "Over all 2 arms together, a succeeded in 8 of 16",
        "16 began alike and 8 ended alike",
        "compared and never pooled",
    ):
        assert sentence in report.findings
    for name in ("report.html", "table.md", "methods.md"):
        assert "the time between queries grows" in texts[name]
    assert "mean of 2 arms" in texts["table.md"]


@pytest.mark.filterwarnings("error")
def test_it_has_its_figures_and_no_others(tmp_path):
    found = analyse(held(tmp_path))
    with house_style():
        drawn = [each for part in present_parts(found) for each in part.figures() if each]
    assert {each.name for each in drawn} == {"command_hold", "rerun", "speed"}
