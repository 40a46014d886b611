"""Whether each attempt began where it says, and the attempts of a scene began alike."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check, Findings
from robotrial.store.attempts.attempt import OPENING, START_ARRAYS, START_FACTS, Attempt
from robotrial.store.attempts.start import StartFacts, arrays_hash, placement_hash, read_flat_arrays
from robotrial.store.attempts.trace import TRACE
from robotrial.store.run import Run
from robotrial.study.plan import PlannedScene, Trial, digest
from robotrial.study.tasks.definition import TaskObject
from robotrial.study.tasks.placement import objects_of
from robotrial.study.tasks.props import PROPS

_KEPT_STARTS = 8
"""The attempts of a scene run back to back, so few starts need be remembered."""
_Alike = tuple[str, int, str, str]
"""Of attempts that must agree: the task, the scene, the levels set by the host, and the file."""
_STANDING_M, _STANDING_RAD = 0.005, 0.05
"""How far an object that stands by itself may move as the scene settles."""
_NESTED_M = 0.05
"""A cloth slides as it drapes, and what lies under it or in a container may roll."""


@dataclass(frozen=True, slots=True)
class _Arrays:
    flat: dict[str, NDArray[np.float64]]
    scene_hash: str


class Starts:
    """Takes the attempts one by one, and then compares those of each scene."""

    def __init__(self, run: Run, sha256: Mapping[str, str], findings: Findings) -> None:
        self._sha256, self._findings = sha256, findings
        self._plan, self._physical = run.plan, run.manifest.host.physical
        self._scenes = {(scene.task, scene.index): scene for scene in run.plan.scenes}
        self._arrays: dict[str, _Arrays] = {}
        self._objects: dict[str, tuple[TaskObject, ...]] = {}
        self._physics: dict[str, str] = {}
        self._seen: dict[_Alike, list[tuple[Attempt, Hashable]]] = defaultdict(list)

    def add(self, attempt: Attempt, trial: Trial, first: Mapping[str, Any]) -> None:
        """`first` is row 0 of the trace's state and world, if there is a trace."""
        opening, scene = attempt.opening, self._scenes[trial.task, trial.scene]
        arrays = self._read(attempt)
        if arrays is None and opening.scene_hash != placement_hash(scene):
            problem = "has no start arrays, and its scene hash is not the planned placement's"
            self._fail(attempt, OPENING, problem)
        elif arrays and opening.scene_hash != arrays.scene_hash:
            self._fail(attempt, START_ARRAYS, f"does not give the scene hash in {OPENING}")
        if self._physical:
            return
        if arrays and first:
            for column, (name, at) in opening.start_columns.items():
                values = np.asarray(first[column], "<f8")
                if arrays.flat[name][at : at + values.size].tobytes() != values.tobytes():
                    problem = f"disagrees with row 0 of {TRACE} on {column}"
                    self._fail(attempt, START_ARRAYS, problem)
        if first and self._plan.host.type == "twin":
            if trial.task not in self._objects:
                self._objects[trial.task] = objects_of(self._plan.tasks[trial.task])
            for problem in misplaced(self._objects[trial.task], scene, first):
                self._fail(attempt, TRACE, problem)
        alike: dict[str, Hashable] = {
            START_ARRAYS: arrays.scene_hash if arrays else None,
            START_FACTS: self._physics_of(attempt),
        }
        if first:
            alike[TRACE] = hash(tuple(np.asarray(first[name]).tobytes() for name in sorted(first)))
        # The host's own wording follows from the scene, so it too must be alike.
        alike[OPENING] = opening.instruction
        for name, value in alike.items():
            self._seen[trial.task, trial.scene, trial.setting, name].append((attempt, value))

    def compare(self, rows_too: bool) -> None:
        """Blames the attempts that differ from most, or all of them if no start is the commonest.

        A script may let a scene settle for longer one time than another, so its rows 0 can differ.
        """
        for (task, index, _, name), seen in self._seen.items():
            (usual, most), *others = Counter(value for _, value in seen).most_common()
            for attempt, value in seen if others and (rows_too or name != TRACE) else ():
                if value != usual or others[0][1] == most:
                    other = next(each for each, theirs in seen if theirs != value)
                    problem = f"starts scene {index} of {task} otherwise than {other.folder.name}"
                    self._fail(attempt, name, problem)

    def _read(self, attempt: Attempt) -> _Arrays | None:
        if (sha256 := self._sha256.get(where(attempt, START_ARRAYS))) is None:
            return None
        if sha256 not in self._arrays:
            if len(self._arrays) == _KEPT_STARTS:
                self._arrays.clear()
            flat = read_flat_arrays(attempt.folder / START_ARRAYS)
            self._arrays[sha256] = _Arrays(flat, arrays_hash(flat))
        return self._arrays[sha256]

    def _physics_of(self, attempt: Attempt) -> str | None:
        if (sha256 := self._sha256.get(where(attempt, START_FACTS))) is None:
            return None
        if sha256 not in self._physics:
            try:
                physics = json.dumps(StartFacts.of(attempt.start_facts()).physics, sort_keys=True)
            except (ValueError, TypeError):
                self._fail(attempt, START_FACTS, "is damaged")
                return sha256
            self._physics[sha256] = digest(physics)
        return self._physics[sha256]

    def _fail(self, attempt: Attempt, name: str, problem: str) -> None:
        self._findings.fail(Check.STARTS, where(attempt, name), problem)


def misplaced(
    objects: Sequence[TaskObject], scene: PlannedScene, first: Mapping[str, Any]
) -> Iterator[str]:
    """The twin's objects that did not begin where the plan placed them. `first` is row 0."""
    parents = {each.name: each.inside or each.under for each in objects}
    for each in objects:
        name = each.name
        x_m, y_m, yaw = scene.placements[name]
        pose = first[f"world.{name}"]
        off_m = math.hypot(pose[0] - x_m, pose[1] - y_m)
        off_rad = abs(math.remainder(2 * math.atan2(pose[6], pose[3]) - yaw, math.tau))
        nested = bool(parents[name]) or name in parents.values()
        turns = not nested and PROPS[each.prop].kind != "cloth"
        if not off_m <= (_NESTED_M if nested else _STANDING_M):
            off = f"{off_m * 1000:.0f} mm"
        elif turns and not off_rad <= _STANDING_RAD:
            off = f"{math.degrees(off_rad):.0f} degrees"
        else:
            continue
        yield f"starts the {name} {off} from its place in scene {scene.index} of {scene.task}"
