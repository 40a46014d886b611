"""What a checkpoint shows of its training data's rate and units, against a real robot's.

LeRobot records neither. But it saves the statistics of every column of the data, times included,
and their extremes are single readings, which only one kind of unit can have given.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from robotrial_hosts.api import Floats, Offer
from robotrial_hosts.lerobot_robot.servos import DEGREES, HUNDREDS
from robotrial_hosts.lerobot_server.files import Checkpoint, statistics

_OTHER_RATE = 0.1
_OTHER = {DEGREES: HUNDREDS, HUNDREDS: DEGREES}
_BEYOND = 0.15
"""Of a joint's range. Arms of one kind, and their calibrations, differ by far less."""
_FLOAT32 = 1e-5
"""More than storing moves a value below 128."""
_DEGREE = 180 / 4095
"""Servos count 4096 to a turn, and LeRobot measures from a range's middle, which may be a half."""
_RANGES = np.arange(1000, 4096)
"""In counts: all that a calibration may have given a joint."""
_KEEP_THE_STATE = ("rename_", "to_batch_", "device_", "relative_", "tokenizer", "new_line", "task_")
"""In the names of the processors' steps that leave a reading as the robot gave it."""


def differences(
    checkpoint: Checkpoint, offer: Offer, state: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[str, str]]:
    """`fps` or `units`, and the words, for each that is shown to differ. `state` has the host's
    fields for each input. A simulator's data often bears a rate that is not its own."""
    if not (offer.physical and offer.names):
        return
    known, steps = statistics(checkpoint)
    data_fps, frames = _data_set(checkpoint.folder)
    fps = _fps(known) or (data_fps if _is_of(known, frames) else None)
    # A fine-tune may have kept its base's statistics, so its own data's rate is never refused.
    if fps and _differ(offer.rate_hz, fps) and _differ(offer.rate_hz, data_fps):
        yield (
            "fps",
            f"its training data has {fps:.3g} frames a second and the robot takes "
            f"{offer.rate_hz:g}, so it would move at the wrong speed; give the host "
            f"'fps: {fps:.3g}'",
        )
    if all(any(word in step for word in _KEEP_THE_STATE) for step in steps):
        for each in checkpoint.inputs:
            fields = state.get(each.key, ())
            names = offer.names.get(fields[0], ()) if len(fields) == 1 else ()
            own = {k.removeprefix(f"{each.name}."): values for k, values in known.items()}
            if words := _other_units(own, names, offer):
                yield "units", words


def _differ(rate_hz: float, fps: float | None) -> bool:
    return not fps or abs(rate_hz / fps - 1) > _OTHER_RATE


def _fps(known: Mapping[str, Floats]) -> float | None:
    """None for data of several rates, and where LeRobot has computed the other columns' statistics
    again, as after resampling: it then leaves those of the times as they were."""

    def by(statistic: str) -> float | None:
        frames, seconds = (
            known.get(f"{name}.{statistic}", np.zeros(1)).max()
            for name in ("frame_index", "timestamp")
        )
        return float(frames / seconds) if seconds > 0 else None

    fps, mean = by("max"), by("mean")
    stale = "timestamp.count" in known and not _is_of(known, known["timestamp.count"])
    return None if stale or (mean and _differ(mean, fps)) else fps


def _is_of(known: Mapping[str, Floats], frames: Floats | float) -> bool:
    """Whether the state's statistics are of so many frames. The action's may count chunks' rows."""
    return bool(np.allclose(known.get("observation.state.count", frames), frames))


def _data_set(folder: Path) -> tuple[float | None, float]:
    """Its rate and its number of frames, if it is still where training found it."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        data = _json(folder / "train_config.json")["dataset"]
        hub = Path(os.environ.get("HF_HOME", "~/.cache/huggingface"), "lerobot")
        cache = Path(os.environ.get("HF_LEROBOT_HOME", hub)).expanduser()
        root = Path(data.get("root") or cache / data["repo_id"], data.get("subfolder") or "")
        # A relative path is from where training ran, which usually holds its output too.
        for path in (parent / root / "meta/info.json" for parent in folder.parents):
            if path.is_file():
                info = _json(path)
                return float(info["fps"]), float(info["total_frames"])
    return None, 0


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _other_units(own: Mapping[str, Floats], names: tuple[str, ...], offer: Offer) -> str | None:
    if not names or any(np.shape(own.get(end, ())) != (len(names),) for end in ("min", "max")):
        return None
    ranges = {
        at: offer.calibrated[name] for at, name in enumerate(names) if name in offer.calibrated
    }
    arms: dict[tuple[str, str], list[int]] = {}
    for at, (*_, units) in ranges.items():
        if units in (DEGREES, HUNDREDS):
            side = names[at].partition("_")[0]
            whose = f"{side} arm" if side in ("left", "right") else "robot"
            arms.setdefault((whose, units), []).append(at)
    for (whose, units), joints in arms.items():
        extremes = np.stack([own["min"], own["max"]], axis=1)[joints]
        shown, other = [_units(pair) for pair in extremes], _OTHER[units]
        if shown.count(other) > max(1, shown.count(units)):
            return (
                f"its training data has joints in {other}, and the {whose} has them in {units}; "
                f"give the {whose} 'use_degrees: {str(other == DEGREES).lower()}'"
            )
    every = [at for joints in arms.values() for at in joints]
    if every and 0 < np.abs([own["min"][every], own["max"][every]]).max() <= 2 * np.pi:
        return f"its training data looks like radians, and the robot has {ranges[every[0]][2]}"
    for at, (low, high, units) in ranges.items():
        # A quantile, since one reading may be a glitch.
        least, most = own.get("q01", own["min"])[at], own.get("q99", own["max"])[at]
        if max(low - least, most - high) > _BEYOND * (high - low):
            return (
                f"its training data has {names[at]} from {least:.4g} to {most:.4g}, and this arm's "
                f"reaches from {low:.4g} to {high:.4g} ({units}); calibrate the arm as it was then"
            )
    return None


def _units(extremes: Floats) -> str | None:
    """Those in which a servo can have given both readings. Any other pair passes about once in
    5,000 times, unless its values are round or mirror each other."""

    def whole(values: Floats, step: Any) -> Any:
        return np.abs(values / step - np.round(values / step)) * step < _FLOAT32

    if whole(extremes, 0.001).any() or np.ptp(np.abs(extremes)) < _FLOAT32:
        return None
    if whole(extremes, _DEGREE).all():
        return DEGREES
    fitting = whole(extremes[:, None] + 100, 200 / _RANGES).all(axis=0)
    return HUNDREDS if fitting.any() and np.abs(extremes).max() < 100 else None
