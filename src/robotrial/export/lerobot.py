"""A LeRobot data set, in its format v3.0, with a file for each episode."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from robotrial.analysis.trials import Trials
from robotrial.checkpoints.inputs import feature_name
from robotrial.core.errors import InputError
from robotrial.export.episodes import Episode
from robotrial.store.attempts.attempt import meaning_of
from robotrial.store.attempts.frames import filmed, frames
from robotrial.store.records import HostFacts
from robotrial_hosts.actions import ActionMeaning

Columns = dict[str, NDArray[Any]]
Json = dict[str, Any]

_STATE = "observation.state"
_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_FILES_A_CHUNK = 1000
# A trainer reads single frames at random, so every second one is a key frame, as in LeRobot's own.
_H264 = {"preset": "veryfast", "crf": "18", "g": "2", "bf": "0"}
_QUANTILES = (1, 10, 50, 90, 99)
_MOST_SAMPLED = 1_000_000
"""Rows that the quantiles of the whole data set come from. The other statistics use them all."""


def write(trials: Trials, episodes: Sequence[Episode], out: Path) -> list[str]:
    host = trials.pool.host
    meaning = _one_meaning(episodes, host)
    if 0 < sum(bool(episode.attempt.video) for episode in episodes) < len(episodes):
        lacking = next(each.attempt for each in episodes if not each.attempt.video)
        raise InputError(f"attempt {lacking.folder.name} has no video, though others have one")
    sizes = _sizes(episodes[0], host)
    keys = {camera: feature_name(camera, camera=True).replace("/", "_") for camera in sizes}
    first = episodes[0].attempt.trace()
    fields = _state_features(first, meaning)
    tasks = {text: at for at, text in enumerate(dict.fromkeys(e.row.instruction for e in episodes))}
    total = sum(episode.steps for episode in episodes)
    whole, records, index = _Statistics(-(-total // _MOST_SAMPLED)), [], 0
    features: Json = {}
    rewards, queries = (sum(_count(e, name) for e in episodes) for name in ("reward", "latency_s"))
    for number, episode in enumerate(episodes):
        place = {"chunk_index": number // _FILES_A_CHUNK, "file_index": number % _FILES_A_CHUNK}
        columns = _columns(episode, fields, rewarded=rewards > 0, queried=queries > 0)
        columns |= _indices(episode.steps, number, index, tasks[episode.row.instruction], meaning)
        own = {name: _feature(values) for name, values in columns.items()}
        features = features or own
        if own != features or (own_sizes := _sizes(episode, host)) != sizes:
            raise InputError(
                f"{episode.row.task} has another state or image size than {episodes[0].row.task}, "
                "and a LeRobot data set has one of each; export a study of such tasks alone"
            )
        _write_table(_table(columns), out / _DATA.format(**place))
        paths = {
            camera: out / _VIDEO.format(video_key=key, **place) for camera, key in keys.items()
        }
        pixels = _write_videos(episode, own_sizes, paths, meaning.rate_hz)
        sampled = columns | {keys[camera]: each for camera, each in pixels.items()}
        whole.add(sampled)
        records.append(_record(episode, number, index, place, keys.values(), meaning.rate_hz))
        for name, figures in _Statistics(1).add(sampled).figures().items():
            records[-1] |= {f"stats/{name}/{kind}": value for kind, value in figures.items()}
        index += episode.steps

    features["action"]["names"] = host.names.get("action") or _action_names(meaning)
    for name, parts in fields.items():
        features[name]["names"] = [
            each
            for field in parts
            for each in host.names.get(field)
            or [f"{field}[{at}]" for at in range(_width(first, field))]
        ]
    features |= {keys[name]: _video_feature(size, meaning.rate_hz) for name, size in sizes.items()}
    info = {
        "codebase_version": "v3.0",
        "robot_type": trials.plan.host.type,
        "total_episodes": len(episodes),
        "total_frames": total,
        "total_tasks": len(tasks),
        "chunks_size": _FILES_A_CHUNK,
        "fps": _plain(meaning.rate_hz),
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA,
        "video_path": _VIDEO if sizes else None,
        "features": features,
    }
    _write_table(pa.Table.from_pylist(records), out / "meta/episodes/chunk-000/file-000.parquet")
    # Unless pandas makes the text the index, LeRobot gives a number as the instruction.
    listed = pd.DataFrame({"task_index": tasks.values()}, index=pd.Index(tasks, name="task"))
    listed.to_parquet(out / "meta/tasks.parquet")
    for name, data in (("info", info), ("stats", whole.figures())):
        (out / f"meta/{name}.json").write_text(json.dumps(data, indent=1, allow_nan=False))

    notes = [f"Its action is {meaning}."]
    if fields.get(_STATE, [_STATE]) != [_STATE]:
        notes.append(f"Its {_STATE} is {', '.join(fields[_STATE])}.")
    if 0 < rewards < total:
        notes.append(f"The host gave no reward for {total - rewards:,} step(s), which have 0.")
    if not sizes:
        notes.append("The run has no video, so the data set has no images.")
    if dropped := sum(e.attempt.result.dropped_frames for e in episodes if e.attempt.result):
        notes.append(f"{dropped:,} frame(s) were dropped while recording, and repeat the last.")
    return notes


def _sizes(episode: Episode, host: HostFacts) -> dict[str, tuple[int, int]]:
    return filmed(episode.attempt, host.cameras) if episode.attempt.video else {}


def _count(episode: Episode, column: str) -> int:
    """How many of its steps have a value there."""
    values = episode.attempt.trace([column]).get(column, np.empty(0))
    return int(np.isfinite(values[1 : episode.steps + 1]).sum())


def _one_meaning(episodes: Sequence[Episode], host: HostFacts) -> ActionMeaning:
    words, *others = dict.fromkeys(episode.attempt.opening.action for episode in episodes)
    if others:
        raise InputError(
            f"these rollouts have unlike actions, {words} and {others[0]}, and a trainer would "
            "read them as one; export each policy alone with --policy"
        )
    return meaning_of(words, host)


def _state_features(trace: Columns, meaning: ActionMeaning) -> dict[str, list[str]]:
    """The state fields in each feature. A trainer takes every `observation.` as an input."""
    fields = [name.removeprefix("state.") for name in trace if name.startswith("state.")]
    features = {feature_name(field, camera=False): [field] for field in fields}
    if _STATE in features or not fields:
        return features
    measured = {part.partition("[")[0] for group in meaning.groups for part in group.state}
    own = [field for field in fields if field in measured or "gripper" in field]
    own = own if measured.intersection(own) else fields
    return {_STATE: own} | {f"state.{field}": [field] for field in fields if field not in own}


def _width(trace: Columns, field: str) -> int:
    return int(np.size(trace[f"state.{field}"][0]))


def _columns(
    episode: Episode, fields: Mapping[str, Sequence[str]], rewarded: bool, queried: bool
) -> Columns:
    """Row k of a trace holds the action that led to its state, so frame k takes that of k + 1."""
    trace, steps = episode.attempt.trace(), episode.steps
    before, after = slice(0, steps), slice(1, steps + 1)
    try:
        numbers = {"action": trace["sent_action"][after]} | {
            name: np.column_stack([trace[f"state.{field}"][before] for field in parts])
            for name, parts in fields.items()
        }
    except KeyError as error:
        raise InputError(f"attempt {episode.attempt.folder.name} lacks {error}") from None
    if rewarded:
        numbers["next.reward"] = np.nan_to_num(trace["reward"][after])
    columns: Columns = {name: values.astype(np.float32) for name, values in numbers.items()}
    for name, values in columns.items():
        if len(values) != steps or not np.isfinite(values).all():
            raise InputError(f"attempt {episode.attempt.folder.name} has gaps in its {name}")
    last = np.arange(steps) == steps - 1
    succeeded = last & bool(episode.row.success)
    columns |= {"next.done": last, "next.success": succeeded}
    if queried and "query_step" in trace:
        # Where a reply takes steps to come, the trace's `query` marks its arrival.
        columns["query"] = np.isin(np.arange(steps), trace["query_step"][after])
    elif queried:
        columns["query"] = trace["query"][after]
    return columns


def _indices(steps: int, episode: int, first: int, task: int, meaning: ActionMeaning) -> Columns:
    frame = np.arange(steps, dtype=np.int64)
    return {
        "timestamp": (frame / meaning.rate_hz).astype(np.float32),
        "frame_index": frame,
        "episode_index": np.full_like(frame, episode),
        "index": frame + first,
        "task_index": np.full_like(frame, task),
    }


def _feature(values: NDArray[Any]) -> Json:
    return {"dtype": values.dtype.name, "shape": list(values.shape[1:]) or [1], "names": None}


def _table(columns: Columns) -> pa.Table:
    """LeRobot keeps a feature of one value as a scalar."""
    return pa.table(
        {
            name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            if values[0].size > 1
            else values.ravel()
            for name, values in columns.items()
        }
    )


def _write_table(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def _write_videos(
    episode: Episode,
    sizes: Mapping[str, tuple[int, int]],
    paths: Mapping[str, Path],
    rate_hz: float,
) -> Columns:
    """Returns some pixels of each camera, from 0 to 1, for the statistics."""
    if not sizes:
        return {}
    pixels: dict[str, list[NDArray[Any]]] = {camera: [] for camera in sizes}
    with ExitStack() as stack:
        streams: dict[str, Any] = {}
        for camera, (height, width) in sizes.items():
            paths[camera].parent.mkdir(parents=True, exist_ok=True)
            container = stack.enter_context(av.open(str(paths[camera]), "w", format="mp4"))
            rate = Fraction(rate_hz).limit_denominator(1000)
            stream = streams[camera] = container.add_stream("libx264", rate=rate, options=_H264)
            stream.height, stream.width, stream.pix_fmt = height, width, _sampling((height, width))
        shown = frames(episode.attempt, sizes)
        for step, images in enumerate(islice(shown, episode.steps)):
            for camera, stream in streams.items():
                image = np.ascontiguousarray(images[camera])
                frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                frame.pts = step
                stream.container.mux(stream.encode(frame))
                if step % -(-episode.steps // 8) == 0:
                    stride = -(-max(image.shape) // 16)
                    pixels[camera].append(image[::stride, ::stride].reshape(-1, 3, 1, 1) / 255)
        for stream in streams.values():
            stream.container.mux(stream.encode(None))
    return {camera: np.concatenate(each) for camera, each in pixels.items()}


def _sampling(size: tuple[int, int]) -> str:
    return "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"


def _video_feature(size: tuple[int, int], rate_hz: float) -> Json:
    video = {"height": size[0], "width": size[1], "channels": 3, "codec": "h264"}
    video |= {"pix_fmt": _sampling(size), "fps": _plain(rate_hz), "is_depth_map": False}
    return {
        "dtype": "video",
        "shape": [*size, 3],
        "names": ["height", "width", "channels"],
        "info": {f"video.{key}": value for key, value in video.items()} | {"has_audio": False},
    }


def _plain(rate_hz: float) -> float:
    return int(rate_hz) if rate_hz == int(rate_hz) else rate_hz


def _action_names(meaning: ActionMeaning) -> list[str]:
    return [
        group.name + f"[{at}]" * (group.size > 1)
        for group in meaning.groups
        for at in range(group.size)
    ]


def _record(
    episode: Episode, number: int, first: int, place: Json, videos: Iterable[str], rate_hz: float
) -> Json:
    record = {
        "episode_index": number,
        "tasks": [episode.row.instruction],
        "length": episode.steps,
        "dataset_from_index": first,
        "dataset_to_index": first + episode.steps,
        "meta/episodes/chunk_index": 0,
        "meta/episodes/file_index": 0,
    }
    record |= {f"data/{key}": value for key, value in place.items()}
    span = {"from_timestamp": 0.0, "to_timestamp": episode.steps / rate_hz}
    record |= {f"videos/{v}/{key}": value for v in videos for key, value in (place | span).items()}
    return record | {f"robotrial/{name}": value for name, value in episode.facts.items()}


class _Statistics:
    """What a trainer normalises by."""

    def __init__(self, stride: int) -> None:
        self._stride = stride
        self._moments: dict[str, list[tuple[Any, ...]]] = {}
        self._sampled: dict[str, list[NDArray[Any]]] = {}

    def add(self, columns: Columns) -> "_Statistics":
        for name, values in columns.items():
            rows = values.astype(np.float64).reshape(len(values), *values.shape[1:] or (1,))
            moments = len(rows), rows.mean(0), rows.var(0), rows.min(0), rows.max(0)
            self._moments.setdefault(name, []).append(moments)
            self._sampled.setdefault(name, []).append(rows[:: self._stride].astype(np.float32))
        return self

    def figures(self) -> dict[str, Json]:
        return {name: self._figures(name) for name in self._moments}

    def _figures(self, name: str) -> Json:
        counts, means, variances, lows, highs = map(
            np.array, zip(*self._moments[name], strict=True)
        )
        mean = np.average(means, 0, counts)
        spread = np.sqrt(np.average(variances + (means - mean) ** 2, 0, counts))
        found = {"min": lows.min(0), "max": highs.max(0), "mean": mean, "std": spread}
        quantiles = np.percentile(np.concatenate(self._sampled[name]), _QUANTILES, axis=0)
        found |= {f"q{share:02d}": each for share, each in zip(_QUANTILES, quantiles, strict=True)}
        return {kind: each.tolist() for kind, each in found.items()} | {
            "count": [int(counts.sum())]
        }
