"""The task and benchmark files of VLA_benchmarking, the older harness, read unchanged."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from robotrial.core.errors import InputError
from robotrial.core.names import fold, folded, pick
from robotrial.documents.document import Document, read_document
from robotrial.documents.model import Model, OneOrMore
from robotrial.study.keys import Name, Steps
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.schema import Text
from robotrial.study.tasks.task import Task, Wording

MaxScore = Annotated[int, Field(ge=0, le=100)] | None


class _TaskFile(Model):
    config_type: str
    task_name: Name
    instructions: Annotated[tuple[Text, ...], OneOrMore, Field(min_length=1)]
    max_timesteps: Steps
    num_rollouts: Annotated[int, Field(ge=1)]
    max_step_score: MaxScore
    max_recall_score: MaxScore


class _BenchmarkFile(Model):
    config_type: str
    evaluation_name: str
    episode_paths: Annotated[tuple[Text, ...], OneOrMore, Field(min_length=1, max_length=1000)]


def kind_of(document: Document) -> str | None:
    """`policy`, `episode` or `evaluation` for a file of the older harness, and None for others."""
    if "config_type" not in (keys := folded(document.data)):
        return None
    with document.at("config_type"):
        return pick(str(keys["config_type"]), ("policy", "episode", "evaluation"), "config_type")


def older_task(
    name: str, instructions: Sequence[str], max_steps: int, stages: int | None, goals: int | None
) -> Task:
    """Its files give only the highest scores, so stages and goals are numbered and not named."""
    return Task(
        name=name,
        wordings=tuple(Wording(text=text) for text in instructions),
        max_steps=max_steps,
        goals=_recall_points(goals or 0),
        rubric=(tuple(f"step {number + 1}" for number in range(stages)),) if stages else (),
        definition=Definition().model_dump(mode="json"),
    )


def has_recall_score(task: Task) -> bool:
    """Whether its goals are only the points of a score, so that just their number can be told."""
    return bool(task.goals) and task.goals == _recall_points(len(task.goals))


def _recall_points(most: int) -> tuple[str, ...]:
    return tuple(f"recall point {number + 1}" for number in range(most))


def older_tasks(document: Document) -> list[tuple[Task, int]]:
    """The tasks of a task or benchmark file, each with its number of rollouts."""
    kind = kind_of(document)
    if kind == "policy":
        raise InputError(f"{document.name} describes a policy; list it under 'policies'")
    if kind == "episode":
        return [_task(document)]
    found: dict[Path, tuple[Task, int]] = {}
    times: Counter[Path] = Counter()
    for index, written in enumerate(document.validate(_BenchmarkFile).episode_paths):
        with document.at("episode_paths", index):
            path = _locate(written, document.folder)
            if path not in found:
                listed = read_document(path)
                if kind_of(listed) != "episode":
                    raise InputError(f"{written} is not a task file, with 'config_type: episode'")
                found[path] = _task(listed)
            times[path] += 1
    return [(task, rollouts * times[path]) for path, (task, rollouts) in found.items()]


def _task(document: Document) -> tuple[Task, int]:
    file = document.validate(_TaskFile)
    scores = file.max_step_score, file.max_recall_score
    task = older_task(file.task_name, file.instructions, file.max_timesteps, *scores)
    return task, file.num_rollouts


def _locate(written: str, folder: Path) -> Path:
    """Paths start from the old repository's root, which is some folder above the file."""
    for root in (folder, *folder.parents):
        if (path := root / written).is_file():
            return path.resolve()
    raise InputError(
        f"there is no {written} in {folder} or any folder above it; "
        "keep the benchmark and its tasks where they lay under configs/"
    )


def not_a_study(document: Document, kind: str) -> InputError:
    """For a file of the older harness that was given in place of a study."""
    path = document.name
    policy = path if kind == "policy" else "configs/policy_configs/PI05.yaml"
    tasks = "configs/eval_configs/full_benchmark_eval.yaml" if kind == "policy" else path
    what = {"policy": "policy", "episode": "task", "evaluation": "benchmark"}[kind]
    return InputError(
        f"{path} is a {what} file of VLA_benchmarking. It needs no change, but a study must "
        "name it. Save this as study.yaml, with your own values, and give that instead:\n\n"
        'host: {type: droid, python: PATH, scene_camera: "SERIAL", wrist_camera: "SERIAL"}\n'
        f"policies:\n  {fold(Path(policy).stem)}: {policy}\n"
        f"tasks:\n  - {tasks}"
    )
