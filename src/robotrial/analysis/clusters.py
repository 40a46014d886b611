"""Which planned scenes are one distinct scene."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from robotrial.analysis.pool import Row, grouped
from robotrial.study.tasks.task import Task


def repeats_joined(rows: Sequence[Row], tasks: Mapping[str, Task]) -> list[Row]:
    """The rows, with one unit for the scenes of a task that share a start, whatever their seeds."""

    def signs(row: Row) -> Iterator[Hashable]:
        return (("start", row.task, sign) for sign in start_signs(row, tasks[row.task]))

    units: dict[tuple[str, str | None], str] = {}
    for part in alike(rows, signs):
        unit = min(row.scene or "" for row in part)
        units |= {(row.task, row.scene): unit for row in part if row.scene and row.scene != unit}
    return [
        replace(row, unit=joined) if (joined := units.get((row.task, row.scene))) else row
        for row in rows
    ]


def alike(rows: Sequence[Row], signs: Callable[[Row], Iterable[Hashable]]) -> Iterable[list[Row]]:
    """Groups of rows that are linked, however indirectly, by a planned scene or a sign."""
    parents: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parent
        return node

    for row in rows:
        for sign in signs(row):
            parents[root(sign)] = root((row.task, row.scene))
    return grouped(rows, lambda row: root((row.task, row.scene))).values()


def start_signs(row: Row, task: Task) -> Iterator[Hashable]:
    """Rows that have any of these in common began alike. The plan speaks for pending ones."""
    if row.scene is None:
        return
    source = task.scenes_of
    yield "plan", source, row.scene
    if task.max_scenes is not None:
        # Such a task has a fixed list of starts, which no seed changes.
        yield "listed", source, row.trial.scene
    if row.counted and row.counted.opening.scene_hash:
        yield row.counted.opening.scene_hash
