"""`lerobot:` policies, as far as they need no LeRobot: their files, names and fit to a host."""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.core.policy import Query
from robotrial.running.policies.building import build_policies
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY, LIBERO_EE_DELTA
from robotrial_hosts.api import Offer
from robotrial_hosts.lerobot_server.loaded import Loaded, how_many_fit

STATE, TOP = "observation.state", "observation.images.top"
GYM = Offer(
    ("pixels.side", "pixels.top"),
    {"agent_pos": 8, "environment_state": 6},
    (LIBERO_EE_DELTA,),
    physical=False,
    image_sizes={"pixels.top": (48, 64)},
)
TWIN = {"images": {TOP: "scene"}, "state": {STATE: ["joint_position", "gripper_position"]}}


def tensors(path, shapes, fill=b"\0"):
    """A safetensors file, as its format's description has it."""
    header, end = {}, 0
    for name, shape in shapes.items():
        offsets = [end, end := end + 4 * int(np.prod(shape))]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + fill * end)


def save(folder, inputs=None, trained=None, renamed=None, size=7, fill=b"\0", **config):
    inputs = inputs or {STATE: [8], TOP: [3, 48, 64]}
    features = {k: {"type": "VISUAL" if v[1:] else "STATE", "shape": v} for k, v in inputs.items()}
    config |= {"input_features": features, "output_features": {"action": {"shape": [size]}}}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"type": "act", "n_action_steps": 5} | config))
    steps = [{"config": {"rename_map": renamed or {}}}, {"state_file": "normal.safetensors"}]
    (folder / "policy_preprocessor.json").write_text(json.dumps({"steps": steps}))
    (folder / "policy_postprocessor.json").write_text('{"steps": []}')
    tensors(folder / "normal.safetensors", {f"{k}.mean": v for k, v in (trained or inputs).items()})
    tensors(folder / "model.safetensors", {"weight": [4]}, fill)
    return folder


def study_of(folder, **keys):
    policies = {"a": {"lerobot": str(folder), **keys}}
    return read_study({"host": "twin", "tasks": ["ball_in_bucket"], "policies": policies})


def matched_of(folder, offer=None, **keys):
    matched = build_policies(study_of(folder, **keys), {})["a"]
    if offer:
        matched.meaning(offer)
    return matched


@pytest.mark.parametrize(
    "offer",
    [GYM, replace(GYM, cameras=(TOP,), state={STATE: 8}), replace(GYM, cameras=("top",))],
)
def test_cameras_state_action_and_rows_come_from_the_checkpoint(tmp_path, offer):
    matched = matched_of(save(tmp_path / "a"), offer)
    needs = matched.policy.needs()
    assert (needs.cameras, needs.state) == (offer.cameras[-1:], (next(iter(offer.state)),))
    assert (needs.rows, matched.meaning(offer)) == (5, LIBERO_EE_DELTA)


def test_a_fine_tuned_policy_takes_what_it_was_shown_and_not_what_its_base_lists(tmp_path):
    first, second = "observation.images.camera1", "observation.images.camera2"
    inputs = {STATE: [6], first: [3, 256, 256], second: [3, 256, 256]}
    trained = {STATE: [8], TOP: [3, 1, 1]}
    folder = save(tmp_path / "a", inputs, trained, {TOP: first}, resize_imgs_with_padding=[9, 9])
    policy = matched_of(folder, GYM).policy
    assert policy.preset.images == {TOP: "pixels.top"}
    assert "256 × 256 pixels, and the host's pixels.top has 48 × 64" in policy.cautions[0]


def test_every_difference_from_the_host_is_named_at_once(tmp_path):
    folder = save(tmp_path / "a", {STATE: [14], "observation.images.wrist": [3, 8, 8]}, size=14)
    with pytest.raises(InputError, match="may be for another robot") as raised:
        matched_of(folder, GYM)
    for words in ("camera observation.images.wrist", "of 14 values", "(8)", "the host's 7"):
        assert words in str(raised.value)


