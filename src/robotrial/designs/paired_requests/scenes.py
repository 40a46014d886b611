"""The distinct scene is the unit: several fixtures may share one."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from robotrial.analysis.clusters import alike, start_signs
from robotrial.analysis.pool import Pool, Row, Units
from robotrial.analysis.pooling.rows import key_of
from robotrial.designs.paired_requests.keys import Pair
from robotrial.study.plan import digest

DISTINCT_SCENES = Units(
    "scene",
    "distinct scene",
    "The distinct scene was the unit, with families and native tasks as strata.",
    within_tasks=False,
)


def clustered(pool: Pool) -> tuple[Row, ...]:
    """The rows, with one unit for all that share a start, however their tasks are named.

    A distinct scene's stratum is its fixtures' family: the first by name, if they have several.
    """
    # A real rig has no other sign than the planned placement, and the twin's start arrays depend
    # on the order in which a file lists its objects.
    placements: dict[tuple[str, str | None], str] = {
        (scene.task, key_of(scene)): digest(scene.placements)
        for run in pool.runs
        for scene in run.plan.scenes
        if scene.placements
    }

    def signs(row: Row) -> Iterator[Hashable]:
        yield from start_signs(row, pool.tasks[row.task])
        if placement := placements.get((row.task, row.scene)):
            yield placement

    family = {name: pair.family for name, task in pool.tasks.items() if (pair := Pair.of(task))}
    units: dict[tuple[str, str | None], tuple[str, str]] = {}
    for part in alike(pool.rows, signs):
        families = {family[row.task] for row in part if row.task in family}
        task, scene = min((row.task, row.scene or "") for row in part)
        stratum = f"family {min(families)}" if families else f"task {task}"
        units |= {(row.task, row.scene): (stratum, f"{task} {scene}") for row in part}
    return tuple(
        replace(row, stratum=stratum, unit=unit) if row.scene else row
        for row in pool.rows
        for stratum, unit in [units[row.task, row.scene]]
    )
