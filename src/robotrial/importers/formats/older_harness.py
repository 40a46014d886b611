"""The results folders of VLA_benchmarking: POLICY/TASK_episodeN/eval.yaml, with videos beside."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from robotrial.documents.document import Document, read_document
from robotrial.importers.table import (
    ImportedRollout,
    Scored,
    Table,
    VideoFile,
    check_count,
    read_bytes,
)
from robotrial.store.records import End
from robotrial.study.keys import Name
from robotrial.study.older_harness.tasks import MaxScore, older_task
from robotrial.study.schedule import MAX_TRIALS
from robotrial.study.tasks.task import Task

EVAL = "eval.yaml"
_CONTROL_HZ = 15
_Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    instruction: str = ""
    success: bool | None = None
    step_score: Annotated[float, Field(ge=0)] | None = None
    recall_score: Annotated[float, Field(ge=0)] | None = None
    comments: str | None = None
    timesteps: _Count | None = None
    duration: Annotated[float, Field(ge=0)] | None = None
    timestamp: str | None = None
    data_files: list[str] | None = None


class _Episode(BaseModel):
    task_name: Name | None = None
    policy_name: Name | None = None
    policy_checkpoint: str | None = None
    instructions: list[str] = []
    num_rollouts: Annotated[int, Field(ge=0, le=MAX_TRIALS)] = 0
    max_timesteps: _Count | None = None
    max_step_score: MaxScore = None
    max_recall_score: MaxScore = None
    rollouts: dict[Annotated[str, Field(pattern=r"^(0|[1-9][0-9]{0,8})$")], _Entry | None] | None


def read_results(root: Path, paths: Sequence[Path]) -> Table:
    """It never recorded where objects stood, so rollout 3 of two policies is not one scene."""
    rollouts: list[Scored] = []
    tasks: dict[str, Task] = {}
    notes = []
    checksum = hashlib.sha256()
    for path in paths:
        checksum.update(read_bytes(path))
        document = read_document(path)
        episode = document.validate(_Episode)
        task = older_task(
            episode.task_name or re.sub(r"_episode[0-9]+$", "", document.folder.name),
            episode.instructions or [""],
            episode.max_timesteps or 0,
            episode.max_step_score,
            episode.max_recall_score,
        )
        if tasks.setdefault(task.name, task) != task:
            notes.append(
                f"{task.name} has other instructions, step limit or maximum scores in "
                f"{document.folder.parent.name}/{document.folder.name}, and is pooled anyway."
            )
        rollouts += _rollouts(document, episode, task)
        check_count(len(rollouts), root)
    table = Table.of(root, "VLA_benchmarking", rollouts)
    return replace(table, sha256=checksum.hexdigest(), tasks=tasks, physical=True, notes=notes)


def _rollouts(document: Document, episode: _Episode, task: Task) -> Iterator[Scored]:
    folder, entries = document.folder, episode.rollouts or {}
    for number in sorted({*range(episode.num_rollouts), *map(int, entries)}):
        entry = entries.get(str(number)) or _Entry()
        scores: dict[str, object] = {"success": entry.success, "note": entry.comments}
        for key, role in (("recall_score", "goal_recall"), ("step_score", "progression")):
            score, most = getattr(entry, key), getattr(episode, f"max_{key}")
            if score is not None and most:
                if score > most:
                    problem = f"{key} is {score:g}, above this file's max_{key} of {most}"
                    raise document.error(("rollouts", str(number), key), problem)
                scores[role] = score / most
        extra = entry.model_dump(
            include={"step_score", "recall_score", "timestamp"}, exclude_none=True
        )
        rollout = ImportedRollout(
            where=f"{document.name}, rollout {number}",
            policy=episode.policy_name or folder.parent.name,
            task=task.name,
            proof=(folder.name, number, entry.timestamp or folder.resolve()),
            instruction=entry.instruction or task.wordings[number % len(task.wordings)].text,
            checkpoint=episode.policy_checkpoint or None,
            end=End.IMPORTED if entries.get(str(number)) else None,
            steps=entry.timesteps,
            duration_s=entry.duration,
            started_at=_moment(entry.timestamp),
            extra={"episode_dir": folder.name, "run_number": number, **extra},
            videos=tuple(
                VideoFile(folder / Path(name).name, camera, _CONTROL_HZ)
                for camera in ("scene", "wrist")
                for name in [n for n in entry.data_files or () if f"{camera}_camera" in n][:1]
            ),
        )
        yield rollout, scores


def _moment(timestamp: str | None) -> datetime | None:
    """It wrote local time with no zone, so this computer's is assumed."""
    with suppress(ValueError, OverflowError):
        return datetime.strptime(timestamp or "", "%Y_%m_%d_%H_%M_%S").astimezone()
    return None
