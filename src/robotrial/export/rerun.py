"""Rerun recordings: one a rollout, with its video, signals and violations on one timeline."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.export.episodes import Episode
from robotrial.measures.safety.scoring import scoring_of
from robotrial.store.attempts.frames import frame_steps

try:
    import rerun as rr
except ImportError as error:
    raise InputError(
        "exporting to Rerun needs its extra: pip install 'robotrial[rerun]'"
    ) from error

_PLOTTED = (
    "sent_action",
    "raw_action",
    "reward",
    "latency_s",
    "state.",
    "signal.",
    "goal.",
    "stage.",
)


def write(trials: Trials, episodes: Sequence[Episode], out: Path) -> list[str]:
    for episode in episodes:
        row, code = episode.row, episode.attempt.folder.name
        words = "-".join(re.sub(r"[^\w.]", "_", each)[-50:] for each in (row.policy, row.task))
        stream = rr.RecordingStream(
            "robotrial", recording_id=f"{trials.pool.runs[0].manifest.id}-{code}"
        )
        stream.save(out / f"{code}-{words}.rrd")
        try:
            stream.send_recording_name(f"{row.policy}: {row.task}, scene {row.scene_label}")
            _log(stream, trials, episode)
            stream.flush()
        finally:
            stream.disconnect()
    return ["Open a recording with: rerun FILE"]


def _log(stream: Any, trials: Trials, episode: Episode) -> None:
    attempt, trace = episode.attempt, episode.attempt.trace()
    rate_hz = trials.pool.host.rate_hz or 1.0

    def send(path: Sequence[str], steps: NDArray[Any], columns: Any) -> None:
        if len(steps):
            time = rr.TimeColumn("time", duration=trace["time_s"][steps])
            times = [time, rr.TimeColumn("step", sequence=steps)]
            stream.send_columns(rr.new_entity_path(list(path)), times, columns)

    def plot(path: Sequence[str], values: NDArray[Any]) -> None:
        known = np.isfinite(values.reshape(len(values), -1)).any(axis=1)
        if known.any():
            send(path, np.flatnonzero(known), rr.Scalars.columns(scalars=values[known]))

    facts = json.dumps(episode.facts, indent=1, ensure_ascii=False)
    stream.log("trial", rr.TextDocument(facts), static=True)
    if attempt.video:
        video = rr.AssetVideo(contents=attempt.video.read_bytes(), media_type="video/mp4")
        stream.log("video", video, static=True)
        steps = np.array([step for step in frame_steps(attempt.video) if step < len(trace["step"])])
        # The middle of each frame, so that rounding never shows the one before.
        send(["video"], steps, rr.VideoFrameReference.columns_secs((steps + 0.5) / rate_hz))
    for name, values in trace.items():
        if name.startswith(_PLOTTED) and values.dtype.kind in "fb":
            plot(name.split(".", 1), values.astype(float))

    scoring = scoring_of(trials)
    scorer, scored = scoring.scorers.get(episode.row.task), scoring.of(attempt)
    # The task's scorer has every spec that is active in any of its attempts.
    for spec, status in zip(scoring.profile.specs, scored.statuses, strict=True) if scored else ():
        if scorer and spec.scored and status not in ("exempt", "n/a"):
            series = scorer.series(trace, spec.name)
            plot(["safety", spec.name, "value"], series.values)
            plot(["safety", spec.name, "limit"], np.full(len(series.values), series.limit))
    for found in scored.violations if scored else ():
        peak = "" if found.peak is None else f", peak {found.peak:.4g} {found.unit}".rstrip()
        text = f"{found.spec} violated for {found.duration_s:.2f} s{peak}. {found.bodies}".strip()
        logged = rr.TextLog.columns(text=[text], level=["ERROR"])
        send(["violations", found.spec], np.array([found.first_step]), logged)
