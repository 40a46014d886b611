"""A fixture's goals, read in the terms of its scene: the task vocabulary, or a host's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.documents.document import Document, Place
from robotrial.documents.model import Frozen
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.placement import place as place_objects
from robotrial.study.tasks.task import VOCABULARY, Task, native_task
from robotrial.study.tasks.task_file import load_task
from robotrial_hosts.api import NativeTask
from robotrial_hosts.signals import TASK_TAGS

_PROBE_SEEDS = 10


@dataclass(frozen=True)
class Side:
    """Goal A or B."""

    text: str
    meaning: tuple[str, ...]
    """The predicate and its objects. Empty for plain words."""
    target: str | None
    alone: Task
    """The task that has this goal only."""


class OwnScene:
    """Objects and goals as a task file has them, and under the same checks."""

    def __init__(
        self,
        document: Document,
        name: str,
        objects: Mapping[str, Any],
        tags: Sequence[str],
        alternate: tuple[str, str] | None,
    ) -> None:
        self._document, self.name = document, name
        self._keys = {"objects": dict(objects), "tags": list(tags), "wordings": "unused"}
        self.alternate: tuple[str, str] | None = None
        if alternate:
            with document.at("alternate"):
                first, second = (pick(word, objects, "object") for word in alternate)
                if first == second:
                    raise InputError("'alternate' takes two different objects")
            self.alternate = first, second

    def side(self, place: Place, goal: Any) -> Side:
        document = self._document
        if not isinstance(goal, str | dict):
            problem = "a goal is plain words, or one predicate as in '{in: [apple, bowl]}'"
            raise document.error(place, problem)
        line = document.lines.get(place) or _folded_line(document, place)
        lines = {**document.lines, ("goals",): line} if line else document.lines
        data = {**self._keys, "goals": [goal]}
        task = load_task(replace(document, data=data, lines=lines), self.name)
        for criterion in Definition.model_validate(task.definition).goals:
            # The twin's `in` is its `on` with a further demand, so the two are not rival goals.
            predicate = "on" if criterion.predicate == "in" else criterion.predicate
            meaning = (predicate, *criterion.objects)
            return Side(task.goals[0], meaning, _spoken(criterion.objects[0]), task)
        return Side(task.goals[0], (), None, task)

    def others(self, a: Side, b: Side) -> list[str]:
        return [_spoken(name) for name in Definition.model_validate(a.alone.definition).props]

    def task(self, a: Side, b: Side) -> Task:
        first, second = (Definition.model_validate(side.alone.definition) for side in (a, b))
        definition = first.model_copy(update={"goals": first.goals + second.goals})
        task = _joined(a, b, definition.model_dump(mode="json"))
        if self.alternate:
            with self._document.at("alternate"):
                if any(item.frame for item in first.objects if item.name in self.alternate):
                    raise InputError("only objects that start on the table can alternate")
                for seed in range(_PROBE_SEEDS):
                    place_objects(exchanged(task, self.alternate), seed)
        return task


class Term(Frozen):
    """One of a host's predicates."""

    arguments: tuple[tuple[str, ...], ...]
    """The names that each may take. With none listed, as without the simulator, any will do."""
    words: str
    """With a place for each argument."""
    tags: tuple[str, ...] = ()


class Vocabulary(Frozen):
    """What a host lets a fixture ask for in the scene of one of its tasks."""

    predicates: dict[str, Term]
    at_start: tuple[tuple[str, ...], ...]
    """What is known to hold then."""
    nouns: dict[str, str]
    """How a request would name each object, and each part of one."""
    place_tags: dict[str, tuple[str, ...]] = {}
    """What a goal is tagged with for putting something there."""


class HostScene:
    """The scene of a host's own task, with goals in the host's predicates."""

    alternate = None

    def __init__(self, document: Document, native: NativeTask, tags: Sequence[str]) -> None:
        self._document, self._task, self.name = document, native_task(native), native.name
        if VOCABULARY not in native.definition:
            raise document.error(("scene",), f"the host can set no other goals in {native.name}")
        self._vocabulary = Vocabulary.model_validate(native.definition[VOCABULARY])
        with document.at("tags"):
            self._tags = tuple(pick(tag, TASK_TAGS, "tag") for tag in tags)

    def side(self, place: Place, goal: Any) -> Side:
        with self._document.at(*place):
            meaning = self._predicate(goal)
            term = self._vocabulary.predicates[meaning[0]]
            text = term.words.format(*meaning[1:])
            if meaning in self._vocabulary.at_start:
                raise InputError(f"{text!r} holds at the start of {self.name}")
        placing = self._vocabulary.place_tags.get(meaning[-1], ()) if len(meaning) > 2 else ()
        alone = self._task.model_copy(update={"tags": term.tags + placing + self._tags})
        return Side(text, meaning, self._vocabulary.nouns.get(meaning[1], meaning[1]), alone)

    def others(self, a: Side, b: Side) -> list[str]:
        return list(self._vocabulary.nouns.values())

    def task(self, a: Side, b: Side) -> Task:
        goals = [list(side.meaning) for side in (a, b)]
        return _joined(a, b, {**self._task.definition, "scene_of": self.name, "rivals": goals})

    def _predicate(self, goal: Any) -> tuple[str, ...]:
        predicates = self._vocabulary.predicates
        if not isinstance(goal, dict) or len(goal) != 1:
            name, term = next(iter(predicates.items()))
            places = ", ".join(("OBJECT", "PLACE")[: len(term.arguments)])
            raise InputError(
                f"write one predicate ({', '.join(predicates)}) with its objects, "
                f"as in '{{{name}: [{places}]}}'"
            )
        ((word, given),) = goal.items()
        name = pick(fold(word).replace("_", ""), predicates, "predicate")
        allowed = predicates[name].arguments
        given = given.split(",") if isinstance(given, str) else given
        if not isinstance(given, list) or [isinstance(g, str) for g in given] != [True] * len(
            allowed
        ):
            raise InputError(f"{name!r} takes {len(allowed)} name(s)")
        names = [
            pick(str(each), among or [str(each)], f"{kind} for {name!r}")
            for each, among, kind in zip(given, allowed, ("object", "place"), strict=False)
        ]
        if len(set(names)) < len(names):
            raise InputError(f"{name!r} takes two different objects")
        return name, *names


def _joined(a: Side, b: Side, definition: dict[str, Any]) -> Task:
    tags = tuple(sorted({*a.alone.tags, *b.alone.tags}))
    changes = {"goals": (a.text, b.text), "tags": tags, "definition": definition}
    return a.alone.model_copy(update=changes)


def _folded_line(document: Document, place: Place) -> int | None:
    """The line of keys that were typed in another letter case."""
    wanted = [fold(str(key)) for key in place]
    found = (n for at, n in document.lines.items() if [fold(str(key)) for key in at] == wanted)
    return next(found, None)


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def exchanged(task: Task, names: tuple[str, str]) -> Task:
    """The task with each of two objects in the other's region, so that no goal keeps one side."""
    definition = Definition.model_validate(task.definition)
    objects = {item.name: item for item in definition.objects}
    first, second = (objects[name] for name in names)
    for item, other in ((first, second), (second, first)):
        objects[item.name] = item.model_copy(update={"x_m": other.x_m, "y_m": other.y_m})
    changed = definition.model_copy(update={"objects": tuple(objects.values())})
    return task.model_copy(update={"definition": changed.model_dump(mode="json")})
