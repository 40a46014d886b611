"""A checkpoint's rate and units against a real robot's. Readings follow LeRobot's formulas."""

import json
from dataclasses import replace

import numpy as np
import pytest

from robotrial.checkpoints.training import differences
from robotrial.core.errors import InputError
from robotrial_hosts.actions import ActionGroup, ActionMeaning
from robotrial_hosts.api import Offer
from robotrial_hosts.lerobot_server.files import read_checkpoint
from tests.protocols.lerobot.test_checkpoint import STATE, matched_of, save

NAMES = tuple(f"joint{number}.pos" for number in range(5))
UNITS = {True: "deg", False: "±100 of its range"}


def robot(use_degrees, fps=30):
    action = ActionMeaning.of([ActionGroup("arm", "other", (-100,) * 5, 100)], fps)
    ranges = dict.fromkeys(NAMES, (-100, 100, UNITS[use_degrees]))
    return Offer((), {STATE: 5}, (action,), True, names={STATE: NAMES}, calibrated=ranges)


def recorded(rng, use_degrees):
    """The extremes on an arm with a calibration of its own. Two joints lean on their stops."""
    low, high = rng.integers(800, 1000, 5), rng.integers(3100, 3300, 5)
    counts = np.array([rng.integers(low, 1900), rng.integers(2200, high)])
    counts[0, 1], counts[1, 2] = low[1], high[2]
    if use_degrees:
        return (counts - (low + high) / 2) * 360 / 4095
    return (counts - low) / (high - low) * 200 - 100


def trained(folder, extremes, fps=30, step="device_processor", **more):
    if not folder.exists():
        save(folder, {STATE: [5]}, size=5)
    steps = [{"registry_name": step}, {"state_file": "normal.safetensors"}]
    (folder / "policy_preprocessor.json").write_text(json.dumps({"steps": steps}))
    known = {f"{STATE}.min": extremes[0], f"{STATE}.max": extremes[1], **more}
    known |= {"frame_index.max": [599], "timestamp.max": [599 / fps]} if fps else {}
    header, data = {}, b""
    for name, values in known.items():
        offsets = [len(data), len(data := data + np.array(values, "<f4").tobytes())]
        header[name] = {"dtype": "F32", "shape": [len(values)], "data_offsets": offsets}
    text = json.dumps(header).encode()
    (folder / "normal.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    return folder


def found(folder, offer):
    return dict(differences(read_checkpoint(folder), offer, {STATE: (STATE,)}))


@pytest.mark.parametrize("use_degrees", [True, False])
def test_the_other_unit_is_told_from_the_right_one_whatever_the_calibration(tmp_path, use_degrees):
    rng, told = np.random.default_rng(0), 0
    for _ in range(200):
        folder = trained(tmp_path / "a", recorded(rng, use_degrees))
        assert not found(folder, robot(use_degrees))
        words = found(folder, robot(not use_degrees)).get("units", "")
        told += f"use_degrees: {str(use_degrees).lower()}" in words
    assert told >= 190


@pytest.mark.parametrize("decimals", [0, 2, 9])
def test_data_that_no_servo_gave_is_taken_for_neither(tmp_path, decimals):
    rng = np.random.default_rng(0)
    for number in range(100):
        most = rng.uniform(20, 100, (2, 5)).round(decimals)
        folder = trained(tmp_path / "a", [-most[number % 2], most[1]])
        assert not found(folder, robot(True)) and not found(folder, robot(False))


def test_radians_and_another_zero_are_refused_unless_a_processor_may_convert_them(tmp_path):
    degrees = recorded(np.random.default_rng(0), True)
    for extremes, words in ((np.radians(degrees), "like radians"), (degrees + 90, "reaches from")):
        assert words in found(trained(tmp_path / "a", extremes), robot(True))["units"]
        assert not found(trained(tmp_path / "a", extremes, step="frame_transform"), robot(True))


def test_another_rate_is_refused_on_a_real_robot_unless_it_is_meant(tmp_path):
    folder = trained(tmp_path / "a", recorded(np.random.default_rng(0), True), fps=15)
    with pytest.raises(InputError, match=r"(?s)'fps: 15'.*allow_other: \[fps\]"):
        matched_of(folder, robot(True))
    assert not matched_of(folder, robot(True, 15)).policy.cautions
    assert not matched_of(folder, replace(robot(True), physical=False)).policy.cautions
    meant = matched_of(folder, robot(True), allow_other=["fps"])
    assert "15 frames" in meant.policy.cautions[0] and meant.planned != matched_of(folder).planned
    with pytest.raises(InputError, match="use_degrees"):
        matched_of(folder, robot(False), allow_other=["fps"])


@pytest.mark.parametrize(
    "more",
    [
        # After resampling, LeRobot's `recompute_stats` leaves those of the times as they were.
        {"timestamp.count": [1800], f"{STATE}.count": [900]},
        # Data of two rates, whose last frame and last time are of different episodes.
        {"frame_index.mean": [250], "timestamp.mean": [12]},
    ],
)
def test_times_that_are_not_those_of_the_data_give_no_rate(tmp_path, more):
    assert not found(trained(tmp_path / "a", np.zeros((2, 5)), 30, **more), robot(True, 15))


def test_a_fine_tune_that_kept_its_bases_statistics_has_the_rate_of_its_own_data(tmp_path):
    folder = trained(tmp_path / "out/a", np.zeros((2, 5)), 30, **{f"{STATE}.count": [50_000]})
    (folder / "train_config.json").write_text('{"dataset": {"repo_id": "a/b", "root": "data"}}')
    (tmp_path / "data/meta").mkdir(parents=True)
    (tmp_path / "data/meta/info.json").write_text('{"fps": 15, "total_frames": 900}')
    assert not found(folder, robot(True, 15)) and "fps" in found(folder, robot(True, 50))


@pytest.mark.parametrize("sides", [(True, False), (False, True), (True, True)])
def test_each_of_two_arms_has_its_own_units(tmp_path, sides):
    names = tuple(f"{side}_{name}" for side in ("left", "right") for name in NAMES)

    def two_arms(*use_degrees):
        ranges = [(-100, 100, UNITS[each]) for each in use_degrees for _ in NAMES]
        calibrated = dict(zip(names, ranges, strict=True))
        return replace(robot(True), names={STATE: names}, calibrated=calibrated)

    rng = np.random.default_rng(0)
    folder = trained(tmp_path / "a", np.hstack([recorded(rng, each) for each in sides]))
    assert not found(folder, two_arms(*sides))
    assert "right arm 'use_degrees" in found(folder, two_arms(sides[0], not sides[1]))["units"]


def test_the_data_set_gives_the_rate_only_if_it_is_the_one_that_was_trained_on(tmp_path):
    folder = trained(tmp_path / "out/a", np.zeros((2, 5)), None, **{f"{STATE}.count": [900]})
    assert not found(folder, robot(True))
    (folder / "train_config.json").write_text('{"dataset": {"repo_id": "a/b", "root": "data"}}')
    (tmp_path / "data/meta").mkdir(parents=True)
    for frames in (900, 700):
        info = {"fps": 10, "total_frames": frames}
        (tmp_path / "data/meta/info.json").write_text(json.dumps(info))
        assert ("fps" in found(folder, robot(True))) == (frames == 900)
