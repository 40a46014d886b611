"""`robotrial preview`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robotrial.cli.arguments import Replace
from robotrial.core.errors import InputError

if TYPE_CHECKING:
    from robotrial.preview.scenes import TaskScenes
    from robotrial.study.study import Study

_STUDY_KEYS = {"host", "policies", "tasks"}


def preview(
    source: Annotated[
        str,
        typer.Argument(
            metavar="STUDY-or-TASK", help="A study's or a task's YAML file, or a task's name."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", show_default="its name with -preview", help="Where to write."),
    ] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, show_default="10", help="For a task: how many scenes.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**63 - 1, show_default="0", help="For a task: a study's seed."),
    ] = None,
    replace: Replace = False,
) -> None:
    """Draw the scenes, with placement sheets and a list of props for a real table."""
    from robotrial.preview.folder import write_preview
    from robotrial.preview.lettering import unprintable
    from robotrial.store.outputs import Output, file_source

    options = {key: n for key, n in (("scenes", scenes), ("seed", seed)) if n is not None}
    of_study = _is_study(source)
    groups, more = _of_study(Path(source), options) if of_study else (_of_task(source, options), [])
    out, file = out or Path(f"{Path(source).stem}-preview"), Path(source).expanduser()
    output = Output("preview", file_source(file, out) if file.is_file() else source, replace)
    for path in write_preview(groups, out, output, more):
        print(f"Wrote {path}")
    texts = [text for g in groups for text in (g.task.name, *(s.wording for s in g.scenes))]
    texts += [text for g in groups for text in (*g.task.objects, *g.task.positions)]
    if missing := unprintable("".join(texts)):
        print(f"note: no font here has {missing[:20]!r}, so the sheets show boxes in their place")


def _is_study(source: str) -> bool:
    from robotrial.core.names import folded
    from robotrial.documents.document import is_yaml, read_document

    if not is_yaml(source) and not Path(source).is_file():
        return False
    return bool(folded(read_document(Path(source).expanduser()).data).keys() & _STUDY_KEYS)


def _of_study(
    path: Path, options: dict[str, int]
) -> tuple[list[TaskScenes], list[tuple[str, bytes]]]:
    """Its scenes, and the files that its designs add."""
    from robotrial.preview.scenes import planned_scenes
    from robotrial.running.part import running_parts
    from robotrial.study.study import read_study

    study = read_study(path.expanduser())
    for key in options:
        raise InputError(
            f"a study shows its own planned scenes; set '{key}' in {path}, not --{key}"
        )
    more = [file for part in running_parts() for file in part.previews(study)]
    if _has_own_tasks(study):
        if more:
            return [], more
        raise study.document.error(
            ("host",),
            f"{study.host.planned.type} arranges the scenes of its own tasks, so there is nothing "
            "to place; `robotrial check` saves what its cameras see",
        )
    return planned_scenes(study), more


def _has_own_tasks(study: Study) -> bool:
    """Only a user's own host is opened to find out, so that no other's software is needed."""
    from contextlib import closing

    from robotrial.core.registry import HOSTS
    from robotrial.running.hosts.opening import open_host
    from robotrial_hosts.api import Host

    entry = study.host
    if entry.planned.type in HOSTS:
        return HOSTS.load(entry.planned.type, Host).native_tasks is not Host.native_tasks
    with study.document.at("host"):
        host = open_host(entry.target, entry.python, entry.planned.options, study.document.folder)
        with closing(host):
            return bool(host.native_tasks())


def _of_task(source: str, options: dict[str, int]) -> list[TaskScenes]:
    from robotrial.preview.scenes import planned_scenes
    from robotrial.study.study import read_study

    try:
        return planned_scenes(read_study({"host": "droid", "tasks": [source], **options}))
    except InputError as error:
        # The user wrote no study, so none is blamed.
        raise InputError(str(error).removeprefix("study: ")) from error
