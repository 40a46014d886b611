"""A run of format 1 that was left half done resumes, and publishes none of its secrets."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import msgpack
import numpy as np
import pytest

import robotrial
from robotrial.api import evidence
from robotrial.store.run import read_run
from tests.forgery import edit
from tests.invocations import invoke, snapshot
from tests.protocols.fakes import openpi, reply_of
from tests.released.unfinished_study import SAID, study

CHUNK = np.tile([1.0, 0, 0, 0, 0, 0, 0, 0], (10, 1))


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(Path(__file__).with_name("unfinished"), tmp_path / "run")


@contextmanager
def serving(**changes):
    with openpi(lambda _: reply_of("openpi", CHUNK), msgpack.packb(SAID | changes)) as port:
        yield port


def leaks(*contents):
    return {found for each in contents for found in re.findall(rb"LEAK-\w+", each)}


def test_it_resumes_on_its_frozen_plan_and_can_be_amended(run):
    before, manifest = read_run(run), (run / "manifest.json").read_bytes()
    assert before.manifest.format == 1 and before.counts() == {"scored": 4, "pending": 4}
    with serving() as port:
        after = invoke(study(port), run)
        assert after.counts() == {"scored": 8} and after.attempts[:5] == before.attempts
        assert (run / "manifest.json").read_bytes() == manifest
        longer = invoke(study(port) | {"scenes": 5}, run)
    assert longer.counts() == {"scored": 10} and longer.plan.trials[:8] == before.plan.trials
    assert not evidence.audit(run).failures
    evidence.bundle(run, run.with_suffix(".zip"))
    assert not evidence.audit(run.with_suffix(".zip")).failures


@pytest.mark.parametrize(
    ("options", "said", "words"),
    [
        ({"passwd": "other"}, {}, "passwd"),
        ({"weights": "/data/other/weights.pt"}, {}, "weights"),
        ({}, {"model": "second"}, "'model' was 'first' and is now 'second'"),
        ({}, {"checkpoint_dir": "/data/other/first"}, "'checkpoint_dir' was"),
    ],
)
def test_it_compares_what_it_stored(run, options, said, words):
    with serving(**said) as port, pytest.raises(robotrial.InputError, match=words):
        invoke(study(port, **options), run)
    assert read_run(run).counts() == {"scored": 4, "pending": 4}


def test_its_bundle_and_report_hold_none_of_its_secrets(run, tmp_path):
    stored = [path.read_bytes() for path in run.rglob("*.json*")]
    assert len(leaks(*stored)) == 5
    before = snapshot(run / "attempts")
    evidence.bundle(run, archive := tmp_path / "run.zip")
    with ZipFile(archive) as packed:
        contents = [packed.read(name) for name in packed.namelist()]
    assert not leaks(*contents) and not evidence.audit(archive).failures
    # These hash the secrets, so a guess could be tested against them.
    own = read_run(run)
    hashes = [own.attempts[0].opening.manifest]
    hashes += [trial.id for trial in own.plan.trials if trial.policy == "keyed"]
    assert not any(each.encode() in content for each in hashes for content in contents)
    summaries = []
    for source in (run, archive):
        out = robotrial.report(source, out=tmp_path / f"of{source.suffix}").parent
        assert not leaks(*(path.read_bytes() for path in out.glob("*.*")))
        summaries.append(json.loads((out / "summary.json").read_bytes()))
    assert summaries[0] == summaries[1] and snapshot(run / "attempts") == before


@pytest.mark.parametrize(
    ("pattern", "change"),
    [
        ("attempts/000001-*/result.json", lambda result: result.update(duration_s=9.0)),
        ("attempts/000002-*/attempt.json", lambda opening: opening.update(brightness=9.0)),
        ("manifest.json", lambda m: m["plan"]["policies"]["keyed"]["settings"].update(speed=9)),
    ],
)
def test_bundling_does_not_mend_a_record_that_was_tampered_with(run, pattern, change):
    edit(next(run.glob(pattern)), change)
    evidence.bundle(run, archive := run.with_suffix(".zip"))
    failed = [set(evidence.audit(each).failures) for each in (run, archive)]
    assert failed[0] and failed[1] == failed[0]
