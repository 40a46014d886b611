"""A run, bundled, and read elsewhere."""

import getpass
import json
import re
import subprocess
from pathlib import Path
from unittest import mock
from urllib.parse import unquote
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

import robotrial
from robotrial import InputError, Outage, RigFault
from robotrial.analysis.results import analyse
from robotrial.api import evidence
from robotrial.cli.main import app
from robotrial.measures.safety import load_profile, scoring
from robotrial.reporting.summary import as_json, summary
from robotrial.running.operator import Quit
from robotrial.store.access import open_run
from robotrial.store.bundle import pack
from robotrial.store.run import read_run
from tests import commands
from tests.fakes import Turner, dial_study, turners
from tests.forgery import failures
from tests.invocations import SUCCESS, Scripted, invoke
from tests.synthetic import PROBED, Take, make_plan, write_run

WEIGHTS, LOGIN = "/home/user/weights/30000", "userlogin"


class Talkative(Turner):
    def __init__(self, weights, api_key):
        super().__init__(1, {1: Outage("ws://gpu.lab:8000: the server dropped the connection")})

    def connect(self):
        return {"checkpoint": WEIGHTS, "hostname": "gpu.lab"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"weights": WEIGHTS, "api_key": "hunter2"}
    entry = {"builtin": f"{__name__}:Talkative", "options": options, "checkpoint": WEIGHTS}
    study = dial_study(max_steps=8, policies=turners(still=0) | {"own": entry})
    faults = {(2, 1): RigFault("no camera at 10.1.2.3; see /home/user/logs/zed.log")}
    folder = tmp_path_factory.mktemp("lab") / "run"
    with mock.patch.object(getpass, "getuser", lambda: LOGIN):
        return invoke(study, folder, faults=faults)


@pytest.fixture(scope="module")
def archive(run):
    evidence.bundle(run.folder, path := run.folder.with_name("study.zip"))
    return path


