import json
from pathlib import Path

import pytest

from robotrial.core.errors import InputError
from robotrial.protocols.client import Endpoint, check_url
from robotrial.protocols.preset import Preset, load_preset, shipped_presets
from tests.manual import text_of
from tests.protocols.fakes import make_client


def own(folder, text):
    (folder / "mine.yaml").write_text(text)
    return load_preset("mine.yaml", folder)


@pytest.mark.parametrize("name", shipped_presets())
def test_a_preset_survives_being_frozen_with_sorted_keys_and_is_documented(name):
    preset = load_preset(name, Path())
    thawed = Preset.model_validate_json(json.dumps(preset.model_dump(mode="json"), sort_keys=True))
    assert (thawed.model_dump(), thawed.parts) == (preset.model_dump(), preset.parts)
    assert f"`{name}`" in text_of("reference/presets.md")


@pytest.mark.parametrize(
    ("name", "space", "rows"),
    [
        ("pi05_droid", "joint_velocity", 8),
        ("pi0_fast_droid_jointpos", "joint_position", 8),
        ("PI05-Libero", "ee_delta", 5),
        ("groot_n17_droid", "joint_position", 15),
        ("groot_n16_droid", "joint_position", 8),
        ("molmoact2_droid", "joint_position", 15),
    ],
)
def test_needs_are_declared_without_a_server(name, space, rows):
    needs = make_client(load_preset(name, Path()), Endpoint("127.0.0.1", 1, 1)).needs()
    assert (needs.actions[0].space, needs.rows, needs.cameras) == (space, rows, ("scene", "wrist"))


def test_a_misspelt_preset_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'pi05_droid'"):
        load_preset("pi05_driod", Path())


def test_a_file_extends_a_shipped_preset(tmp_path):
    mine = own(tmp_path, "Extends: groot_n17_droid\nRows: 4\n")
    assert mine == load_preset("groot_n17_droid", Path()).model_copy(update={"rows": 4})


def test_what_only_serve_uses_stays_out_of_the_dump(tmp_path):
    mine = own(tmp_path, "extends: pi05_droid\nstock: {rows: 3}\n")
    assert mine.model_dump() == load_preset("pi05_droid", Path()).model_dump()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rowz: 4", "did you mean 'rows'"),
        ("rows: 0", "'rows'"),
        ("action: droid_joint_velocty", "did you mean 'droid_joint_velocity'"),
        ("protocol: gr00t", "did you mean 'groot'"),
        ("gripper: close", "unknown gripper"),
        ("gripper_column: 8", "at most 7"),
        ("reply: [arm, hand]", "2 column"),
        ("state: {q: 'joint_position[x]'}", "state field"),
        ("image_size: [224]", "image_size"),
        ("resize: jpeg_lanzcos", "did you mean 'jpeg_lanczos'"),
        ("crop_area: 90", "crop_area"),
    ],
)
def test_a_mistake_is_reported_by_file_and_line(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"mine\.yaml:2: .*{message}"):
        own(tmp_path, f"extends: pi05_droid\n{line}\n")


@pytest.mark.parametrize(
    ("name", "typed", "url"),
    [
        ("pi05_droid", " gpu:9000 ", "ws://gpu:9000"),
        ("pi05_droid", "gpu", "ws://gpu:8000"),
        ("pi05_droid", "WSS://gpu/pi", "wss://gpu/pi"),
        ("groot_n17_droid", "tcp://[::1]", "tcp://[::1]:5555"),
        ("molmoact2_droid", "gpu:8001/act", "http://gpu:8001/act"),
    ],
)
def test_urls_are_spelt_out(name, typed, url):
    assert check_url(load_preset(name, Path()), typed) == url


@pytest.mark.parametrize(
    "url", ["ws://me:secret@gpu:1", "", "5555", "gpu:secret", "gpu:99999", "tcp://*:1", "[::1"]
)
def test_an_unsuitable_url_gets_an_example_and_is_not_repeated(url):
    with pytest.raises(InputError, match=r"tcp://127\.0\.0\.1:5555") as caught:
        check_url(load_preset("groot_n17_droid", Path()), url)
    assert "secret" not in str(caught.value)


def test_a_protocol_can_be_a_users_class(tmp_path):
    preset = own(tmp_path, "extends: pi05_droid\nprotocol: robotrial.protocols.groot.client:Groot")
    assert check_url(preset, "gpu") == "tcp://gpu:5555"
