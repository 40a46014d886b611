"""LeRobot's eval_info.json: `per_task` from version 0.4, and `per_episode` before.

Versions 0.4 to 0.6 write no seeds, so their results are never paired.
"""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, Field, RootModel

from robotrial.documents.document import Document
from robotrial.importers.table import ImportedRollout, SceneName, Scored, Table, VideoFile
from robotrial.study.keys import Name
from robotrial.study.plan import digest
from robotrial.study.settings import Seed

DESCRIPTIONS = "task_descriptions.json"
_LIBERO = tuple(f"libero_{suite}" for suite in ("spatial", "object", "goal", "10", "90"))
_LIBERO_STARTS = 50
"""Episode k takes the task's stored start k, whatever the seed, and then they come round again."""


class _Episode(BaseModel):
    success: bool | None
    seed: Seed | None = None
    sum_reward: float | None = None
    max_reward: float | None = None
    metrics: dict[str, Any] = {}


class _Metrics(BaseModel):
    per_episode: list[_Episode] = []
    successes: list[bool | None] = []
    sum_rewards: list[float | None] = []
    max_rewards: list[float | None] = []
    video_paths: list[str] = []


class _Task(BaseModel):
    task_group: Name
    task_id: Annotated[int, Field(ge=0)]
    metrics: _Metrics


class _Tasks(BaseModel):
    per_task: list[_Task]


def read_lerobot(document: Document, sha256: str, descriptions: Document | None) -> Table:
    words = descriptions.validate(RootModel[dict[str, str]]).root if descriptions else {}
    if "per_task" in document.data:
        parts = [
            (t.task_group, str(t.task_id), t.metrics) for t in document.validate(_Tasks).per_task
        ]
    else:
        parts = [("", "", document.validate(_Metrics))]
    scored = (each for part in parts for each in _rollouts(document, sha256, words, *part))
    return Table.of(Path(document.name), "LeRobot", scored)


def _rollouts(
    document: Document, sha256: str, words: dict[str, str], group: str, task: str, found: _Metrics
) -> Iterator[Scored]:
    sums, peaks = iter(found.sum_rewards), iter(found.max_rewards)
    episodes = found.per_episode or [
        _Episode(success=success, sum_reward=next(sums, None), max_reward=next(peaks, None))
        for success in found.successes
    ]
    # Paths are written from wherever LeRobot ran, and the folder may have moved since.
    videos = document.folder / "videos" / (f"{group}_{task}" if group else "")
    for number, episode in enumerate(episodes):
        seed = episode.seed
        start = number % _LIBERO_STARTS if group in _LIBERO else seed
        scene = SceneName(str(start), digest("LeRobot", group, task, start))
        rollout = ImportedRollout(
            where=f"{document.name}, {f'{group}/{task}, ' if group else ''}episode {number}",
            task=task or None,
            suite=group,
            episode=f"episode {number}" if seed is None else f"seed {seed}",
            proof=(sha256, number),
            scene=None if seed is None else scene,
            instruction=words.get(f"{group}_{task}", ""),
            sum_reward=episode.sum_reward,
            max_reward=episode.max_reward,
            extra={"episode": number},
            videos=tuple(
                VideoFile(videos / PurePosixPath(path).name, "scene")
                for path in found.video_paths[number : number + 1]
            ),
        )
        yield rollout, episode.metrics | {"success": episode.success}
