"""A command replaces only what it wrote, for the same source, unchanged since."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import robotrial
from robotrial.core.errors import InputError
from robotrial.preview import folder as preview
from robotrial.store import outputs
from tests.commands import write_study
from tests.fakes import dial_study, turners
from tests.invocations import invoke, snapshot
from tests.outside import ROOT

OTHER = dial_study(scenes=1, policies=turners(a=1), seed=5)
# A command with its source left open, two sources, and a file that it writes.
WRITERS = [
    ("report {} --out out", "run", "other/run", "out/table.tex"),
    ("report {} --out out", "run", "run other/run", "out/summary.json"),
    ("check {} --out out", "study.yaml", "other/study.yaml", "out/a/inputs.json"),
    ("preview {} --out out", "tabletop/fold_cloth", "tabletop/close_drawer", "out/props.pdf"),
]


@pytest.fixture
def do(command, monkeypatch):
    monkeypatch.setattr(preview, "_files", lambda groups: [("props.pdf", repr(groups).encode())])
    Path("other").mkdir()
    write_study(Path("other"), OTHER | {"policies": turners(b=1)})
    invoke(OTHER, Path("other/run"))
    return command


def refused(do, line, why):
    before = snapshot(Path())
    status, said = do(line)
    assert status == 2 and why in said, said
    assert snapshot(Path()) == before


@pytest.mark.parametrize(("line", "source", "other", "file"), WRITERS)
def test_a_folder_is_replaced_only_if_it_is_ours_and_unchanged(do, line, source, other, file):
    again, file = line.format(source), Path(file)
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    refused(do, again, "was not written by robotrial")

    file.rename("out/mine.txt")
    assert do(again) == do(again) == (0, "")
    refused(do, line.format(other), "of something else")

    written = file.read_bytes()
    file.write_bytes(written + b"% my edit")
    refused(do, again, "has been changed since")
    assert do(f"{again} --replace") == (0, "") and file.read_bytes() == written
    assert do(f"{line.format(other)} --replace") == (0, "")
    assert Path("out/mine.txt").read_text() == "mine"


def test_an_edited_study_is_the_same_source_and_its_stale_files_go(do):
    do("check study.yaml")
    write_study(Path(), dial_study(scenes=1, policies=turners(b=1)))
    assert do("check study.yaml") == (0, "")
    assert [path.name for path in Path("study-check").glob("[!.]*")] == ["b"]


def test_a_pooled_report_never_takes_a_runs_own_place(do):
    do("report run")
    before = snapshot(Path("run"))
    assert do("report run other/run") == (0, "")
    assert snapshot(Path("run")) == before
    assert len(json.loads(Path("run-and-run-report/summary.json").read_text())["runs"]) == 2
    refused(do, "report run other/run --out run/report --replace", "of run alone")
    refused(do, "report run --out other/run/report", "of run alone")


def test_an_edit_in_a_runs_own_report_outlasts_every_command_that_rebuilds_it(do):
    do("run study.yaml --out run")
    Path("run/report/table.tex").write_text("edited")
    for line in ("report run", "run study.yaml --out run", "score run", "unblind run --reason x"):
        status, said = do(line)
        assert status == 2 and "`robotrial report` another --out or --replace" in said
    with pytest.raises(InputError, match="has been changed"):
        robotrial.report("run")
    assert Path("run/report/table.tex").read_text() == "edited"
    robotrial.report("run", replace=True)
    assert "tabular" in Path("run/report/table.tex").read_text()


def test_a_format_1_runs_own_report_is_rebuilt_and_then_guarded(do):
    shutil.copytree(ROOT / "tests/released/format1/rehearsal", "old")
    for out in ("old/report", "paper"):
        Path(out).mkdir()
        Path(out, "table.tex").write_text("as 0.1.0 wrote it")
        Path(out, ".robotrial-report").write_text("table.tex\n")
    refused(do, "report old --out paper", "has no checksum")
    assert do("report old")[1] == "" and "tabular" in Path("old/report/table.tex").read_text()
    Path("old/report/table.tex").write_text("edited")
    refused(do, "report old", "has been changed since")


def test_a_bundle_is_replaced_only_by_that_of_its_own_run(do):
    assert do("bundle run --out a.zip") == do("bundle run --out a.zip --no-video") == (0, "")
    do("bundle other/run --out b.zip")
    refused(do, "bundle other/run --out a.zip", "of something else")
    refused(do, "bundle run --out past.csv --replace", "is not a bundle")
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("notes.txt", "mine")
    refused(do, "bundle run --out a.zip", "has been changed since")
    assert do("bundle other/run --out a.zip --replace") == (0, "")
    assert Path("a.zip").read_bytes() == Path("b.zip").read_bytes()


def test_a_bundle_that_a_report_unpacked_keeps_what_was_added_to_it(do):
    do("bundle run --out a.zip")
    do("bundle other/run --out b.zip")
    assert do("report a.zip") == do("report a.zip") == (0, "")
    refused(do, "report b.zip --out a-report", "of something else")
    (next(Path("a-report").glob("bundle-*")) / "notes.txt").write_text("mine")
    refused(do, "report a.zip", "notes.txt was not written by robotrial")


def test_commands_that_make_something_new_replace_nothing(do):
    Path("logs").mkdir()
    Path("logs/checksums.log").write_text("mine")
    refused(do, "init study.yaml", "is left as it is")
    refused(do, "import past.csv --out run", "is left as it was")
    refused(do, "run study.yaml --out logs", "holds other files")
    refused(do, "demo --out run", "is left as it was")
    do("try study.yaml --policy a --yes --out tried")
    first = snapshot(Path("tried/practice-001"))
    do("try study.yaml --policy a --yes --out tried")
    assert snapshot(Path("tried/practice-001")) == first and Path("tried/practice-002").exists()


@pytest.mark.parametrize("replaced", range(4))
def test_a_kill_between_two_files_leaves_a_folder_that_is_still_ours(
    tmp_path, monkeypatch, replaced
):
    output, replace, done = outputs.Output("report", "run"), Path.replace, []

    def killed(path, target):
        if len(done) == replaced:
            raise KeyboardInterrupt
        done.append(replace(path, target))

    outputs.publish(output, tmp_path, [("a", b"1"), ("b", b"1"), ("stale", b"1")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", killed)
        outputs.publish(output, tmp_path, [("a", b"2"), ("b", b"2")])
    outputs.publish(output, tmp_path, [("a", b"3"), ("b", b"3")])
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {"a": "3", "b": "3"}


def test_a_stale_file_that_was_edited_stays(tmp_path):
    output = outputs.Output("report", "run")
    outputs.publish(output, tmp_path, [("a", b"1"), ("stale", b"1")])
    (tmp_path / "stale").write_text("mine")
    outputs.publish(output, tmp_path, [("a", b"2")])
    assert (tmp_path / "stale").read_text() == "mine"
