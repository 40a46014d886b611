"""Bundles and reports hold free text only where it is known to be harmless, or marked public."""

import re
from functools import partial
from zipfile import ZipFile

import pytest
import yaml

import robotrial
from robotrial.api import evidence
from robotrial.importers.build import import_run
from robotrial.programs.records import published_transcript
from robotrial.programs.transcript import Exchange, Transcript
from robotrial.running.setup import set_up
from robotrial.store.publishing import Publisher
from robotrial.store.run import read_run
from robotrial.study.privacy.public import published_at, published_error
from robotrial.study.study import read_study
from robotrial_hosts.errors import HostError
from tests.api.test_identity import study
from tests.api.test_rerun import repeat
from tests.commands import robotrial as command
from tests.commands import write_study
from tests.fakes import Turner, dial_study
from tests.invocations import Scripted, invoke
from tests.running.workers.test_addresses import Server, study_on

OPTIONS = {
    "openai_key": "LEAKa",
    "auth": "LEAKb",
    "passwd": "LEAKc",
    "credentials": {"user": "LEAKd"},
    "headers": {"Cookie": "LEAKe", "X-Lab": "LEAKf"},
    "args": ["--api-key", "LEAKg"],
    "command": "serve --api-key LEAKh",
    "flavour": "LEAKi",
    "hook": "https://chat.example/hooks/LEAKj",
    "place": "/srv/keys/LEAKk",
}


class Telling(Turner):
    def __init__(self, **options):
        super().__init__(replies={1: KeyError("token LEAKl")})

    def connect(self):
        return {"model": "lab/pi05-kitchen", "license": "LEAKm"}


def leaks(source):
    if source.is_file():
        with ZipFile(source) as archive:
            contents = [archive.read(name) for name in archive.namelist()]
    else:
        contents = [path.read_bytes() for path in source.rglob("*") if path.is_file()]
    return {found.decode() for each in contents for found in re.findall(rb"LEAK[a-z]", each)}


def test_no_secret_leaves_the_run_and_a_rerun_names_what_it_needs(tmp_path):
    mine = {"builtin": f"{__name__}:Telling", "options": OPTIONS | {"gain": 0.5}}
    mine |= {"checkpoint": "s3://lab/final?X-Amz-Signature=LEAKn"}
    run, archive = tmp_path / "run", tmp_path / "run.zip"
    keys = dial_study(policies={"mine": mine}, video=False)
    assert "LEAKl" in command("run", write_study(tmp_path, keys), "--out", run)
    assert "mine.options.flavour" in command("bundle", run, "--out", archive)
    assert not leaks(archive) and not leaks(run / "report") and not evidence.audit(archive).failures
    assert "it raised KeyError: <withheld>" in (run / "report/attempts.csv").read_text()
    assert "LEAKl" in robotrial.load_run(run).attempts.detail[0]
    assert leaks(run) == {"LEAKf", "LEAKi", "LEAKj", "LEAKl", "LEAKm"}

    local = tmp_path / "local.yaml"
    given = {"host": keys["host"], "policies": {"mine": {"builtin": mine["builtin"]}}}
    local.write_text(yaml.safe_dump(given))
    with pytest.raises(robotrial.InputError) as refusal:
        repeat(archive, tmp_path / "again", local)
    assert all(f"policies.mine.options.{key}" in str(refusal.value) for key in OPTIONS)
    given["policies"]["mine"]["options"] = OPTIONS
    local.write_text(yaml.safe_dump(given))
    again = repeat(archive, tmp_path / "again", local)
    evidence.bundle(again.folder, tmp_path / "again.zip")
    assert not leaks(tmp_path / "again.zip") and not evidence.audit(tmp_path / "again.zip").failures
    page = robotrial.report(run, again.folder, out=tmp_path / "both")
    assert "compared and never pooled" in page.read_text() and not leaks(page.parent)


