"""A study file, validated as far as it can be without its host."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.core.registry import HOSTS
from robotrial.documents.document import Document, is_yaml, read_document
from robotrial.study.design import designs
from robotrial.study.older_harness.policies import with_older_policies
from robotrial.study.older_harness.tasks import kind_of, not_a_study, older_tasks
from robotrial.study.patterns import with_matches
from robotrial.study.plan import Analysis, PlannedHost
from robotrial.study.settings import StudyFile
from robotrial.study.tasks.task import Task

_LAST_FIRST_SEED = 4_000_000_000
"""A scene's seed stays below 2**32, which is all that NumPy's older generator takes."""


@dataclass(frozen=True)
class HostEntry:
    planned: PlannedHost
    target: str
    """`module:Class`."""
    python: str | None
    first_seed: int | None = None


@dataclass(frozen=True)
class Study:
    document: Document
    file: StudyFile
    name: str
    host: HostEntry
    short_of_scenes: tuple[str, ...] = ()
    """The older harness's tasks that ran each wording once, and have more wordings than scenes."""

    def analysis(self, policies: Mapping[str, object]) -> Analysis:
        """What is declared about these policies, but for the safety profile and features' keys."""
        entry = self.file.analysis
        pairs: list[tuple[str, str]] = []
        for index, names in enumerate(entry.compare or ()):
            with self.document.at("analysis", "compare", index):
                a, b = (pick(name, policies, "policy") for name in names)
                if a == b or (a, b) in pairs or (b, a) in pairs:
                    raise InputError("a comparison needs two different policies, and is made once")
            pairs.append((a, b))
        if entry.stop_early and (len(policies) < 2 or entry.compare == ()):
            raise self.document.error(("analysis", "stop_early"), "there is nothing to compare")
        return Analysis(
            alpha=entry.alpha,
            compare=None if entry.compare is None else tuple(pairs),
            stop_early=entry.stop_early,
            interval=entry.interval,
        )


def read_study(source: Path | Mapping[str, Any]) -> Study:
    """From a YAML file, or from the same keys and values given in Python."""
    if isinstance(source, Path):
        document = read_document(source)
    else:
        document = Document("study", Path.cwd(), _paths_as_text(source))
    if kind := kind_of(document):
        raise not_a_study(document, kind)
    for design in designs():
        document = design.implied(document)
    file = with_older_policies(document).validate(StudyFile)
    for design in designs():
        file = design.read(document, file)
    document, policies = with_matches(document, file.policies)
    file = file.model_copy(update={"policies": policies})
    older = list(_older_tasks(document, file))
    if "scenes" not in file.model_fields_set and (scenes := _older_scenes(document, older)):
        file = file.model_copy(update={"scenes": scenes})
    short = [task.name for task, rollouts in older if file.scenes < rollouts == len(task.wordings)]
    name = file.name or Path(document.name).stem
    return Study(document, file, name, _host(document, file), tuple(short))


def _older_tasks(document: Document, file: StudyFile) -> Iterator[tuple[Task, int]]:
    """The study's tasks from the older harness's files, each with its `num_rollouts`."""
    for index, word in enumerate(file.tasks):
        with document.at("tasks", index):
            if isinstance(word, str) and is_yaml(word):
                listed = read_document(document.folder / Path(word).expanduser())
                yield from older_tasks(listed) if kind_of(listed) else ()


def _older_scenes(document: Document, older: Iterable[tuple[Task, int]]) -> int | None:
    """Their `num_rollouts`, if they agree on it."""
    asked: dict[int, str] = {}
    for task, rollouts in older:
        asked.setdefault(rollouts, task.name)
    if len(asked) > 1:
        counts = " and ".join(f"{name} for {rollouts}" for rollouts, name in asked.items())
        raise document.error(
            ("tasks",),
            f"these files ask for different numbers of rollouts ({counts}), and a study gives "
            f"every task the same; add 'scenes: {max(asked)}', or split the study",
        )
    return next(iter(asked), None)


def _host(document: Document, file: StudyFile) -> HostEntry:
    options = dict(file.host)
    kind, python = options.pop("type", None), options.pop("python", None)
    if not isinstance(kind, str):
        for key in options:
            with document.at("host", key):
                pick(key, ["type"], "key")
        raise document.error(("host",), f"the host needs a 'type': {', '.join(HOSTS.names())}")
    if not isinstance(python, str | None):
        raise document.error(("host", "python"), "'python' must be the path of an interpreter")
    with document.at("host", "type"):
        kind = HOSTS.name(kind)
    # Trial ids hash these keys. A class of the user's own may want them as they were typed.
    if kind in HOSTS and len(set(map(fold, options))) == len(options):
        options = {fold(key): value for key, value in options.items()}
    # It chooses scenes, as `seed` does, so runs that differ in it still have one host.
    first_seed = options.pop("first_seed", None) if kind in HOSTS else None
    if first_seed is not None and not (
        type(first_seed) is int and 0 <= first_seed <= _LAST_FIRST_SEED
    ):
        problem = f"'first_seed' must be a whole number from 0 to {_LAST_FIRST_SEED}, unquoted"
        raise document.error(("host", "first_seed"), problem)
    # As text, so that putting quotes round a serial number does not make it another camera.
    planned = PlannedHost(
        type=kind, options={k: str(v) if k.endswith("_camera") else v for k, v in options.items()}
    )
    return HostEntry(planned, HOSTS.target(kind), python, first_seed)


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _paths_as_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_paths_as_text, value))
    return str(value) if isinstance(value, PurePath) else value
