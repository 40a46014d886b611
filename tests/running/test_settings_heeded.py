"""A setting is honoured or refused, and a run goes on with what it froze."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import yaml

from robotrial import InputError
from robotrial.designs.paired_requests.plan import PairedRequests
from robotrial.protocols import preset as presets
from robotrial.protocols.images import prepare
from robotrial.running.policies.building import build_policies
from robotrial.running.setup import set_up
from robotrial.store.run import read_manifest
from robotrial.study.study import read_study
from tests.fakes import HOME, dial_study, turners
from tests.invocations import calls, invoke
from tests.protocols import fakes
from tests.protocols.fakes import QUERY, SCENE, client_of

MOLMO = {"extends": "molmoact2_droid"}


def with_preset(folder, keys, url="127.0.0.1:1", **entry):
    (path := folder / "own.yaml").write_text(yaml.safe_dump(keys))
    return dial_study(video=False, policies={"a": {"preset": str(path), "url": url, **entry}})


def refusal(study):
    with pytest.raises(InputError) as caught, set_up(read_study(study)):
        pass
    return str(caught.value)


@pytest.mark.parametrize(
    "name", ["pi05_droid", "groot_n16_droid", "molmoact2_droid", "openvla_libero", "smolvla_libero"]
)
@pytest.mark.parametrize("change", [{"crop_area": 0.5}, {"resize": "jpeg_lanczos"}])
def test_every_protocol_resizes_and_crops_as_its_preset_says(name, change):
    plain = {"image_size": (8, 8), "resize": "pad", "crop_area": 1.0}
    with client_of(name, 1, **plain) as usual, client_of(name, 1, **plain | change) as changed:
        before, after = (next(iter(each.shown(QUERY).values())) for each in (usual, changed))
    assert (before != after).any() and (after == prepare(SCENE, changed.preset)).all()


@pytest.mark.parametrize(
    ("analysis", "words"),
    [
        ({"claims": "swap"}, "'claims' needs 'design: paired_requests'"),
        ({"stop_early": True, "interval": "clopper_pearson"}, "take 'interval' out"),
        ({"safety": "default"}, "gives no safety signals"),
    ],
)
def test_an_analysis_key_that_would_change_nothing_is_refused(analysis, words):
    assert words in refusal(dial_study(policies=turners(a=1, b=0), analysis=analysis))


def test_any_order_needs_parts_to_order(tmp_path):
    task = {"wordings": "wipe", "rubric": ["take", "wipe"], "any_order": True}
    (path := tmp_path / "wipe.yaml").write_text(yaml.safe_dump(task))
    with mock.patch("tests.fakes.Dial.native_tasks", lambda _: []):
        assert "'any_order' in wipe" in refusal(dial_study(policies=turners(a=1), tasks=str(path)))


@pytest.mark.parametrize(
    ("keys", "entry", "words"),
    [
        (MOLMO | {"images": {}, "crop_area": 0.9}, {}, "has no 'images'"),
        (MOLMO | {"protocol": "openvla", "reply": {"key": "a", "size": 8}}, {}, "take 'reply' out"),
        (MOLMO | {"stock": {"flat": True}}, {}, "for GR00T alone"),
        ({"extends": "groot_n16_droid"}, {"url": "127.0.0.1:1?key=k"}, "ZeroMQ carries no"),
        (MOLMO, {"url": "me:pw@127.0.0.1:1", "api_key_env": "PATH"}, "give one of them"),
    ],
)
def test_a_policys_key_that_would_change_nothing_is_refused(keys, entry, words, tmp_path):
    assert words in refusal(with_preset(tmp_path, keys, **entry))


def test_a_run_that_froze_an_idle_setting_still_resumes(tmp_path):
    study = dial_study(policies=turners(a=1), video=False, analysis={"claims": "swap"})
    with mock.patch.object(PairedRequests, "check_new"):
        invoke(study, tmp_path)
    assert invoke(study | {"scenes": 3}, tmp_path).counts() == {"scored": 3}


def test_molmoact2_runs_its_whole_chunk_unless_the_run_froze_the_earlier_preset(tmp_path):
    def sent(study, out):
        run = invoke(study, tmp_path / out)
        return run.attempts[-1].result.queries, calls("step")[-1][1][-1]

    reply = fakes.reply_of("molmoact2", np.tile([*HOME, 0.75], (15, 1)))
    with fakes.molmoact2(lambda _: reply) as port:
        study = with_preset(tmp_path, MOLMO, f"127.0.0.1:{port}") | {"max_steps": 30}
        assert sent(study, "new") == sent(study | {"scenes": 3}, "new") == (2, 0.75)
        then = presets.load_preset("molmoact2_droid", Path(), earlier=True)
        with mock.patch("robotrial.running.policies.served.load_preset", lambda *_: then):
            assert sent(study, "old") == (4, 1.0)
        assert sent(study | {"scenes": 3}, "old") == (4, 1.0)
        with pytest.raises(InputError, match="rows: 8 -> 5"):
            invoke(with_preset(tmp_path, MOLMO | {"rows": 5}) | {"max_steps": 30}, tmp_path / "old")


@pytest.mark.parametrize(("stored", "sent"), [(1, 1.0), (2, 0.5)])
def test_a_groot_run_goes_on_sending_what_its_earlier_trials_were_sent(stored, sent, tmp_path):
    with fakes.closed_port() as port:
        keys = {"extends": "groot_n16_droid", "crop_area": 0.5}
        invoke(study := with_preset(tmp_path, keys, f"127.0.0.1:{port}"), tmp_path / "run")
    begun = read_manifest(tmp_path / "run").model_copy(update={"format": stored})
    matched = build_policies(read_study(study), {}, begun)["a"]
    assert (matched.policy.preset.crop_area, matched.planned.settings.crop_area) == (sent, 0.5)


def test_constants_that_groot_n15_cannot_take_are_refused():
    config = fakes.decode(fakes.modality())
    as_text = {kind: {"as_json": json.dumps(each["as_json"])} for kind, each in config.items()}
    with (
        fakes.groot(None, fakes.encode("groot", as_text)) as port,
        client_of("groot", port, constants={"steps": 4}) as client,
        pytest.raises(InputError, match="takes no options"),
    ):
        client.connect()


def test_a_groot_server_does_not_override_a_text_key_that_the_user_gave(tmp_path):
    def connect(port, **keys):
        study = with_preset(tmp_path, {"extends": "groot_n16_droid", **keys}, f"127.0.0.1:{port}")
        with set_up(read_study(study)) as setup:
            setup.policies["a"].policy.connect()

    with fakes.groot(None, fakes.modality()) as port:
        connect(port)
        connect(port, text="words")
        with pytest.raises(InputError, match="takes the instruction under 'words'"):
            connect(port, text="annotation.mine")