def test_constants_and_the_faults_of_a_rig_are_withheld_too(tmp_path):
    (preset := tmp_path / "mine.yaml").write_text("{extends: pi05_droid, constants: {lab: LEAKa}}")
    with study_on(Server(checkpoint="/data/LEAKb/30000"), scenes=1) as keys:
        keys["policies"]["pi"] |= {"preset": str(preset), "checkpoint": "/data/LEAKb/30000"}
        run = invoke(keys, tmp_path / "run", Scripted(stop_at=None), {(2, 1): HostError("LEAKc")})
    evidence.bundle(run.folder, archive := tmp_path / "run.zip")
    assert leaks(run.folder) == {"LEAKa", "LEAKc"} and not leaks(archive)
    out = robotrial.report(archive).parent
    assert not evidence.audit(archive).failures and not leaks(out)
    assert re.search(r"[(; ]checkpoint \S*path\S*/30000", (out / "methods.md").read_text())
    assert "unverified" not in (out / "methods.md").read_text()


def test_what_is_marked_public_is_published_even_after_the_trials(tmp_path):
    keys = study(flavour="LEAKa", other="LEAKb", third="LEAKc")
    run = invoke(keys, tmp_path / "run")
    assert invoke(keys | {"public": "mine.flavour"}, run.folder).plan == run.plan
    evidence.bundle(run.folder, tmp_path / "one.zip")
    evidence.bundle(run.folder, tmp_path / "two.zip", public=["other"])
    assert leaks(tmp_path / "one.zip") == {"LEAKa"}
    assert leaks(tmp_path / "two.zip") == {"LEAKa", "LEAKb"}
    assert not evidence.audit(tmp_path / "two.zip").failures
    with pytest.raises(robotrial.InputError, match="names no setting"):
        evidence.bundle(run.folder, tmp_path / "three.zip", public=["othre"])
    link = "https://huggingface.co/lab/model"
    assert (
        invoke(study(link, {"public": "checkpoint"}), tmp_path / "b")
        .plan.policies["mine"]
        .checkpoint
        == link
    )


def test_to_mark_a_whole_policy_public_is_not_to_mark_its_key(tmp_path):
    for name, shown in (("mine.options", {"LEAKa"}), ("mine.api_key", {"LEAKb"})):
        run = invoke(
            study(keys={"public": name}, flavour="LEAKa", api_key="LEAKb"), tmp_path / name
        )
        evidence.bundle(run.folder, archive := tmp_path / f"{name}.zip")
        assert leaks(archive) == shown


def test_a_folders_report_holds_no_id_to_test_a_guess_against(tmp_path):
    run = invoke(study(flavour="mint"), tmp_path / "run")
    evidence.bundle(run.folder, archive := tmp_path / "run.zip")
    own, packed = (robotrial.report(each).parent for each in (run.folder, archive))
    text = b"".join(path.read_bytes() for path in own.glob("*.*")).decode()
    hashes = [trial.id for trial in run.plan.trials]
    hashes += [each.rpartition(":")[2] for each in run.manifest.fingerprints.values()]
    assert not any(each in text for each in hashes)
    assert (own / "trials.csv").read_bytes() == (packed / "trials.csv").read_bytes()


def test_participants_have_codes_unless_their_names_are_marked_public():
    def begin(*names, **keys):
        agent = {"program": "agent", "model": "m", "url": "http://127.0.0.1:9/v1"}
        keys |= {"host": "twin", "tasks": ["tabletop"], "policies": {"a": agent}}
        with set_up(read_study(keys | {"participants": names}), planning=True) as setup:
            return setup.plan(attended=False).participants

    with pytest.raises(robotrial.InputError, match="'Ann Other' may be a person's name"):
        begin("P1", "Ann Other")
    assert begin("P1", "B", "subject 12") and begin("Ann Other", public="participants")


def test_a_study_without_secrets_keeps_its_trial_ids_and_its_bundle_is_its_own_files(tmp_path):
    plain = invoke(study("lerobot/smolvla_libero", gain=0.5, mode="greedy"), tmp_path / "plain")
    odd = invoke(study(flavour="mint", url="http://127.0.0.1:9000/act"), tmp_path / "odd")
    # As release 0.1.0 gave them.
    assert [run.plan.trials[0].id for run in (plain, odd)] == [
        "77dcddaa2ff9c669",
        "84af85e7eb83f1fb",
    ]
    evidence.bundle(plain.folder, tmp_path / "plain.zip")
    with ZipFile(tmp_path / "plain.zip") as archive:
        assert archive.read("checksums.log") == (plain.folder / "checksums.log").read_bytes()


