"""The result files of vla-eval, which name a benchmark and at most the class of a model server."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from robotrial.documents.document import Document
from robotrial.importers.table import ImportedRollout, SceneName, Scored, Table, check_count
from robotrial.store.records import End
from robotrial.study.plan import digest

_VOIDS = {
    **dict.fromkeys(("server_unreachable", "connection_closed", "timeout"), End.OUTAGE),
    **dict.fromkeys(("env_start", "env_step"), End.RIG_FAULT),
}
"""Any other error is the model's, or may be, and stays the failure that vla-eval counts."""
_STORED_STARTS = tuple(f"LIBERO{kind}Benchmark" for kind in ("", "Mem", "Plus", "Pro"))
"""Episode k starts from the task's stored state k, whatever the seed."""
_SEEDED_STARTS = tuple(
    f"{name}Benchmark" for name in ("RoboCasa", "RoboCasa365", "DuoBench", "Kinetix")
)
"""Episode k is drawn afresh from the seed plus k."""
_Count = Annotated[int, Field(ge=0, lt=2**62)]


class _Episode(BaseModel):
    episode_id: Annotated[_Count, BeforeValidator(lambda v: re.sub(r"^.*_ep", "", str(v)))]
    """Earlier versions wrote TASK_epN, and `success` outside `metrics`."""
    episode_idx: _Count | None = None
    task_id: int | str | None = None
    task_idx: int | None = None
    metrics: dict[str, Any] = {}
    success: bool | None = None
    steps: _Count | None = None
    elapsed_sec: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    failure_reason: str | None = None

    @property
    def variant(self) -> int | str | None:
        """Tells apart tasks that share their wording, which vla-eval files under one name."""
        return self.task_idx if self.task_id is None else self.task_id


class _Task(BaseModel):
    task: Annotated[str, Field(min_length=1)]
    episodes: list[_Episode]


class _Config(BaseModel):
    benchmark: str = ""
    episodes_per_task: _Count = 0
    params: dict[str, Any] = {}


class _Results(BaseModel):
    benchmark: str
    tasks: list[_Task]
    config: _Config = _Config()
    seed: _Count | None = None
    partial: bool = False
    shard: Any = None
    server_info: dict[str, Any] | None = None


def read_vla_eval(document: Document, sha256: str) -> Table:
    results = document.validate(_Results)
    if results.seed is None and type(seed := results.config.params.get("seed")) is int:
        results.seed = seed
    table = Table.of(Path(document.name), "vla-eval", _episodes(document, sha256, results))
    if voids := sum(e.failure_reason in _VOIDS for task in results.tasks for e in task.episodes):
        table.notes.append(
            f"{voids} episode(s) are void, by a fault of the line or the simulator. vla-eval "
            "counts them as failures."
        )
    if results.partial:
        table.notes.append("vla-eval did not finish, and tasks that it never began are not listed.")
    if isinstance(server := (results.server_info or {}).get("model_server"), str) and server:
        table.fallbacks["policy"] = server
    return table


def _episodes(document: Document, sha256: str, results: _Results) -> Iterator[Scored]:
    count, planned = 0, results.config.episodes_per_task * bool(results.partial or results.shard)
    for task in results.tasks:
        made = {(episode.variant, episode.episode_id) for episode in task.episodes}
        # Older files do not say which of two tasks of one name an episode belongs to.
        distinct = len(made) == len(task.episodes)
        for number, episode in enumerate(task.episodes):
            rollout = _rollout(document, results, task, episode)
            # A merged file repeats its shards' episodes, to the millisecond that each one took.
            timed = distinct and episode.elapsed_sec
            rollout.proof = (rollout.episode, episode.steps, timed) if timed else (sha256, number)
            scores = {"success": episode.success} | episode.metrics
            yield rollout if distinct else replace(rollout, episode=None, scene=None), scores
        for variant in dict.fromkeys(episode.variant for episode in task.episodes if distinct):
            check_count(count := count + planned, document.name)
            for number in (n for n in range(planned) if (variant, n) not in made):
                awaited = _Episode(episode_id=number, task_id=variant)
                yield replace(_rollout(document, results, task, awaited), end=None), {}


def _rollout(
    document: Document, results: _Results, task: _Task, episode: _Episode
) -> ImportedRollout:
    reason, suite = episode.failure_reason, results.config.params.get("suite")
    # A benchmark that was given no name has its class's, whichever suite it ran.
    unnamed = suite and results.config.benchmark.endswith(f":{results.benchmark}")
    variant = f" of task {episode.variant}" * (episode.variant is not None)
    seed = f", seed {results.seed}" * (results.seed is not None)
    return ImportedRollout(
        where=f"{document.name}, task {task.task[:80]!r}, episode {episode.episode_id}",
        task=task.task,
        suite=f"{results.benchmark}_{suite}" if unnamed else results.benchmark,
        episode=f"episode {episode.episode_id}{variant}{seed}",
        scene=_scene(results, episode),
        seed=results.seed,
        end=_VOIDS.get(reason, End.POLICY_FAULT) if reason else End.IMPORTED,
        # Not `failure_detail`: its traceback holds the paths and addresses of another machine.
        detail=f"vla-eval: {reason}" if reason else "",
        steps=None if reason else episode.steps,
        duration_s=None if reason else episode.elapsed_sec,
        extra={"episode_id": episode.episode_id},
    )


def _scene(results: _Results, episode: _Episode) -> SceneName | None:
    kind, params = results.config.benchmark.rpartition(":")[2], results.config.params
    number = episode.episode_id if episode.episode_idx is None else episode.episode_idx
    if kind in _STORED_STARTS:
        world = params.get("suite")
    elif kind in _SEEDED_STARTS and results.seed is not None:
        # `send_*` only chooses what a policy is shown.
        world = {k: v for k, v in params.items() if k != "seed" and not k.startswith("send_")}
        number += results.seed
    else:
        return None
    return SceneName(str(number), digest(kind, world, episode.variant, number))