def test_another_image_size_is_refused_until_the_study_says_what_to_do(tmp_path):
    folder = save(tmp_path / "a", {STATE: [8], TOP: [3, 24, 32]})
    with pytest.raises(InputError, match=r"24 × 32 pixels.*has 48 × 64.*'image_size: \[24, 32\]'"):
        matched_of(folder, GYM)
    query = Query("", {"pixels.top": np.zeros((48, 64, 3), np.uint8)}, {"agent_pos": np.zeros(8)})
    # A host that does not declare its sizes is held to its first picture.
    with pytest.raises(InputError, match="has 48 × 64"):
        matched_of(folder, replace(GYM, image_sizes={})).policy.warm_up(query)
    shown = matched_of(folder, GYM, image_size=[24, 32]).policy.shown(query)
    assert shown[TOP].shape == (24, 32, 3)


def test_two_actions_of_one_size_are_never_guessed_between(tmp_path):
    folder = save(tmp_path / "a", size=8)
    offer = replace(GYM, actions=(DROID_JOINT_VELOCITY, DROID_JOINT_POSITION))
    with pytest.raises(InputError, match=r"unsafe motion.*joint_velocity, joint_position"):
        matched_of(folder, offer)
    for word in ("joint_position", "droid_joint_position"):
        assert matched_of(folder, action=word).meaning(offer) == DROID_JOINT_POSITION
    with pytest.raises(InputError, match="unknown action"):
        matched_of(save(tmp_path / "b"), GYM, action="joint_position")


@pytest.mark.parametrize(
    "memory", [{"n_obs_steps": 2}, {"temporal_ensemble_coeff": 0.01}, {"use_visual_memory": True}]
)
def test_a_policy_with_memory_is_asked_at_every_step(tmp_path, memory):
    assert matched_of(save(tmp_path / "a", **memory)).policy.needs().rows == 1
    assert matched_of(save(tmp_path / "b"), options=memory).policy.needs().rows == 1


def test_a_checkpoint_is_known_by_its_content_and_not_its_place(tmp_path):
    original = matched_of(save(tmp_path / "a")).planned
    (shutil.copytree(tmp_path / "a", tmp_path / "moved") / "notes.txt").write_text("good one")
    assert matched_of(tmp_path / "moved", python="other", device="cpu").planned == original
    assert str(tmp_path) not in original.model_dump_json()
    for file in (tmp_path / "a").iterdir():
        copy = shutil.copytree(tmp_path / "a", tmp_path / f"other {file.name}")
        (copy / file.name).write_bytes(file.read_bytes() + b" ")
        assert matched_of(copy).planned.checkpoint != original.checkpoint
    assert matched_of(tmp_path / "a", rows=2).planned != original


def test_a_pattern_gives_each_checkpoint_once_in_training_order(tmp_path):
    for step in ("010000", "000500", "1000000", "002000"):
        save(tmp_path / step / "pretrained_model")
    (tmp_path / "last").symlink_to("1000000")
    policies = study_of(tmp_path / "*/pretrained_model", rows=3).file.policies
    assert list(policies) == ["a-500", "a-2000", "a-10000", "a-1000000"]
    assert policies["a-500"].lerobot == str(tmp_path / "000500/pretrained_model")
    assert {entry.rows for entry in policies.values()} == {3}
    assert list(study_of(tmp_path / "l*/pretrained_model").file.policies) == ["a-last"]
    assert list(study_of(save(tmp_path / "[old]")).file.policies) == ["a"]
    with pytest.raises(InputError, match="no folder matches"):
        study_of(tmp_path / "*/pretrained")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", b"{", "is not JSON"),
        ("config.json", b'{"model_type": "bert"}', "not as LeRobot saves a policy"),
        ("config.json", b"[]", "not as LeRobot saves a policy"),
        ("policy_preprocessor.json", None, "migrate_policy_normalization"),
        ("normal.safetensors", None, "copy the whole checkpoint"),
        ("model.safetensors", None, "if it is an adapter"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.safetensors", slice(-1), "cut short"),
    ],
)
def test_a_damaged_checkpoint_gets_a_remedy(tmp_path, name, content, message):
    path = save(tmp_path / "a") / name
    content = path.read_bytes()[content] if isinstance(content, slice) else content
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        matched_of(path.parent)


