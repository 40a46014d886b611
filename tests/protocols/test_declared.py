"""What a greeting declares is held against the preset."""

from itertools import groupby

import msgpack
import numpy as np
import pytest

from robotrial.core.errors import InputError
from tests.fakes import HOME, dial_study
from tests.invocations import invoke
from tests.protocols import fakes
from tests.protocols.fakes import client_of

ARENA = {
    "image_resolution": [224, 224],
    "needs_wrist_camera": True,
    "n_external_cameras": 1,
    "needs_stereo_camera": False,
    "needs_session_id": False,
    "action_space": "joint_velocity",
}


def greet(said, **preset):
    with fakes.openpi(None, msgpack.packb(said)) as port, client_of("openpi", port, **preset) as c:
        return c.connect()


@pytest.mark.parametrize(
    ("said", "preset", "words"),
    [
        ({"action_space": "joint_position"}, {}, "reads joint_velocity"),
        ({"image_resolution": [180, 320]}, {}, r"sends \[224, 224\].*image_size: \[180, 320\]"),
        ({"image_resolution": [224, 224]}, {"image_size": None}, "resizes nothing"),
        ({"n_external_cameras": 2}, {}, "sends 1"),
        ({"needs_stereo_camera": True}, {}, "_right"),
        ({"needs_wrist_camera": True}, {"images": {"image": "scene"}}, "no wrist"),
        ({"action": "droid_joint_position", "server": "robotrial serve"}, {}, "same preset"),
    ],
)
def test_a_contradiction_is_refused_unless_the_preset_accepts_it(said, preset, words):
    key = next(iter(said))
    with pytest.raises(InputError, match=f"declares {key}: .*{words}.*'accepts: {key}'"):
        greet(ARENA | said, **preset)
    assert greet(ARENA | said, accepts=(key,), **preset)


@pytest.mark.parametrize("value", [None, "other", [1], {"a": 1}, 0.5])
def test_a_value_of_no_known_form_declares_nothing(value):
    assert "model" in greet(dict.fromkeys(ARENA, value) | {"model": "m"})


@pytest.mark.parametrize(
    ("said", "line", "key"),
    [({"needs_session_id": True}, "", "session_id"), ({}, "session_id: episode", "episode")],
)
def test_each_attempt_has_an_id_of_its_own(said, line, key, tmp_path):
    ids = []

    def script(request):
        ids.append(fakes.decode(request)[key])
        return fakes.reply_of("openpi", np.tile([*HOME, 0], (8, 1)))

    (preset := tmp_path / "own.yaml").write_text(f"extends: pi05_droid_jointpos\n{line}")
    with fakes.openpi(script, msgpack.packb(said)) as port:
        policy = {"preset": str(preset), "url": f"127.0.0.1:{port}"}
        run = invoke(dial_study(policies={"a": policy}, video=False), tmp_path / "run")
    assert [len(list(same)) for _, same in groupby(ids)] == [1, 3, 3] and len(set(ids)) == 3
    assert ("session_id" in run.plan.policies["a"].settings.model_dump()) == bool(line)
