"""What a release stored opens whole, and its report keeps every file, column, key and number.

If a number here is ever found to be wrong, correct it in the JSON file. The runs stay as they are.
"""

import json
import shutil

import av
import pytest

import robotrial
from robotrial.api import evidence
from robotrial.store.access import open_run
from robotrial.store.checksums import checksum
from robotrial.store.records import FORMAT, Marks
from tests.commands import robotrial as command
from tests.invocations import snapshot
from tests.released.stored import HERE, reported

SOURCES = sorted(path for path in HERE.glob("format*/*") if path.suffix != ".json")
RUNS = [path for path in SOURCES if path.is_dir()]


def named(path):
    return f"{path.parent.name}/{path.name}"


def lost(then, now, where=""):
    """Where `now` lacks or changes something. It may have further keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from lost(value, now.get(key, ...), f"{where}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from lost(*pair, f"{where}[{index}]")
    elif now != (pytest.approx(then) if isinstance(then, float) else then):
        yield where


def test_a_loss_is_noticed_and_an_addition_is_not():
    then = {"a": [{"b": 0.5, "c": None}], "d": [1]}
    now = {"a": [{"b": 0.6}], "d": [1], "e": 2}
    assert list(lost(then, now)) == [".a[0].b", ".a[0].c"]


def test_every_format_has_a_run():
    assert [path.parent.name for path in RUNS] == [f"format{n + 1}" for n in range(FORMAT)]


@pytest.mark.parametrize("source", SOURCES, ids=named)
def test_it_passes_its_audit_and_reports_what_it_did(source, tmp_path):
    before = snapshot(source.parent)
    assert not evidence.audit(source).failures
    then = json.loads(source.with_suffix(".json").read_bytes())
    assert not list(lost(then, reported(source, tmp_path)))
    assert len(robotrial.load_run(source).trials) == len(then["trials"])
    assert snapshot(source.parent) == before


@pytest.mark.parametrize("source", RUNS, ids=named)
def test_a_run_can_be_replayed_rescored_and_bundled(source, tmp_path):
    run = shutil.copytree(source, tmp_path / "run")
    with open_run(run) as writer:
        attempts = writer.run().attempts
        writer.score(attempts[-1], Marks(success=True), "seen once more")
    for attempt in attempts:
        with av.open(attempt.video) as video:
            assert len(list(video.decode(video=0))) == len(attempt.trace()["step"]) > 1
    assert not evidence.bundle(run, tmp_path / "run.zip").failures
    successes = [robotrial.load_run(each).trials.success.sum() for each in (source, run)]
    assert successes[1] == successes[0] + 1


def newer(manifest):
    return json.dumps(json.loads(manifest) | {"format": FORMAT + 1, "plan": "of another shape"})


@pytest.mark.parametrize("verb", ["status", "score", "report", "audit", "bundle", "run"])
def test_a_run_in_a_newer_format_is_refused_and_left_alone(verb, tmp_path):
    run = shutil.copytree(RUNS[-1], tmp_path / "run")
    (run / "manifest.json").write_text(newer((run / "manifest.json").read_bytes()))
    before = snapshot(run)
    out = ["--out", tmp_path / "out"] if verb in ("bundle", "run") else []
    assert "upgrade robotrial" in command(verb, run, *out, status=2)
    assert snapshot(run) == before


@pytest.mark.parametrize("verb", ["report", "audit"])
def test_a_bundle_in_a_newer_format_is_refused(verb, tmp_path):
    shutil.unpack_archive(RUNS[-1].with_name("imported.zip"), held := tmp_path / "held")
    manifest, sums = held / "manifest.json", held / "SHA256SUMS.json"
    manifest.write_text(newer(manifest.read_bytes()))
    sums.write_text(json.dumps(json.loads(sums.read_bytes()) | {manifest.name: checksum(manifest)}))
    bundle = shutil.make_archive(tmp_path / "newer", "zip", held)
    assert "upgrade robotrial" in command(verb, bundle, status=2)
