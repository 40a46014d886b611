"""A frozen plan, repeated with another machine's addresses, paths and cameras."""

import json
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from robotrial import InputError
from robotrial.api import conduct, evidence
from robotrial.cli.main import app
from robotrial.running.part import RunRequest
from robotrial.store.run import read_run
from tests.fakes import Dial, Turner, dial_study, turners
from tests.forgery import edit, failures
from tests.invocations import Scripted, ends, invoke, snapshot
from tests.protocols.fakes import openpi, reply_of

HOST = f"{__name__}:Rigged"
CHUNK = np.tile([1.0, 0, 0, 0, 0, 0, 0, 0], (10, 1))


class Rigged(Dial):
    built = None

    def __init__(self, scene_camera, assets, friction):
        super().__init__()
        Rigged.built = scene_camera, assets, friction


def answer(request):
    return reply_of("openpi", CHUNK)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("there")
    (preset := folder / "mine.yaml").write_text("{extends: pi05_droid, rows: 3}")
    host = {"type": HOST, "scene_camera": "111", "assets": "/srv/lab/assets", "friction": 0.5}
    with openpi(answer) as port:
        served = {"preset": str(preset), "url": f"ws://127.0.0.1:{port}"}
        policies = {"model": served, **turners(still=0)}
        study = dial_study(host=host, policies=policies, max_steps=8, video=False, seeds=[1, 2])
        run = invoke(study, folder / "run")
    preset.unlink()
    evidence.bundle(run.folder, folder / "study.zip")
    return run


@pytest.fixture(scope="module")
def url():
    with openpi(answer) as port:
        yield f"ws://127.0.0.1:{port}"


@pytest.fixture
def local(tmp_path, url):
    def local(**changes):
        host = {"type": HOST, "scene_camera": 222, "assets": "/opt/here/assets"} | changes.pop(
            "host", {}
        )
        policies = {"model": {"url": url}, "still": {"builtin": "tests.fakes:Turner"}} | changes
        keys = {"host": {k: v for k, v in host.items() if v}, "policies": policies, "video": False}
        (path := tmp_path / "local.yaml").write_text(yaml.safe_dump(keys))
        return path

    return local


def repeat(source, out, local, faults=None, operator=None, **objects):
    with (
        mock.patch.object(Dial, "faults", faults or {}),
        mock.patch.object(
            conduct, "open_console", lambda *_: nullcontext(operator or Scripted(stop_at=None))
        ),
    ):
        return conduct.conduct(RunRequest(source, out, local, objects))


def test_a_bundle_is_repeated_and_resumed_with_the_same_scenes_and_seeds(original, local, tmp_path):
    archive, out = original.folder.with_name("study.zip"), tmp_path / "rerun"
    with pytest.raises(KeyboardInterrupt):
        repeat(archive, out, local(), {(4, 1): KeyboardInterrupt()})
    with pytest.raises(InputError, match=r'local.host.scene_camera: "222" -> "333"'):
        repeat(archive, out, local(host={"scene_camera": 333}))
    run = repeat(archive, out, local())
    assert Rigged.built == ("222", "/opt/here/assets", 0.5) and ends(run).count("interrupted") == 1
    assert run.plan == original.plan and run.manifest.rerun_of == original.manifest.id
    assert run.manifest.id != original.manifest.id and failures(out) == []
    for ours, theirs in zip(run.outcomes(), original.outcomes(), strict=True):
        assert ours.counted.opening.scene_hash == theirs.counted.opening.scene_hash
        assert (ours.marks, ours.counted.result.queries) == (
            theirs.marks,
            theirs.counted.result.queries,
        )
    assert "/opt/here" not in (out / "manifest.json").read_text()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"host": {"friction": 0.9}}, r"local.yaml:\d+: 'friction' would change the frozen plan"),
        ({"host": {"assets": None}}, "'assets' belonged to the original's machine"),
        ({"host": {"type": None}}, "to run that code"),
        ({"host": {"type": "twin"}}, "the plan's host is"),
        ({"model": {}}, "needs the address of its server"),
        ({"model": {"rows": 5}}, "unknown key 'rows'"),
        ({"still": {}}, "to run that code"),
        ({"still": {"builtin": "tests.fakes:Turner", "options": {"speed": 1}}}, "would change"),
        ({"stil": {}}, "did you mean 'still'"),
    ],
)
def test_the_local_file_completes_the_plan_and_cannot_change_it(
    original, local, tmp_path, changes, words
):
    with pytest.raises(InputError, match=words):
        repeat(original.folder, tmp_path / "rerun", local(**changes))
    assert not (tmp_path / "rerun").exists()


def test_the_two_records_never_mix(tmp_path):
    study = dial_study(video=False, scenes=1, policies=turners(a=1))
    (local := tmp_path / "local.yaml").write_text("host: {type: 'tests.fakes:Dial'}")
    first, second = invoke(study, tmp_path / "first").folder, tmp_path / "second"
    operator = Scripted(stop_at=None)
    with mock.patch.object(Dial, "version", "2"):
        repeat(first, second, local, operator=operator, a=Turner())
    assert operator.notes == ['The host differs from the original\'s, in versions.dial: "1" -> "2"']
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="never mix"):
        invoke(study, second)
    with pytest.raises(InputError, match="never mix"):
        repeat(second, first, local, a=Turner())
    with pytest.raises(InputError, match="a folder of its own"):
        repeat(first, first, local, a=Turner())
    assert snapshot(tmp_path) == before
    edit(first / "manifest.json", lambda manifest: manifest["plan"].update(seed=9))
    with pytest.raises(InputError, match="cannot be trusted"):
        repeat(first, tmp_path / "third", local, a=Turner())


def test_a_changed_source_of_a_users_class_is_refused_on_resuming(tmp_path):
    invoke(dial_study(video=False, scenes=1), tmp_path, a=Turner())
    edited = mock.patch("inspect.getsource", lambda kind: "class Turner: pass")
    with edited, pytest.raises(InputError, match=r"policies\.a\.source_sha256"):
        invoke(dial_study(video=False, scenes=1), tmp_path, a=Turner())


def test_the_command_reruns_a_task_whose_file_is_gone_and_the_report_compares(tmp_path):
    task = {"wordings": ["move the block"], "objects": {"block": {"x_m": 0.5, "y_m": [0, 0.1]}}}
    task["objects"]["plate"], task["goals"] = (
        {"x_m": 0.5, "y_m": -0.2},
        [{"on": ["block", "plate"]}],
    )
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(task))
    study = {"host": "twin", "tasks": str(path), "scenes": 2, "max_steps": 2, "video": False}
    first = invoke(study | {"policies": {"idle": {"builtin": "idle"}}}, tmp_path / "first")
    path.unlink()
    evidence.bundle(first.folder, tmp_path / "study.zip")
    with mock.patch("robotrial.cli.run.report_on"):
        arguments = ["run", str(tmp_path / "study.zip"), "--out", str(tmp_path / "again")]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    starts = [
        [a.opening.scene_hash for a in r.attempts] for r in (first, read_run(tmp_path / "again"))
    ]
    assert starts[0] == starts[1]
    evidence.report([tmp_path / "study.zip", tmp_path / "again"], tmp_path / "both", None)
    summary = json.loads((tmp_path / "both" / "summary.json").read_text())
    assert [each["pooled"] for each in summary["runs"]] == [True, False]
    match = summary["reruns"][0]["policies"]["idle"]
    assert summary["policies"]["idle"]["trials"] == 2
    assert (match["trials"], match["starts_alike"], match["outcomes_alike"]) == (2, 2, 2)