def test_the_people_in_an_imported_sheet_are_not_published(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text(
        "policy,task,success,operator,email,phone,notes,lux,rig\n"
        "a,cup,1,LEAKa,LEAKb@lab.example,5550123,LEAKc nudged it,310,LEAKd\n"
    )
    run = import_run([sheet], tmp_path / "run").run
    evidence.bundle(run.folder, archive := tmp_path / "run.zip")
    assert not leaks(archive) and not leaks(robotrial.report(run.folder).parent)
    assert not evidence.audit(archive).failures and "LEAKd" in leaks(read_run(run.folder).folder)
    with ZipFile(archive) as packed:
        (opening,) = (packed.read(n) for n in packed.namelist() if n.endswith("attempt.json"))
    assert b"310" in opening and b"5550123" not in opening
    evidence.bundle(run.folder, tmp_path / "rigs.zip", public=["rig"])
    assert leaks(tmp_path / "rigs.zip") == {"LEAKd"}


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("host.env", "gym_pusht:gym_pusht/PushT-v0"),
        ("host.env", "PandaPickAndPlaceJointsDense-v3"),
        ("host.env.type", "metaworld"),
        ("host.env.task", "push-v3,pick-place-v3"),
        ("host.options.obs_type", "pixels_agent_pos"),
        ("host.scene_camera", "24259877"),
        ("policies.a.checkpoint", "lerobot/smolvla_libero"),
        ("policies.a.checkpoint", "nvidia/GR00T-N1.6-3B"),
        ("policies.a.checkpoint", "gs://openpi-assets/checkpoints/pi05_droid"),
        ("policies.a.checkpoint", "run 7, step 30000"),
        ("policies.a.model", "Qwen/Qwen2.5-VL-72B-Instruct"),
        ("policies.a.constants.unnorm_key", "libero_10"),
        ("policies.a.options.max_tokens", 256),
        ("policies.a.options.gains", [0.5, 1e-3]),
        ("policies.token.options.arm", "left"),
        ("policies.a.server.weights_sha256", "0123456789abcdef" * 4),
    ],
)
def test_ordinary_settings_are_published_as_they_are(place, value):
    assert published_at(tuple(place.split(".")), value, host="libero") == value


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("pin", 4821),
        ("door_code", 4821),
        ("anything", "swordfish"),
        ("model", "x9Kq2ZpT7vLm4RwB8nYc"),
        ("pin2", 4821),
        ("password_for_rig", 4821),
        ("model", "123e4567-e89b-42d3-a456-426614174000"),
        ("model", "llama, password swordfish"),
        ("model", "someone@lab.example"),
        ("model", "gs://bucket/a?token=abc"),
        ("model", "user:swordfish@box"),
        ("mode", ["fast", {"extra": "swordfish"}]),
    ],
)
def test_anything_else_is_not(key, value):
    assert published_at(("policies", "a", "options", key), value) in ("<withheld>", "<secret>")


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("its actions hold nan at [0, 3]", "its actions hold nan at [0, 3]"),
        ("it raised KeyError: 'abc'", "it raised KeyError: <withheld>"),
        (
            "<address> the server reports: Traceback abc ValueError: abc",
            "<address> the server reports ValueError: <withheld>",
        ),
        ("the process crashed: os._exit(9)", "the process crashed: os._exit(9)"),
        ("the process crashed: abc", "the process crashed: <withheld>"),
        ("abc", "<withheld>"),
    ],
)
def test_of_an_error_only_our_own_words_and_its_class_are_published(error, shown):
    assert published_error(error) == shown == published_error(shown)


def test_a_programs_own_fault_is_published_and_a_tools_or_an_endpoints_is_not(tmp_path):
    public = partial(published_transcript, Publisher(invoke(study(), tmp_path)))
    asked = Exchange(purpose="write", model="gpt-4o", messages=(), error="401 for LEAKa")
    shown = public(Transcript(exchanges=(asked,), error="a tool raised OSError: LEAKb"))
    assert "LEAK" not in shown.model_dump_json() and shown.exchanges[0].model == "gpt-4o"
    own = Transcript(error="the program failed at line 2: NameError: grab")
    assert public(own) == own