def command(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def unzipped(archive, folder):
    with ZipFile(archive) as file:
        file.extractall(folder)
    return folder


def test_it_holds_no_path_address_secret_or_login(run, archive):
    with ZipFile(archive) as file:
        everything = b"".join(map(file.read, file.namelist())).decode("latin-1")
    for private in ("/home/", "gpu.lab", "10.1.2.3", "hunter2", LOGIN, str(run.folder.parent)):
        assert private not in everything
    assert "dropped the connection" in everything and "zed.log" not in everything


def test_each_start_image_is_there_once_and_is_still_found(run, archive, tmp_path):
    assert sum(name.endswith(".png") for name in ZipFile(archive).namelist()) == 1
    for ours, theirs in zip(
        run.attempts, read_run(unzipped(archive, tmp_path)).attempts, strict=True
    ):
        assert ours.start_image("wrist").read_bytes() == theirs.start_image("wrist").read_bytes()


def test_the_summary_is_the_same_from_any_form_with_no_simulator(run, archive, tmp_path):
    expected = as_json(summary(analyse([run]))).encode()
    assert json.loads(expected)["policies"]["own"]["checkpoint_verified"]
    (tmp_path / "mujoco.py").write_text("raise ImportError")
    elsewhere = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    assert "Audit passed" in commands.robotrial("audit", archive, **elsewhere)
    commands.robotrial("report", archive, "--out", "out", **elsewhere)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert (moved / "summary.json").read_bytes() == expected
    links = set(re.findall(r'"([^"]+/video\.mp4)', (moved / "trials/0.js").read_text()))
    assert len(links) == len(run.attempts) and all((moved / unquote(x)).is_file() for x in links)

    command("bundle", run.folder, "--out", lean := tmp_path / "lean.zip", "--no-video")
    folder = unzipped(lean, tmp_path / "lean")
    assert as_json(summary(analyse([read_run(folder)]))).encode() == expected
    assert not list(folder.rglob("*.mp4")) and failures(folder) == []


def test_load_run_reads_the_archive(run, archive):
    tables = robotrial.load_run(archive)
    assert tables.trials.equals(robotrial.load_run(run.folder).trials)
    assert len(tables.trace(3)) == run.attempts[2].result.steps + 1


def test_standard_tools_and_the_audit_both_see_a_changed_file(archive, tmp_path):
    folder = unzipped(archive, tmp_path)
    (line,) = re.findall(r"sed -n .*", (folder / "README.md").read_text())
    assert subprocess.run(line, shell=True, cwd=folder, check=False).returncode == 0
    next(folder.glob("images/*")).write_bytes(b"other")
    next(folder.glob("attempts/*/video.mp4")).unlink()
    checked = subprocess.run(line, shell=True, cwd=folder, capture_output=True, check=False)
    assert checked.returncode == 1 and checked.stdout.count(b"FAILED") == 2
    said = command("audit", folder, status=1)
    assert ".png: differs" in said and "video.mp4: is missing" in said


def test_the_same_run_gives_the_same_archive(run, archive, tmp_path):
    evidence.bundle(run.folder, tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == archive.read_bytes()


def test_practice_is_kept_apart_and_counts_for_nothing(run, tmp_path):
    study = commands.write_study(tmp_path, dial_study(policies=turners(a=1)))
    command("try", study, "--policy", "a", "--yes", "--out", tmp_path / "tries")
    command("bundle", run.folder, "--out", tmp_path / "b.zip", "--practice", tmp_path / "tries")
    folder = unzipped(tmp_path / "b.zip", tmp_path / "b")
    assert (folder / "practice/practice-001/trace.parquet").exists() and failures(folder) == []
    assert len(read_run(folder).attempts) == len(run.attempts)
    with pytest.raises(InputError, match="folder of practice"):
        evidence.bundle(run.folder, tmp_path / "c.zip", practice=[run.folder / "attempts"])


def test_a_write_that_fails_leaves_the_earlier_bundle_and_nothing_else(run, archive, tmp_path):
    (out := tmp_path / "b.zip").write_bytes(archive.read_bytes())
    full = mock.patch.object(pack.files, "sync", side_effect=OSError(28, "No space left"))
    with full, pytest.raises(InputError, match="No space left"):
        evidence.bundle(run.folder, out, video=False)
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == archive.read_bytes()


def test_what_cannot_be_bundled_or_added_to_is_refused(run, archive, tmp_path):
    with open_run(run.folder), pytest.raises(InputError, match="still being written"):
        evidence.bundle(run.folder, tmp_path / "b.zip")
    with pytest.raises(InputError, match="exists and is not a bundle"):
        evidence.bundle(run.folder, run.folder / "manifest.json")
    with (
        pytest.raises(InputError, match="unpacked bundle"),
        open_run(unzipped(archive, tmp_path / "u")),
    ):
        pass
    rig = dial_study(host={"type": "tests.fakes:Dial", "physical": True}, video=False)
    invoke(rig, tmp_path / "blind", Scripted([SUCCESS, Quit()]), a=Turner())
    assert "unscored: dial/left, scene 1\n" in command("audit", tmp_path / "blind", status=3)
    with pytest.raises(InputError, match="still blinded"):
        evidence.bundle(tmp_path / "blind", tmp_path / "b.zip")
    invoke(
        dial_study(name=str(Path.home() / "a" / "b"), video=False), tmp_path / "named", a=Turner()
    )
    with pytest.raises(InputError, match="no local path"):
        evidence.bundle(tmp_path / "named", tmp_path / "b.zip")
    assert not (tmp_path / "b.zip").exists()


@pytest.mark.parametrize("name", ["events.jsonl", "safety-profile.json", "attempts/added.txt"])
def test_a_changed_unpacked_bundle_is_refused_as_its_archive_would_be(archive, tmp_path, name):
    folder = unzipped(archive, tmp_path / "u")
    (folder / ".DS_Store").touch()
    robotrial.load_run(folder)
    with (folder / name).open("a") as file:
        file.write("\n")
    for read in (robotrial.report, robotrial.load_run):
        with pytest.raises(InputError, match=f"{name}' does not match"):
            read(folder)
    assert not (folder / "report").exists()


def test_a_report_is_refused_in_an_archive_and_mentioned_in_its_folder(archive, tmp_path):
    (forged := tmp_path / "forged.zip").write_bytes(archive.read_bytes())
    with ZipFile(forged, "a") as file:
        file.writestr("report/report.html", "All succeeded.")
    assert "report: is not listed" in command("audit", forged, status=1)
    with pytest.raises(InputError, match="does not match"):
        robotrial.report(forged)
    folder = unzipped(forged, tmp_path / "u")
    assert "report/ is no part of the bundle" in command("audit", folder)
    command("report", folder)
    assert "All succeeded." not in (folder / "report/report.html").read_text()


def test_nothing_is_written_inside_an_unpacked_bundle(run, archive, tmp_path):
    out = unzipped(archive, tmp_path) / "deep" / "new"
    for write in (
        lambda: invoke(dial_study(), out, a=Turner()),
        lambda: evidence.bundle(run.folder, out),
        lambda: evidence.report([archive], out, None),
    ):
        with pytest.raises(InputError, match="unpacked bundle"):
            write()
    assert not out.parent.exists()


def test_a_later_default_profile_changes_no_bundles_safety(tmp_path):
    hard = Take(peaks={"arm_force_n": 300})
    stored = write_run(tmp_path / "run", make_plan(["a"], scenes=1), lambda _: hard, PROBED)
    evidence.bundle(stored.folder, tmp_path / "run.zip")
    (tmp_path / "lax.yaml").write_text("specs: {arm_force: {limit: 900 N}}")
    with mock.patch.object(
        scoring, "_shipped", lambda _, **robot: load_profile(tmp_path / "lax.yaml")
    ):
        assert robotrial.load_run(stored.folder).trials["safe"].tolist() == [True]
        assert robotrial.load_run(tmp_path / "run.zip").trials["safe"].tolist() == [False]
