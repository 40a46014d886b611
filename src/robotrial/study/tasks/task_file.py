"""A task's YAML, from its own file or from a study, checked and turned into a `Task`."""

from dataclasses import dataclass
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.documents.document import Document, Place
from robotrial.study.tasks import placement
from robotrial.study.tasks.definition import Criterion, Definition, TaskObject
from robotrial.study.tasks.objects import read_objects
from robotrial.study.tasks.predicates import GOALS, PREDICATES, STAGES, Predicate
from robotrial.study.tasks.props import PROPS
from robotrial.study.tasks.schema import TaskFile
from robotrial.study.tasks.task import Task, Wording
from robotrial_hosts.signals import TASK_TAGS

_PROBE_SEEDS = 40
_LONGEST_MADE_NAME = 60


@dataclass(frozen=True)
class _Written:
    """A goal or stage as written: plain words, or words and a predicate."""

    place: Place
    text: str
    criterion: Criterion | None = None


def load_task(document: Document, name: str | None) -> Task:
    """Refuses, by file and line, a task that cannot be placed or judged or is already solved."""
    file = document.validate(TaskFile)
    objects = read_objects(document, file)
    goals = [
        _written(document, ("goals", index), item, GOALS, objects)
        for index, item in enumerate(file.goals)
        if item is not None
    ]
    rubric = [
        [_written(document, place, item, STAGES, objects) for place, item in part]
        for part in _parts(file.rubric)
    ]
    stages = [stage for part in rubric for stage in part]
    _check_written(document, goals, stages)
    _check_goals(document, goals, objects)
    definition = Definition(
        objects=tuple(objects.values()),
        goals=tuple(goal.criterion for goal in goals if goal.criterion),
        stages=tuple(stage.criterion for stage in stages if stage.criterion),
    )
    _check_room(document, definition)
    wordings = _wordings(document, file)
    name = (file.name and " ".join(file.name.split())) or name
    return Task(
        name=name or " ".join(wordings[0].text.split())[:_LONGEST_MADE_NAME].rstrip(),
        wordings=wordings,
        objects=() if objects else tuple(file.objects),
        positions=file.positions,
        max_steps=file.max_steps,
        goals=tuple(goal.text for goal in goals),
        rubric=tuple(tuple(stage.text for stage in part) for part in rubric),
        any_order=file.any_order,
        tags=_tags(document, file, definition),
        has_predicates=bool(definition.goals),
        definition=definition.model_dump(mode="json"),
    )


def _wordings(document: Document, file: TaskFile) -> tuple[Wording, ...]:
    if file.instruction:
        return (Wording(text=file.instruction),)
    labels = set()
    labelled = any(wording.label or wording.category for wording in file.wordings)
    for index, wording in enumerate(file.wordings):
        if labelled and not wording.label:
            raise document.error(
                ("wordings", index),
                f"{wording.text[:80]!r} has no label; label every wording to cross them with the "
                "scenes, or give none a label or category to let them take turns",
            )
        if wording.label and wording.label in labels:
            raise document.error(("wordings", index), f"the label {wording.label!r} is used twice")
        labels.add(wording.label)
    return tuple(Wording(**wording.model_dump()) for wording in file.wordings)


def _tags(document: Document, file: TaskFile, definition: Definition) -> tuple[str, ...]:
    tags = {tag for goal in definition.goals for tag in PREDICATES[goal.predicate].tags}
    tags |= {tag for name in definition.having("target") for tag in definition.props[name].tags}
    for index, tag in enumerate(file.tags):
        with document.at("tags", index):
            tags.add(pick(tag, TASK_TAGS, "tag"))
    return tuple(sorted(tags))


def _parts(rubric: tuple[Any, ...]) -> list[list[tuple[Place, Any]]]:
    """A nested list is a part, and so is each run of stages between nested lists."""
    parts: list[list[tuple[Place, Any]]] = [[]]
    for index, item in enumerate(rubric):
        if isinstance(item, list):
            stages: list[tuple[Place, Any]] = [
                (("rubric", index, i), stage) for i, stage in enumerate(item) if stage is not None
            ]
            parts += [stages, []]
        elif item is not None:
            parts[-1].append((("rubric", index), item))
    return [part for part in parts if part]


