"""examples/plugin, built and installed as a user would, and run from the installed command."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.commands import robotrial, start, trial_rows, write_study
from tests.outside import ROOT

EXAMPLE = ROOT / "examples" / "plugin"
STUDY = yaml.safe_load((EXAMPLE / "study.yaml").read_text())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Under this name, since the code of other installed packages is no part of a run."""
    folder = tmp_path_factory.mktemp("plugin")
    subprocess.run(
        [
            *(Path(sys.executable).with_name("uv"), "pip", "install", "--python", sys.executable),
            *("--offline", "--no-cache", "--no-deps", "--no-build-isolation", "--quiet"),
            *("--target", folder / "site-packages", EXAMPLE),
        ],
        check=True,
    )
    return folder / "site-packages"


def installed(site):
    return {"PYTHONPATH": str(site)}


@pytest.fixture(scope="module")
def study(site):
    arguments = "serve", "approach", "--protocol", "plain_json", "--port", 0
    with start(*arguments, env=installed(site)) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            direct = STUDY["policies"]["direct"] | {"url": url}
            yield STUDY | {"policies": STUDY["policies"] | {"direct": direct}}
        finally:
            server.kill()


def assert_travel_is_as_worked_by_hand(run, scenes):
    """Straight to the mark, or 0.1 m back and then 0.1 m further."""
    found = {(row["policy"], int(row["scene"])): float(row["travel"]) for row in trial_rows(run)}
    assert found == pytest.approx(
        {
            (policy, scene): 0.25 + 0.05 * scene + detour_m
            for policy, detour_m in (("direct", 0), ("wary", 0.2))
            for scene in range(scenes)
        },
        abs=1e-5,
    )


def test_a_study_with_all_its_parts_runs_through_to_the_report_and_the_audit(site, study, tmp_path):
    run, env = tmp_path / "run", installed(site)
    robotrial("run", write_study(tmp_path, study), "--out", run, env=env)
    shutil.rmtree(run / "report")
    robotrial("report", run, env=env)
    assert_travel_is_as_worked_by_hand(run, 12)
    policies = json.loads((run / "report" / "summary.json").read_text())["policies"]
    assert [policies[name]["successes"] for name in ("direct", "wary")] == [12, 12]
    means = [policies[name]["measures"]["travel"] for name in ("direct", "wary")]
    assert means == pytest.approx([0.525, 0.725], abs=1e-5)
    assert "Distance travelled" in (run / "report" / "report.html").read_text()
    assert (run / "report" / "figures" / "measure_travel.png").exists()
    assert '"robotrial-slider":"0.1.0"' in (run / "events.jsonl").read_text().replace(" ", "")
    robotrial("audit", run, env=env)
    robotrial("audit", run)


def test_its_host_runs_on_workers_under_a_python_that_lacks_it(site, study, tmp_path):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -E "$@"\n')
    python.chmod(0o755)
    keys = study | {"host": {"type": "slider", "python": str(python)}, "scenes": 4, "video": False}
    run = tmp_path / "run"
    robotrial("run", write_study(tmp_path, keys), "--out", run, "--workers", 2, env=installed(site))
    assert_travel_is_as_worked_by_hand(run, 4)


def test_a_run_does_not_resume_with_another_version_or_other_code(site, study, tmp_path):
    own = shutil.copytree(site, tmp_path / "site-packages")
    path = write_study(tmp_path, study | {"scenes": 1, "video": False})
    arguments = "run", path, "--out", tmp_path / "run"
    robotrial(*arguments, env=installed(own))
    for file, before, after, changed in (
        ("*.dist-info/METADATA", "0.1.0", "0.2.0", "host.package"),
        ("*/host.py", "(-0.5, 1.5)", "(-0.5, 0.75)", "host.code.RAIL_M"),
        ("*/protocol.py", "array.tolist()", "array.round().tolist()", "direct.code.encoded"),
    ):
        (edited,) = own.glob(file)
        text = edited.read_text()
        edited.write_text(text.replace(before, after))
        assert changed in robotrial(*arguments, env=installed(own), status=2)
        edited.write_text(text)
