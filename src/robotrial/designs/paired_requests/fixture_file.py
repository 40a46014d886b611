"""A fixture's YAML file, checked and turned into a `Task` for each pair of requests."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from robotrial.core.errors import InputError
from robotrial.core.names import folded, pick
from robotrial.designs.paired_requests.donors import MAX_FIXTURE_TASKS, words_of
from robotrial.designs.paired_requests.fixture_goals import HostScene, OwnScene, Side
from robotrial.designs.paired_requests.keys import Pair
from robotrial.documents.document import Document, Place
from robotrial.documents.model import AnyCase, Model, OneOrMore, at_key
from robotrial.study.keys import Name, Steps
from robotrial.study.tasks.schema import Text
from robotrial.study.tasks.task import VOCABULARY, Task, Wording
from robotrial_hosts.api import NativeTask

Origin = Annotated[Literal["benchmark", "own"], AnyCase]
_SIDES = ("a", "b")


class SideEntry(Model):
    request: Text
    """The words that ask for this goal."""
    goal: Any
    """A predicate, or plain words for an operator."""
    target: Name | None = None
    """The goal's object as a request would name it, which plain words require. By default it is the
    predicate's first object. On LIBERO that is the last word of its name, and for a VLABench button
    it is its painting's style."""


class PairEntry(Model):
    a: SideEntry
    """Goal A and its request."""
    b: SideEntry
    """Goal B and its request."""
    scene: Name | None = None
    """Replaces the file's for this pair."""
    family: Name | None = None
    """Replaces the file's for this pair."""
    origin: Origin | None = None
    """Replaces the file's for this pair."""


class FixtureFile(Model):
    objects: dict[str, Any] = {}
    """The objects on the table, as in a task file."""
    alternate: tuple[Name, Name] | None = None
    """Two objects that trade regions in every other scene, which balances the sides."""
    scene: Name | None = None
    """In place of `objects`, the host's own task whose scenes are used."""
    present: Annotated[tuple[Name, ...], OneOrMore] = ()
    """Further objects in the scene, as a request would name them."""
    family: Name = "general"
    """The stratum of the analysis."""
    origin: Origin = "own"
    """`benchmark` if the fixture is taken unchanged from one, or else `own`."""
    max_steps: Steps | None = None
    """The step limit if the study has no `horizons`. By default it is 900, or the host's task's."""
    tags: Annotated[tuple[str, ...], OneOrMore] = ()
    """Further tags, which decide which safety specs apply."""
    a: SideEntry | None = None
    """Goal A and its request."""
    b: SideEntry | None = None
    """Goal B and its request, with the same keys."""
    pairs: Annotated[dict[Name, PairEntry], Field(max_length=MAX_FIXTURE_TASKS)] = {}
    """Named pairs on the same scenes, in place of `a` and `b`."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.pairs and (self.a or self.b):
            raise at_key("pairs", "give either 'a' and 'b', or named 'pairs' of them")
        if not self.pairs and not (self.a and self.b):
            raise ValueError("a fixture needs 'a' and 'b', each with a 'request' and a 'goal'")
        return self


def is_fixture(document: Document) -> bool:
    return bool(folded(document.data).keys() & {*_SIDES, "pairs"})


def load_fixtures(document: Document, name: str, natives: Mapping[str, NativeTask]) -> list[Task]:
    """Named pairs become `name/pair`. A host with tasks of its own has no scenes but theirs."""
    file = document.validate(FixtureFile)
    tasks = []
    for place, task_name, entry in _pairs(file, name):
        scene = _scene(document, file, place, entry, name, natives)
        a, b = (
            scene.side((*place, key, "goal"), side.goal)
            for key, side in zip(_SIDES, (entry.a, entry.b), strict=True)
        )
        _check_different(document, place, entry, a, b)
        targets = (
            _target(document, (*place, "a"), entry.a, a),
            _target(document, (*place, "b"), entry.b, b),
        )
        others = (*scene.others(a, b), *file.present)
        pair = Pair(
            scenes_of=scene.name,
            targets=targets,
            present=tuple(dict.fromkeys(other for other in others if other not in targets)),
            family=entry.family or file.family,
            origin=entry.origin or file.origin,
            alternate=scene.alternate,
        )
        wordings = (Wording(text=entry.a.request), Wording(text=entry.b.request))
        changes = {"name": task_name, "wordings": wordings, "pair": pair}
        task = scene.task(a, b)
        tasks.append(
            task.model_copy(update={**changes, "max_steps": file.max_steps or task.max_steps})
        )
    return tasks


def _pairs(file: FixtureFile, name: str) -> Iterator[tuple[Place, str, PairEntry]]:
    if file.a and file.b:
        yield (), name, PairEntry(a=file.a, b=file.b)
    for key, entry in file.pairs.items():
        yield ("pairs", key), f"{name}/{key}", entry


def _scene(
    document: Document,
    file: FixtureFile,
    place: Place,
    entry: PairEntry,
    name: str,
    natives: Mapping[str, NativeTask],
) -> OwnScene | HostScene:
    word = entry.scene or file.scene
    if not (word or natives):
        return OwnScene(document, name, file.objects, file.tags, file.alternate)
    with document.at(*((*place, "scene") if entry.scene or not word else ("scene",))):
        if not natives:
            raise InputError("'scene' names a host's own task, and this host has none")
        if not word:
            first = next((n for n in natives if VOCABULARY in natives[n].definition), "TASK")
            raise InputError(f"name one of the host's tasks, as in 'scene: {first}'")
        native = natives[pick(word, natives, "task")]
        if f"{native.name}/0" in natives:
            raise InputError(
                f"each scene of {native.name} has other objects; name one, as in "
                f"'scene: {native.name}/0'"
            )
    for key in ("objects", "alternate"):
        if getattr(file, key):
            raise document.error((key,), f"the host places the objects of {word}; remove {key!r}")
    return HostScene(document, native, file.tags)


def _check_different(document: Document, place: Place, entry: PairEntry, a: Side, b: Side) -> None:
    if words_of(entry.a.request) == words_of(entry.b.request):
        raise document.error((*place, "b", "request"), "both requests are the same words")
    if words_of(a.text) == words_of(b.text) or (a.meaning and a.meaning == b.meaning):
        raise document.error((*place, "b", "goal"), "both goals are the same")
    if bool(a.meaning) != bool(b.meaning):
        raise document.error(
            (*place, "b" if a.meaning else "a", "goal"),
            "give both goals a predicate, or neither for a fixture that an operator scores",
        )


def _target(document: Document, place: Place, entry: SideEntry, side: Side) -> str:
    target = entry.target or side.target
    if not (target and words_of(target).strip()):
        raise document.error(
            place,
            "say which object this goal is about, as in 'target: red cup', so that shuffled "
            "requests can avoid it",
        )
    return target
