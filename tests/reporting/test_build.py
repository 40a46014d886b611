"""The report folder: its files and keys, blinding, and rebuilding."""

import csv
import errno
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from robotrial.cli.report import report
from robotrial.core.errors import InputError, StoreError
from robotrial.reporting.build import write_report
from robotrial.store.records import End, HostFacts
from robotrial.study.plan import Analysis, PlannedHost, PlannedPolicy
from tests.synthetic import PROBED, Take, event, make_plan, task, write_run
from tests.synthetic_studies import lifelike

FILES = {"report.html", "summary.json", "table.md", "table.tex"}
FILES |= {"trials.csv", "by_task.csv", "by_prompt.csv"}
COLUMNS = (
    "trial_id policy task scene scene_hash condition instruction seed status attempts end_reason "
    "steps success goal_recall progression safe severity"
)


def summary(folder):
    return json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def everything(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_files_and_keys_that_scripts_depend_on(tmp_path, no_figures):
    takes = [
        [Take(None, End.OUTAGE), Take(True, peaks={"arm_force_n": 300}, marks={"progression": 1})],
        Take(False, peaks={}),
        Take(None, End.STOPPED),
        None,
    ]
    run = write_run(tmp_path / "run", make_plan(scenes=4), lambda t: takes[t.scene], PROBED)
    written = write_report([run])
    out = tmp_path / "run/report"
    assert (written.path, written.complete) == (out / "report.html", False)
    assert everything(out).keys() >= FILES
    data = summary(out)
    expected = {"trials": 2, "successes": 1, "success_rate": 0.5, "safety_rate": 0.5, "sbu": 0.5}
    assert data["policies"]["a"].items() >= (expected | {"vsi": 0.25}).items()
    # Wilson's interval at z² = 3.5 ln(1.4 / 0.05²), since the run is unfinished.
    assert data["policies"]["a"]["success_ci"] == pytest.approx([0.021153, 0.978847], abs=1e-6)
    assert data["complete"] is False
    assert {*data["comparisons"][0]} >= {"a", "b", "difference", "ci", "p_value", "p_adjusted"}
    assert data["instructions"]["b"] == {"swap_contrast": None, "swap_contrast_ci": None}
    trials = [row for row in rows(out / "trials.csv") if row["policy"] == "a"]
    assert list(trials[0])[:17] == COLUMNS.split()
    assert [[row[key] for key in COLUMNS.split()[8:]] for row in trials] == [
        ["scored", "2", "success", "10", "true", "", "1.0", "false", "0.5"],
        ["scored", "1", "step_limit", "10", "false", "", "", "true", "0.0"],
        ["unscored", "1", "stopped", "10", "", "", "", "", ""],
        ["pending", "0", "", "", "", "", "", "", ""],
    ]
    for name in ("by_task.csv", "by_prompt.csv"):
        counts = {"trials": "2", "unscored": "1", "pending": "1", "void_attempts": "1"}
        assert rows(out / name)[0].items() >= counts.items()
    for name in ("table.md", "table.tex"):
        assert "1 pending, 1 unscored" in (out / name).read_text()
        assert "Violations by kind" in (out / name).read_text()
    assert re.search(
        r"Arm force \(limit 200 N\) was broken by \w+ \(\d of \d+ trials\)", written.findings
    )


def imported(folder):
    policies = dict.fromkeys("ab", PlannedPolicy(kind="imported", source="imported"))
    plan = make_plan(policies, [task("t", [""])], 3, seeds=(None,), paired=False)
    plan = plan.model_copy(update={"host": PlannedHost(type="imported")})
    nothing = {"queries": 0, "latency_median_s": None, "latency_max_s": None}
    opening = dict.fromkeys(("started_at", "brightness", "scene_hash"))
    take = Take(True, End.IMPORTED, steps=None, result=nothing, opening=opening)
    return write_run(folder, plan, lambda trial: take, HostFacts(physical=False))


ODD_RUNS = {
    "all zero": lambda f: write_run(
        f, make_plan(scenes=3), lambda t: Take(False, peaks={}), PROBED
    ),
    "one scene": lambda f: write_run(f, make_plan(["a"], scenes=1), lambda t: True),
    "not begun": lambda f: write_run(
        f, make_plan(tasks="xy", analysis=Analysis(stop_early=True)), lambda t: None, PROBED
    ),
    "one absent": lambda f: write_run(
        f, make_plan(scenes=2), lambda t: Take(peaks={}) if t.policy == "b" else None, PROBED
    ),
    "imported": imported,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ODD_RUNS)
def test_an_odd_study_gives_a_sensible_report(tmp_path, kind):
    out = write_report([ODD_RUNS[kind](tmp_path / "run")]).path.parent
    assert summary(out)["policies"]
    for name in FILES - {"summary.json"}:
        text = (out / name).read_text().replace(",", " ").replace(">", " ").replace("<", " ")
        assert not {"nan", "nan%", "None", "inf"} & set(text.split()), name


def test_what_an_import_lacks_is_null(tmp_path, no_figures):
    written = write_report([imported(tmp_path / "run")])
    policy = summary(written.path.parent)["policies"]["a"]
    assert [policy[key] for key in ("safety_rate", "sbu", "vsi", "clipped_share")] == [None] * 4
    assert rows(written.path.parent / "trials.csv")[0]["scene"] == ""
    assert "imported" in written.findings and "simulation" not in written.path.read_text()


def test_a_moved_run_gives_the_same_bytes_in_another_process(tmp_path):
    plan = make_plan(tasks=("s/x", "t/y"), scenes=4)
    write_report([write_run(tmp_path / "run", plan, lifelike(plan, steps=4), PROBED)])
    before = everything(tmp_path / "run/report")
    moved = shutil.move(tmp_path / "run", tmp_path / "else where")
    script = (
        "import sys, pathlib; from robotrial.store.run import read_run;"
        "from robotrial.reporting.build import write_report;"
        "write_report([read_run(pathlib.Path(sys.argv[1]))])"
    )
    subprocess.run([sys.executable, "-c", script, moved], check=True, timeout=300)
    assert everything(Path(moved) / "report") == before
    assert {name for name in before if name.endswith(".pdf")} == {
        f"figures/{name}.pdf"
        for name in (
            "success",
            "differences",
            "progression",
            "speed",
            "safety",
            "violations",
            "drift",
            "flow",
        )
    }


def test_a_blinded_report_names_no_policy_and_clears_the_last_one_away(tmp_path):
    plan = make_plan(["walrus", "narwhal"], scenes=2, blind=True, name="walrus v narwhal")
    seen = write_run(tmp_path / "seen", plan, lambda t: True, events=[event("unblinded", plan)])
    out = write_report([seen], tmp_path / "out").path.parent
    assert b"walrus" in everything(out)["report.html"]

    outage = Take(None, End.OUTAGE, result={"detail": "narwhal's server went away"})
    hidden = write_run(tmp_path / "walrus", plan, lambda t: outage if t.scene else True)
    written = write_report([seen, hidden], out, replace=True)
    left = everything(out)
    assert left.keys() >= FILES and not any("figures" in name for name in left)
    for content in [*left.values(), written.findings.encode()]:
        for secret in ("walrus", "narwhal", plan.trials[0].id, "CDFG"):
            assert secret.encode() not in content
    assert b"robotrial unblind RUN" in left["report.html"]
    assert summary(out)["counts"]["pending"] == 2


@pytest.fixture
def small(tmp_path, no_figures):
    plan = make_plan(scenes=2)
    return write_run(tmp_path / "run", plan, lambda t: Take(peaks={"arm_force_n": 250}), PROBED)


def test_rebuilding_keeps_a_users_files(tmp_path, small):
    out = tmp_path / "paper"
    (out / "figures").mkdir(parents=True)
    theirs = {"notes.txt": b"mine", "figures/drift.png": b"mine too"}
    for name, content in theirs.items():
        (out / name).write_bytes(content)
    write_report([small], out)
    assert (out / "violations.csv").exists()
    write_report([imported(tmp_path / "other")], out, replace=True)
    assert not (out / "violations.csv").exists()
    assert everything(out).items() >= theirs.items()


def test_a_users_file_of_one_of_our_names_is_not_replaced(tmp_path, small):
    (tmp_path / "trials.csv").write_text("typed by hand")
    with pytest.raises(InputError, match=r"trials\.csv was not written by robotrial"):
        write_report([small], tmp_path)
    with pytest.raises(InputError, match="is a file"):
        write_report([small], tmp_path / "trials.csv")
    assert (tmp_path / "trials.csv").read_text() == "typed by hand"
    assert not (tmp_path / "report.html").exists()


def test_a_full_disk_leaves_the_last_report_whole(small, monkeypatch):
    out = write_report([small]).path.parent
    before, write = everything(out), Path.write_bytes

    def fill(path, content):
        write(path, content[:5])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(StoreError, match="No space left"):
        write_report([small])
    assert everything(out) == before


def command(*arguments):
    app = typer.Typer()
    app.command()(report)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_command_rescores_under_another_profile(tmp_path, small):
    (tmp_path / "lax.yaml").write_text("specs:\n  arm_force: {limit: 300 N}\n")
    result = command(small.folder, "--out", tmp_path / "out", "--profile", tmp_path / "lax.yaml")
    assert result.exit_code == 0 and "report.html" in result.output
    assert summary(tmp_path / "out")["policies"]["a"]["safety_rate"] == 1
    assert summary(tmp_path / "out")["safety"]["profile"]["name"] == "lax"


def test_the_command_exits_with_3_while_trials_are_pending(tmp_path, no_figures):
    run = write_run(tmp_path / "run", make_plan(), lambda trial: None)
    result = command(run.folder)
    assert result.exit_code == 3 and "incomplete" in result.output