@pytest.mark.parametrize(
    ("path", "keys", "message"),
    [
        ("run", {}, "did you mean .*run/checkpoints/last/pretrained_model"),
        ("run/checkpoints/last/pretrained_model/config.json", {}, "is a file"),
        ("none", {}, "there is no folder"),
        ("run", {"url": "localhost:1"}, "'url' does not go with 'lerobot'"),
        ("run", {"checkpoint": "best"}, "known by its files"),
        ("run", {"rows": 2, "options": {"n_action_steps": 3}}, "'rows' alone"),
    ],
)
def test_a_wrong_entry_gets_a_remedy(tmp_path, path, keys, message):
    save(tmp_path / "run/checkpoints/last/pretrained_model")
    with pytest.raises(InputError, match=message):
        matched_of(tmp_path / path, **keys)


def test_planning_starts_no_server_and_running_says_why_one_failed(tmp_path):
    keys = TWIN | {"action": "joint_position", "image_size": [48, 64]}
    folder = save(tmp_path / "a", size=8)
    with set_up(study_of(folder, python="/no/such/python", **keys), planning=True) as setup:
        assert len(setup.plan(attended=False).trials) == 10
    with (
        pytest.raises(InputError, match=r"(?s)ended as it started.*pip install 'lerobot"),
        set_up(study_of(folder, python=sys.executable, **keys)),
    ):
        pass


def test_a_python_without_even_numpy_is_told_what_to_install(tmp_path):
    (bare := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    keys = TWIN | {"action": "joint_position", "image_size": [48, 64], "python": str(bare)}
    with (
        pytest.raises(InputError, match="pip install 'lerobot"),
        set_up(study_of(save(tmp_path / "a", size=8), **keys)),
    ):
        pass


class Weights:
    def __init__(self, held):
        self.unload = lambda: held.remove(self)
        self.end = lambda attempt: None
        held.append(self)


def test_no_more_checkpoints_are_held_than_fit_and_none_is_taken_from_an_attempt():
    held, loads = [], []
    assert [how_many_fit([4, 4, 7, 3], room) for room in (1, 10, 11, 18)] == [1, 1, 2, 4]
    loaded = Loaded(lambda number: loads.append(number) or Weights(held), 4, holds=2)
    loaded.fill()
    loaded.take(0, "first")
    assert (loads, loaded.can_take(1), loaded.can_take(2)) == ([0, 1], True, False)
    loaded.release("first")
    for number in (2, 0, 3, 0):
        assert loaded.can_take(number)
        loaded.take(number, "next")
        loaded.release("next")
        assert len(held) == 2
    assert loads == [0, 1, 2, 3]


def test_a_checkpoint_that_is_still_being_written_is_named(tmp_path):
    save(tmp_path / "1/pretrained_model")
    (folder := save(tmp_path / "2/pretrained_model")).joinpath("policy_postprocessor.json").unlink()
    study = study_of(tmp_path / "*/pretrained_model")
    with pytest.raises(
        InputError, match=r"2/pretrained_model has only just changed.*still be writ"
    ):
        build_policies(study, {})
    for path in (folder, *folder.iterdir()):
        os.utime(path, (0, 0))
    with pytest.raises(InputError, match=r"^((?!still be writ).)*no policy_postprocessor"):
        build_policies(study, {})


@pytest.mark.parametrize("env", ["libero", {"type": "libero_plus"}])
def test_a_policy_that_needs_its_own_processors_on_libero_is_refused(env, tmp_path):
    policies = {"a": {"lerobot": str(save(tmp_path / "a", type="xvla"))}}
    study = read_study({"host": {"type": "lerobot_env", "env": env}, "policies": policies})
    with pytest.raises(InputError, match="xvla needs processors that only lerobot-eval applies"):
        build_policies(study, {})
