"""Writes the evidence of one attempt as it happens."""

import json
import math
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import (
    OPENING,
    RESULT,
    START_ARRAYS,
    START_FACTS,
    VERDICTS,
    Attempt,
    start_image_name,
)
from robotrial.store.attempts.light import brightness
from robotrial.store.attempts.start import scene_hash, start_columns
from robotrial.store.attempts.trace import TRACE, Journal, read_trace, reward_totals, to_parquet
from robotrial.store.attempts.video import VIDEO, Video
from robotrial.store.publishing import own_records
from robotrial.store.records import End, HostFacts, Opening, Result, Verdict, now
from robotrial.study.privacy.withheld import withhold
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Observation, Scene, Start


@dataclass(frozen=True, slots=True)
class Action:
    raw: Floats
    """As the policy gave it."""
    sent: Floats
    """As the guard passed it on."""
    phase: str = "command"
    clipped: bool = False
    latency_s: float = math.nan
    """Of the query that this action is the first row of; NaN for the rest of a chunk."""
    frozen: bool = False
    """Whether it is the first row of a chunk whose rows are all equal."""
    afterwards: bool = False
    """Whether it came after the rollout's end, and so is one of the result's `held_steps`."""
    columns: Mapping[str, object] | None = None
    """Its values in the trace's further columns."""


