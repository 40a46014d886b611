"""Programs, libraries and corrected rounds in the audit and the bundle. No model writes these."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path
from zipfile import ZipFile

import pytest

from robotrial.api import evidence
from robotrial.audit.audit import audit_run
from robotrial.programs.teaching.log import LOG
from robotrial.running.operator import Quit
from tests.fakes import turners
from tests.forgery import edit, failures, rewrite_checksums
from tests.invocations import invoke
from tests.programs.endpoint import Scripted
from tests.programs.teaching.classroom import HELPFUL, USELESS, Teacher, agent, knob_study, pupil

KEY = "sk-Zq81secretsecret"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """`taught` practises once and then succeeds. P1 gets `bare` right at the second correction."""
    folder = tmp_path_factory.mktemp("programs")
    with Scripted(pupil, key=KEY) as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLM_KEY", KEY)
        patch.setattr(Teacher, "summon", lambda teacher: nullcontext(teacher))
        teaching = {"skills": str(folder / "skills"), "corrections": "model", "practice": 2}
        policies = {
            "bare": agent(endpoint, api_key_env="LLM_KEY"),
            "taught": agent(endpoint, api_key_env="LLM_KEY", **teaching),
            **turners(vla=0),
        }
        people = {"participants": ["P1"], "scenes": 1, "max_corrections": 2, "retention": True}
        study = knob_study(policies, max_steps=60, **people)
        return invoke(study, folder / "run", Teacher(USELESS, HELPFUL))


@pytest.fixture
def run(honest, tmp_path):
    return Path(shutil.copytree(honest.folder, tmp_path / "run"))


def place(honest, name):
    """A policy's attempt, or a corrected rollout by its number."""
    if name.isdecimal():
        return f"corrected/{place(honest, 'bare').partition('/')[2]}/{name}"
    outcome = next(each for each in honest.outcomes() if each.trial.policy == name)
    return f"attempts/{outcome.counted.folder.name}"


def test_an_honest_study_passes_and_its_bundle_gives_the_same_numbers(honest, tmp_path):
    found = audit_run(honest.folder)
    assert (found.failures, found.unfinished, found.notes) == ((), (), ())
    archive = tmp_path / "b.zip"
    evidence.bundle(honest.folder, archive, False, [honest.folder.parent / "skills"])
    assert evidence.audit(archive).failures == ()
    with ZipFile(archive) as packed:
        contents = {name: packed.read(name) for name in packed.namelist()}
    assert {LOG, f"practice/{LOG}", f"{place(honest, '002')}/program.json"} <= contents.keys()
    assert json.loads(contents["bundle.json"])["practice"] == 2
    for private in (KEY, str(honest.folder.parent), "127.0.0.1"):
        assert not any(private.encode() in content for content in contents.values())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("robotrial.reporting.build.pictures", lambda results: {})
        ours, theirs = (
            (evidence.report([path], tmp_path / path.stem, None).path.parent / "summary.json")
            for path in (honest.folder, archive)
        )
    assert ours.read_bytes() == theirs.read_bytes()
    summary = json.loads(ours.read_text())
    means = {name: p["corrections"] for name, p in summary["corrections"]["policies"].items()}
    assert means == {"bare": 2, "taught": 0}
    assert summary["policies"]["taught"]["teaching"]["practice_corrections"] == 1


def reworded(at, change):
    def alter(transcript):
        message = transcript["exchanges"][0]["messages"][at]
        message["text"] = change(message["text"])

    return alter


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("taught", reworded(0, lambda text: text.replace("other way", "way")), "another library"),
        ("taught", reworded(0, lambda text: text + " Go left."), "another library"),
        ("bare", reworded(0, lambda text: text + "<skill>\nHi\n</skill>"), "another library"),
        ("bare", reworded(1, lambda text: text + ", anticlockwise"), "other words"),
        ("bare", {"program": "go_home()\n"}, "not in the model's reply"),
        ("bare", {"program": None}, "holds no program"),
        ("bare", {"corrections": [HELPFUL]}, "other corrections"),
        ("bare", {"calls": 3}, "is damaged"),
        ("bare", lambda t: t["calls"][0].update(step=999), "later than"),
        ("bare", lambda t: t["exchanges"].extend(t["exchanges"]), "more than once"),
        ("bare", lambda t: t["exchanges"][0].update(model="larger"), "another model"),
        ("002", reworded(-1, lambda text: text.replace(USELESS, "")), "lacks a correction"),
    ],
)
def test_a_rewritten_transcript_fails_even_with_new_checksums(honest, run, name, change, said):
    file = f"{place(honest, name)}/program.json"
    edit(run / file, change)
    assert any(f"{file}: differs from its checksum" in line for line in failures(run))
    rewrite_checksums(run)
    (line,) = failures(run)
    assert line.startswith(f"programs {file}") and said in line


def test_a_transcript_cannot_move_to_another_kind_of_policy(honest, run):
    source, target = (run / place(honest, name) for name in ("bare", "vla"))
    (source / "program.json").rename(target / "program.json")
    edit(target / "result.json", {"end": "finished"})
    rewrite_checksums(run)
    found = "\n".join(failures(run))
    for said in ("program.json: is missing", "belongs to no program", "only a program can"):
        assert said in found


def test_a_library_or_budget_that_was_changed_in_the_manifest_fails(run):
    def alter(manifest):
        manifest["plan"]["policies"]["taught"]["teaching"].update(skills={}, budget=1)

    edit(run / "manifest.json", alter)
    rewrite_checksums(run)
    found = "\n".join(failures(run))
    for said in ("do not give its hash", "more practice than", "another library"):
        assert said in found


def keep_lines(run, *kept):
    lines = (run / LOG).read_text().splitlines(keepends=True)
    (run / LOG).write_text("".join(lines[at] for at in kept))


@pytest.mark.parametrize(
    ("forge", "said"),
    [
        (lambda run: keep_lines(run, 2, 3), "leave a hole"),
        (lambda run: keep_lines(run, 2, 3), "its outcome was left out"),
        (lambda run: keep_lines(run, 0, 1, 3), "a rollout its correction"),
        (lambda run: keep_lines(run, 0, 1, 2, 3, 0), "3 corrections, and the plan allows 2"),
        (lambda run: edit(run / LOG, {"success": True}, 1), "does not give the outcome"),
        (lambda run: edit(run / LOG, {"text": "Hm."}, 0), "other corrections"),
        (lambda run: edit(run / LOG, {"subject": "000009-XXXX"}, 0), "no trial open to"),
    ],
)
def test_a_rewritten_log_of_corrections_fails(run, forge, said):
    forge(run)
    assert any(f"{LOG}: differs" in line for line in failures(run))
    rewrite_checksums(run)
    assert said in "\n".join(failures(run))


def test_a_corrected_rollouts_evidence_is_checked_as_an_attempts_is(honest, run):
    first, second = (run / place(honest, name) for name in ("001", "002"))
    shutil.copy(first / "trace.parquet", second)
    rewrite_checksums(run)
    assert "no goal is attained in the trace" in "\n".join(failures(run))
    shutil.rmtree(first)
    assert f"001/result.json: is missing, though {LOG}" in "\n".join(failures(run))


def test_open_corrections_are_unfinished_and_a_blinded_audit_names_no_policy(tmp_path):
    with Scripted(pupil) as endpoint:
        study = knob_study({"secret": agent(endpoint)}, True, participants=["P1"], scenes=1)
        invoke(study, tmp_path, Teacher(USELESS, Quit()))
    found = audit_run(tmp_path)
    assert not found.failures and found.unfinished == ("corrections open: dial/left, scene 0",)
