"""A study's tasks: those that it writes out, shipped ones, a user's files, and a host's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import fold, folded, pick
from robotrial.documents.document import Document, is_yaml, read_document
from robotrial.study.design import designs
from robotrial.study.older_harness.tasks import kind_of, older_tasks
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task, native_task
from robotrial.study.tasks.task_file import load_task
from robotrial_hosts.api import NativeTask

_SHIPPED = Path(__file__).parent / "shipped"


def shipped_tasks() -> dict[str, Path]:
    return {f"{p.parent.name}/{p.stem}": p for p in sorted(_SHIPPED.glob("*/*.yaml"))}


def find_tasks(study: Study, natives: Sequence[NativeTask]) -> dict[str, Task]:
    """A host that has tasks of its own runs no others, but for designs' tasks in their scenes."""
    hosted = {native.name: native for native in natives}
    tasks: dict[str, Task] = {}
    if not study.file.tasks:
        if not hosted:
            problem = "'tasks' is missing, and this host has none of its own; try 'tasks: tabletop'"
            raise study.document.error((), problem)
        usual = (own for own in natives if "variant" not in own.definition)
        return {own.name: _limited(study, native_task(own), own) for own in usual}
    for index, entry in enumerate(study.file.tasks):
        if isinstance(entry, str):
            with study.document.at("tasks", index):
                found = _named(study, entry, hosted, tasks)
        else:
            found = [_written_out(study, index, entry, hosted)]
        with study.document.at("tasks", index):
            for task in found:
                if task.name in tasks:
                    raise InputError(f"the task {task.name!r} is listed twice")
                if len(task.positions) > study.file.scenes:
                    raise InputError(
                        f"{task.name} has {len(task.positions)} positions, and the study too few "
                        f"scenes to use them all; set 'scenes: {len(task.positions)}' or more"
                    )
                tasks[task.name] = task
    return {name: _limited(study, task, hosted.get(name)) for name, task in tasks.items()}


def _limited(study: Study, task: Task, native: NativeTask | None) -> Task:
    """With the study's step limit, which cannot prolong an episode that the host ends."""
    for design in designs():
        task = design.adapted(study, task, native)
    limit = study.file.max_steps or task.max_steps
    if not limit:
        raise study.document.error((), f"{task.name} has no step limit; add 'max_steps: 300', say")
    if native and native.episodic and 0 < native.max_steps < limit:
        raise study.document.error(
            ("max_steps",),
            f"{task.name} ends its episodes after {native.max_steps} steps. Lower 'max_steps', or "
            "raise the environment's own limit, such as `max_episode_steps` or `episode_length`",
        )
    return task.model_copy(update={"max_steps": limit})


def _written_out(
    study: Study, index: int, keys: Mapping[str, Any], natives: Mapping[str, NativeTask]
) -> Task:
    document = study.document.part(("tasks", index), keys)
    document = document if document.lines else study.document.part(("tasks",), keys)
    if natives:
        raise document.error(
            (),
            f"this host builds only its own tasks, such as {next(iter(natives))}, so it cannot run "
            "one that is written out; name its own, or take 'tasks' out for all of them",
        )
    return _buildable(study, document, load_task(document, None))


def _buildable(study: Study, document: Document, task: Task) -> Task:
    if task.by_hand and study.host.planned.type == "twin":
        raise document.error(
            (),
            f"the twin would run {task.name!r} on an empty table. Run it on a real rig, where an "
            "operator arranges it, or give it props with regions under 'objects'",
        )
    return task


def _named(
    study: Study, word: str, natives: Mapping[str, NativeTask], earlier: Mapping[str, Task]
) -> list[Task]:
    if is_yaml(word):
        path = study.document.folder / Path(word).expanduser()
        return _tasks_in(study, path, path.stem, natives, earlier)
    if natives:
        return [native_task(natives[name]) for name in _expand(word, natives)]
    shipped = shipped_tasks()
    return [
        task
        for name in _expand(word, shipped)
        for task in _tasks_in(study, shipped[name], name, {}, earlier)
    ]


def _expand(word: str, known: Mapping[str, object]) -> list[str]:
    """A task's name, or those of a whole suite."""
    suites = dict.fromkeys(name.rpartition("/")[0] for name in known if "/" in name)
    in_full = [name for name in known if fold(name.rpartition("/")[2]) == fold(word)]
    if len(in_full) == 1:
        return in_full
    name = pick(word, [*suites, *known], "task")
    return [name] if name in known else [n for n in known if n.rpartition("/")[0] == name]


def _tasks_in(
    study: Study,
    path: Path,
    name: str,
    natives: Mapping[str, NativeTask],
    earlier: Mapping[str, Task],
) -> list[Task]:
    document = read_document(path)
    for design in designs():
        if found := design.tasks_in(document, name, natives, earlier):
            return found
    if natives:
        raise InputError(
            f"this host runs its own tasks, such as {next(iter(natives))}, and fixtures in "
            f"their scenes; {path.name} is neither"
        )
    if kind_of(document):
        return [task for task, _ in older_tasks(document)]
    task = load_task(document, name)
    # A file of wordings alone may still rehearse the console on the twin's empty table.
    rehearses = "wordings" in folded(document.data) and not (task.objects or task.positions)
    return [task if rehearses else _buildable(study, document, task)]
