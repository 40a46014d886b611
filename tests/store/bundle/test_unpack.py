"""Archives that must be refused, without a file being left anywhere."""

import hashlib
import json
import stat
import warnings
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from robotrial import InputError
from robotrial.store.bundle import layout
from robotrial.store.bundle.reading import unpack_for_report

CONTENT = bytes(range(256))
SUMS = json.dumps({"manifest.json": hashlib.sha256(CONTENT).hexdigest()})


def archive(folder, *extra, top="", content=CONTENT):
    with ZipFile(path := folder / "b.zip", "w") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        file.writestr(f"{top}manifest.json", content)
        file.writestr(f"{top}SHA256SUMS.json", SUMS)
        for member in extra:
            file.writestr(*member)
    return path


def refused(path, words):
    with pytest.raises(InputError, match=words):
        unpack_for_report(path, path.parent / "out" / "report")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{}/x", "a\\..\\x", "C:/x", "a//x", "a\nb"])
def test_a_path_that_could_leave_the_folder(tmp_path, name):
    refused(archive(tmp_path, (name.format(tmp_path), "x")), "could leave its folder")


def test_a_link(tmp_path):
    link = ZipInfo("attempts")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    refused(archive(tmp_path, (link, "..")), "a link")


@pytest.mark.parametrize("name", ["manifest.json", "Manifest.JSON", "manifest.json/"])
def test_a_duplicate(tmp_path, name):
    refused(archive(tmp_path, (name, "")), "twice")


def test_a_file_used_as_a_folder(tmp_path):
    refused(archive(tmp_path, ("manifest.json/x", "")), "cannot be unpacked")


def test_an_archive_that_swells(tmp_path):
    refused(archive(tmp_path, ("a.mp4", bytes(48 << 20), ZIP_DEFLATED)), "limit of 100 times")


def test_compression_without_a_bound(tmp_path):
    refused(archive(tmp_path, ("a", "x", ZIP_BZIP2)), "another method")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES", "MAX_RECORD_BYTES"])
def test_a_size_past_a_limit(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(layout, limit, 1)
    refused(archive(tmp_path), "than the limit of")


def test_too_many_files_are_refused_before_their_list_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZIP_FILECOUNT_LIMIT", 1)
    path = archive(tmp_path)
    monkeypatch.setattr(layout, "MAX_FILES", 2)
    assert (unpack_for_report(path, tmp_path / "out") / "manifest.json").read_bytes() == CONTENT
    monkeypatch.setattr(layout, "MAX_FILES", 1)
    monkeypatch.setattr("robotrial.store.bundle.unpack.ZipFile", None)
    with pytest.raises(InputError, match="more files than the limit"):
        unpack_for_report(path, tmp_path / "out")


def test_files_that_do_not_match_their_list(tmp_path):
    refused(archive(tmp_path, content=b"other"), "'manifest.json' does not match")
    refused(archive(tmp_path, ("extra", "x")), "'extra' does not match")


def test_another_kind_of_archive(tmp_path):
    refused(archive(tmp_path, top="a/b/"), "did not make it")


def test_a_cut_archive(tmp_path):
    path = archive(tmp_path)
    path.write_bytes(path.read_bytes()[:-30])
    refused(path, "damaged")


def test_any_changed_byte_is_refused_or_changes_no_file(tmp_path):
    whole, refusals = (path := archive(tmp_path)).read_bytes(), 0
    for at in (*range(50), *range(290, len(whole))):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            assert (unpack_for_report(path, tmp_path) / "manifest.json").read_bytes() == CONTENT
        except InputError:
            refusals += 1
    assert refusals > 200


def test_a_bundle_that_a_desktop_zipped_again_is_read(tmp_path):
    litter = ("__MACOSX/study/._manifest.json", "x"), ("study/.DS_Store", "x")
    folder = unpack_for_report(archive(tmp_path, *litter, top="study/"), tmp_path / "out")
    assert sorted(path.name for path in folder.iterdir()) == ["SHA256SUMS.json", "manifest.json"]