def _written(
    document: Document,
    place: Place,
    item: Any,
    known: dict[str, Predicate],
    objects: dict[str, TaskObject],
) -> _Written:
    if isinstance(item, str) and item.strip():
        return _Written(place, str(item).strip())
    with document.at(*place):
        keys = [key for key in item if fold(key) != "text"] if isinstance(item, dict) else []
        text = next((item[key] for key in item if key not in keys), None) if keys else None
        if len(keys) != 1 or not isinstance(text, str | None):
            raise InputError(
                f"write plain words, or one predicate ({', '.join(known)}) with its objects "
                "and, if you like, 'text'"
            )
        word = pick(keys[0], known, "predicate")
        if not objects:
            raise InputError(f"{word!r} needs props with regions; write it in plain words instead")
        names = _arguments(word, item[keys[0]], objects)
    spoken = (name.replace("_", " ") for name in names)
    text = str(text or "").strip() or known[word].words.format(*spoken)
    return _Written(place, text, Criterion(text=text, predicate=word, objects=names))


def _arguments(word: str, given: Any, objects: dict[str, TaskObject]) -> tuple[str, ...]:
    roles = PREDICATES[word].roles
    given = given.split(",") if isinstance(given, str) else given
    if not isinstance(given, list) or [isinstance(g, str) for g in given] != [True] * len(roles):
        raise InputError(f"{word!r} is written as '{word}: [{', '.join(roles).upper()}]'")
    names = tuple(pick(str(name), objects, "object") for name in given)
    for name, argument in zip(names, PREDICATES[word].arguments, strict=True):
        kind = PROPS[objects[name].prop].kind
        if kind not in argument.kinds:
            raise InputError(
                f"the {name} is a {kind}, but the {argument.role} of {word!r} must be "
                f"a {' or a '.join(argument.kinds)}"
            )
    return names


def _check_written(document: Document, goals: list[_Written], stages: list[_Written]) -> None:
    for entries in (goals, stages):
        seen = set()
        for entry in entries:
            if entry.text in seen:
                raise document.error(entry.place, f"{entry.text!r} is given twice")
            seen.add(entry.text)
    judged = [entry for entry in goals + stages if entry.criterion]
    plain = [entry for entry in goals + stages if not entry.criterion]
    if judged and plain:
        raise document.error(
            plain[0].place,
            f"{plain[0].text[:80]!r} has no predicate, though others do; give every goal and "
            "stage a predicate, or none for a task that an operator scores",
        )
    if judged and not goals:
        raise document.error(judged[0].place, "a rubric with predicates needs 'goals' as well")


def _check_goals(document: Document, goals: list[_Written], objects: dict[str, TaskObject]) -> None:
    judged = [(goal.place, goal.criterion) for goal in goals if goal.criterion]
    ends: dict[str, str] = {}
    for place, goal in judged:
        end = goal.objects[1] if "destination" in GOALS[goal.predicate].roles else "table"
        if ends.setdefault(goal.objects[0], end) != end:
            raise document.error(place, f"the {goal.objects[0]} cannot end in two places")
    if judged and all(_holds_at_start(goal, objects) for _, goal in judged):
        raise document.error(
            goals[0].place, "every goal holds at the start; start an object somewhere else"
        )


def _holds_at_start(goal: Criterion, objects: dict[str, TaskObject]) -> bool:
    """A drawer always starts open, and a cloth spread out."""
    first, last = (objects[goal.objects[index]] for index in (0, -1))
    if goal.predicate == "off":
        return last.under != first.name
    return goal.predicate in ("on", "in") and first.inside == last.name


def _check_room(document: Document, definition: Definition) -> None:
    """With a small share of the draws that a plan may use, so that no later seed runs out."""
    try:
        for seed in range(_PROBE_SEEDS):
            placement.draw(definition.objects, seed, placement.MAX_DRAWS // 20)
    except placement.NoRoom as error:
        raise document.error(("objects", error.name), str(error)) from None