class Recorder:
    def __init__(
        self,
        folder: Path,
        host: HostFacts,
        video: bool,
        manifest: str | None = None,
        staged: bool = False,
        check_place: Callable[[], None] = lambda: None,
    ) -> None:
        """`manifest` is the SHA-256 of the run's. Practice belongs to no run, and has none.
        A worker's attempt is `staged`: the writer logs its checksums on entering it.
        `check_place` raises if the run has been moved by the time that the attempt begins."""
        self.folder = folder
        self.filmed = host.cameras if video else ()
        """The cameras that every observation must carry."""
        self.steps = -1
        self.server_error = False
        """Set if the policy's server answered a query with an error, and was still up."""
        self.waited_s = 0.0
        """Before its time limit began to run, which is no part of the attempt's duration."""
        self._host, self._manifest, self._check_place = host, manifest, check_place
        self._run = folder.parent.parent if manifest and not staged else None
        self._latencies_s: list[float] = []
        self._clipped_steps = self._held_steps = self._frozen_chunks = 0

    def begin(
        self,
        trial: str,
        scene: Scene,
        meaning: ActionMeaning,
        start: Start,
        first: Observation,
        instruction: str | None = None,
        columns: Mapping[str, object] | None = None,
    ) -> None:
        """`columns` are further ones of the trace, with their values where an action gives none."""
        self._columns = columns
        cameras, rate_hz = self._host.cameras, meaning.rate_hz
        self._opening = Opening(
            trial=trial,
            manifest=self._manifest,
            started_at=now(),
            instruction=instruction,
            scene_hash=scene_hash(scene, start),
            start_columns=start_columns(start, first),
            action=str(meaning),
            brightness=brightness(first.images[cameras[0]]) if cameras else None,
        )
        self._check_place()
        with files.writing(self.folder):
            # Nothing further up is made, or a run that was moved would grow again in its old place.
            self.folder.parent.mkdir(exist_ok=True)
            self.folder.mkdir()
            for camera in cameras:
                path = self.folder / start_image_name(camera)
                Image.fromarray(first.images[camera]).save(path, compress_level=1)
            if start.arrays:
                np.savez(self.folder / START_ARRAYS, allow_pickle=False, **start.arrays)
            if start.facts:
                (self.folder / START_FACTS).write_text(json.dumps(withhold(dict(start.facts))))
            checksums.write(self._run, self.folder / OPENING, files.as_line(self._opening))
            files.sync(self.folder.parent)
            units = {f"signal.{name}": unit for name, unit in self._host.signals.items()}
            self._journal = Journal(self.folder, units)
        self._video = Video(self.folder, rate_hz, self._host.physical) if self.filmed else None
        self._began_s, self._host_began_s = time.monotonic(), first.time_s
        nothing = np.full(meaning.size, np.nan)
        self.append(Action(nothing, nothing, "start"), first)

    def append(self, action: Action, observation: Observation) -> None:
        self.steps += 1
        self._clipped_steps += action.clipped
        self._frozen_chunks += action.frozen
        self._held_steps += action.afterwards
        if not math.isnan(action.latency_s):
            self._latencies_s.append(action.latency_s)
        with files.writing(self.folder):
            self._journal.append(self._row(action, observation))
            if self._video:
                self._video.add(self.steps, [observation.images[name] for name in self.filmed])

    def close(self) -> None:
        with files.writing(self.folder), ExitStack() as stack:
            stack.callback(self._journal.close)
            if self._video:
                self._video.close()

    def finish(
        self, end: End, detail: str, unfinished: Floats | None, verdict: Verdict | None
    ) -> Attempt:
        duration_s = time.monotonic() - self._began_s - self.waited_s
        self.close()
        if verdict:
            checksums.append(self._run, self.folder / VERDICTS, verdict)
        latencies_s = self._latencies_s
        result = Result(
            end=end,
            detail=detail,
            held_steps=self._held_steps,
            duration_s=duration_s,
            queries=len(latencies_s),
            latency_median_s=statistics.median(latencies_s) if latencies_s else None,
            latency_max_s=max(latencies_s, default=None),
            clipped_steps=self._clipped_steps,
            frozen_chunks=self._frozen_chunks,
            server_error=self.server_error and end == End.POLICY_FAULT,
            dropped_frames=self._video.dropped_frames if self._video else 0,
            unfinished_action=None if unfinished is None else tuple(unfinished),
        )
        verdicts = (verdict,) if verdict else ()
        result = conclude(self.folder, result, self._run)
        return Attempt(self.folder, self._opening, result, verdicts)

    def _row(self, action: Action, observation: Observation) -> dict[str, Any]:
        reward = None if action.phase == "start" else observation.reward
        row: dict[str, Any] = {
            "step": self.steps,
            "time_s": float(observation.time_s - self._host_began_s),
            "wall_s": time.monotonic() - self._began_s,
            "phase": action.phase,
            "query": not math.isnan(action.latency_s),
            "latency_s": action.latency_s,
            "raw_action": action.raw,
            "sent_action": action.sent,
            "clipped": action.clipped,
            "reward": math.nan if reward is None else float(reward),
        }
        if self._columns:
            row |= {**self._columns, **(action.columns or {})}
        groups: dict[str, Any] = {
            "state": observation.state,
            "world": observation.world,
            "signal": observation.signals,
        }
        if observation.ended is not None:
            row["ended"] = observation.ended
        if judgement := observation.judgement:
            row["success"] = judgement.success
            groups |= {"goal": judgement.goals, "stage": judgement.stages}
        for prefix, values in groups.items():
            for name, value in values.items():
                # A host that starts a measure at the integer 0 must not get an integer column.
                row[f"{prefix}.{name}"] = float(value) if type(value) is int else value
        return row


def conclude(folder: Path, result: Result, run: Path | None = None) -> Result:
    """Finishes the trace, gets all the evidence to the disk, and only then writes the result."""
    evidence = {OPENING, TRACE, VIDEO}.union(*(each.in_attempt for each in own_records()))
    with files.writing(folder):
        steps = max(to_parquet(folder) - 1 - result.held_steps, 0)
        sha256 = {}
        for path in sorted(folder.iterdir()):
            if path.name in evidence or path.name.startswith("start"):
                files.sync(path)
                sha256[path.name] = checksums.checksum(path)
        rewards = reward_totals(read_trace(folder, ["reward"]), steps)
    result = result.model_copy(update={"steps": steps, "sha256": sha256, **rewards})
    checksums.write(run, folder / RESULT, files.as_line(result))
    return result
