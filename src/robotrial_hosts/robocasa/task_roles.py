"""The roles that a task gives to the things in its kitchen, under the names in its source."""

from __future__ import annotations

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class TaskRoles:
    """A composite task's is the union, by `|`, of those of its parts.

    An object is a pattern over the names in `env.objects`, or a dotted path from the environment
    to a loose fixture. A fixture is the name of the environment's attribute that holds it.
    """

    targets: frozenset[str] = frozenset()
    destinations: frozenset[str] = frozenset()
    riders: frozenset[str] = frozenset()
    worked: frozenset[str] = frozenset()
    """Fixtures whose doors, drawers, racks and knobs may all move."""
    pressed: frozenset[str] = frozenset()
    """Fixtures whose doors must stay put, though their buttons may move."""
    tags: frozenset[str] = frozenset()

    def __or__(self, other: TaskRoles) -> TaskRoles:
        return TaskRoles(*(ours | theirs for ours, theirs in zip(astuple(self), astuple(other))))


def carry(targets: str, by: str = "", through: str = "", tilted: bool = False) -> TaskRoles:
    """`by` are the loose things that it starts or ends on, and `through` the fixtures it enters."""
    tags = "carries_object needs_tilt" if tilted else "carries_object"
    return TaskRoles(_words(targets), _words(by), worked=_words(through), tags=_words(tags))


def work(fixtures: str) -> TaskRoles:
    return TaskRoles(worked=_words(fixtures), tags=_words("articulated_goal"))


def press(fixtures: str) -> TaskRoles:
    return TaskRoles(pressed=_words(fixtures))


def ride(objects: str) -> TaskRoles:
    return TaskRoles(riders=_words(objects))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())
