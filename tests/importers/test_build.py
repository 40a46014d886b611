import errno
import hashlib
import json
import signal
import subprocess
import sys
import zipfile

import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.api import evidence
from robotrial.core.errors import InputError
from robotrial.importers import build
from robotrial.reporting.build import write_report
from tests.importers.tables import imported, scores

TABLE = "policy,task,scene,success\n" + "".join(
    f"a,t,{scene},1\n=b,t,{scene},0\n" for scene in range(6)
)


def test_the_command_reports_a_paired_difference_and_its_trials_import_again(tmp_path):
    (tmp_path / "lab.csv").write_text(TABLE + "a,t,6,\n")
    command = [sys.executable, "-m", "robotrial", "import", "lab.csv", "--out", "first"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "1 unscored" in done.stdout
    command[3:] = ["score", "first", "--console", "terminal"]
    scoring = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, input="")
    assert "Nothing is waiting" in scoring.stdout
    for said in (done.stdout, scoring.stdout):
        assert "Incomplete: 1 with no result" in said and "resumes" not in said
    summary = json.loads((tmp_path / "first/report/summary.json").read_text())
    assert summary["policies"]["a"]["trials"] == 6
    assert summary["comparisons"][0]["p_value"] == pytest.approx(2 * 0.5**6)

    again = imported(tmp_path, tmp_path / "first/report/trials.csv")
    assert scores(again) == scores(imported(tmp_path, tmp_path / "lab.csv", out="direct"))
    assert again.plan.paired


def test_our_own_trials_keep_pending_rows_and_pair_by_hash(tmp_path):
    head = "trial_id,policy,task,scene,scene_hash,status,success\n"
    ours = head + "1,a,t,0,aaaa,scored,true\n2,b,t,0,,pending,\n"
    run = imported(tmp_path, ours, head + "3,c,t,0,cccc,scored,true\n")
    assert scores(run) == [
        ("a", "t", 0, True, None),
        ("b", "t", 0, "pending"),
        ("c", "t", 1, True, None),
    ]


def test_the_source_is_recorded_without_a_local_path(tmp_path):
    run = imported(tmp_path, TABLE)
    (event,) = run.events
    assert event.details.source == "t.csv"
    assert event.details.sha256 == hashlib.sha256(TABLE.encode()).hexdigest()
    assert {(a.end, a.verdict.by) for a in run.attempts} == {("imported", "import")}
    assert not any(str(tmp_path) in path.read_text() for path in run.folder.rglob("*.json*"))


def test_unrelated_imports_never_pair_and_one_imported_twice_is_not_counted_twice(tmp_path):
    a, b, again = (
        imported(tmp_path, f"policy,task,scene,success\n{name},t,1,1\n{name},t,2,0", out=out)
        for name, out in (("a", "a"), ("b", "b"), ("a", "again"))
    )
    rows = pool_runs([a, b]).rows
    assert len(rows) == len({row.scene for row in rows}) == 4
    with pytest.raises(InputError, match="nothing shows whether they are the same"):
        pool_runs([a, b, again])


def test_an_existing_run_is_left_as_it_was(tmp_path):
    before = imported(tmp_path, TABLE)
    with pytest.raises(InputError, match="already holds a run"):
        imported(tmp_path, "policy,task,success\nz,t,1")
    assert (tmp_path / "run/manifest.json").read_text().count(before.manifest.id) == 1


def test_a_source_given_twice_is_refused(tmp_path):
    (path := tmp_path / "day.csv").write_text("policy,task,success\na,t,1")
    with pytest.raises(InputError, match="is the same as"):
        imported(tmp_path, path, path)


def test_a_full_disk_leaves_no_half_made_run(tmp_path, monkeypatch):
    def copy_videos(rollout, folder):
        assert not (tmp_path / "run").exists()
        if folder.name.startswith("000005"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return []

    monkeypatch.setattr(build, "copy_videos", copy_videos)
    with pytest.raises(InputError, match="No space left"):
        imported(tmp_path, TABLE)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


KILLED = """
import os, signal
from pathlib import Path
from robotrial.importers import build
from robotrial.reporting.build import write_report

def copy_videos(rollout, folder):
    if folder.name.startswith("000005"):
        os.kill(os.getpid(), signal.SIGKILL)
    return []

build.copy_videos = copy_videos
build.import_run([Path("t.csv")], Path("run"))
"""


def test_a_killed_import_leaves_no_run_and_can_be_made_again(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    assert (
        subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert len(list(tmp_path.glob(".importing-*/run/*/*/result.json"))) == 4
    assert [path.name for path in tmp_path.iterdir() if path.name[0] != "."] == ["t.csv"]
    assert not list(tmp_path.rglob("manifest.json"))
    assert len(imported(tmp_path, TABLE).attempts) == 12


def test_an_import_and_its_bundle_pass_the_audit(tmp_path):
    run = imported(tmp_path, TABLE)
    packed = evidence.bundle(run.folder, tmp_path / "run.zip")
    for found in (packed, evidence.audit(run.folder), evidence.audit(tmp_path / "run.zip")):
        assert (found.attempts, list(found.failures), list(found.unfinished)) == (12, [], [])
        assert "checksums" in found.checked


def test_counts_reach_every_part_of_the_report_as_counts(tmp_path):
    run = imported(tmp_path, "policy,task,success\na,t,9/10\nb,t,2/12")
    assert "came as counts" in write_report([run]).findings
    report = run.folder / "report"
    summary = json.loads((report / "summary.json").read_text())
    found = [(p["successes"], p["trials_from_counts"]) for p in summary["policies"].values()]
    assert found == [(9, 10), (2, 12)]
    assert not summary["comparisons"][0]["paired"]
    assert "no order, pairing or drift is claimed" in (report / "methods.md").read_text()
    assert "from imported counts" in (report / "table.tex").read_text()
    assert "Rollout 1" not in (report / "report.html").read_text()
    assert not list(report.glob("figures/drift*"))
    again = imported(tmp_path, report / "trials.csv", out="again")
    assert [a.opening.count_of for a in again.attempts] == [10] * 10 + [12] * 12


def test_a_large_import_is_listed_in_one_file_that_is_audited_and_kept_private(
    tmp_path, monkeypatch
):
    table = "policy,task,success,operator,note\n" + "a,t,1,Zed Q,ask Zed\nb,t,0,Zed Q,\n" * 3
    in_folders = imported(tmp_path, table, out="folders")
    monkeypatch.setattr(build, "MOST_FOLDERS", 5)
    run = imported(tmp_path, table)
    assert scores(run) == scores(in_folders)
    assert [a.opening for a in run.attempts] == [a.opening for a in in_folders.attempts]
    assert not list((run.folder / "attempts").iterdir())
    evidence.bundle(run.folder, tmp_path / "run.zip")
    for found in (evidence.audit(run.folder), evidence.audit(tmp_path / "run.zip")):
        assert (found.attempts, list(found.failures)) == (6, [])
    with zipfile.ZipFile(tmp_path / "run.zip") as archive:
        assert not any(b"Zed" in archive.read(name) for name in archive.namelist())
    listed = run.folder / "attempts.jsonl"
    listed.write_text(listed.read_text().replace("false", "true", 1))
    assert "attempts.jsonl" in str(evidence.audit(run.folder).failures)
