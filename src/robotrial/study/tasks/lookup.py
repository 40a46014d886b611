"""The tasks that a study's `tasks:` names: shipped ones, a user's files, and a host's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.documents.document import is_yaml, read_document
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
        return {name: _limited(study, native_task(own), own) for name, own in hosted.items()}
    for index, word in enumerate(study.file.tasks):
        with study.document.at("tasks", index):
            for task in _named(word, study.document.folder, hosted, tasks):
                if task.name in tasks:
                    raise InputError(f"the task {task.name!r} is listed twice")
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


def _named(
    word: str, folder: Path, natives: Mapping[str, NativeTask], earlier: Mapping[str, Task]
) -> list[Task]:
    if is_yaml(word):
        path = folder / Path(word).expanduser()
        return _tasks_in(path, path.stem, natives, earlier)
    if natives:
        return [native_task(natives[name]) for name in _expand(word, natives)]
    shipped = shipped_tasks()
    return [
        task
        for name in _expand(word, shipped)
        for task in _tasks_in(shipped[name], name, {}, earlier)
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
    path: Path, name: str, natives: Mapping[str, NativeTask], earlier: Mapping[str, Task]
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
    return [load_task(document, name)]
