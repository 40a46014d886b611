"""A row for each trial. One that two runs both hold counts twice only if it was played anew."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from robotrial.analysis import early_stop
from robotrial.analysis.pool import GivenRun, Row, grouped
from robotrial.analysis.voids import charged_voids
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.run import Outcome, Run, was_conducted
from robotrial.study.plan import IMPORTED, RECORDED, PlannedScene
from robotrial.study.tasks.task import Task

Rows = dict[tuple[str, str, int], Row]
"""By policy, trial, and how many other rollouts of that trial count before it."""


def add_rows(
    rows: Rows, number: int, run: Run, names: Mapping[str, str], outcomes: list[Outcome]
) -> list[str]:
    """Returns notes on the trials that were already there."""
    scenes, replayed = _known_scenes(run), _replayed(rows, run, names, outcomes)
    stopped, once, again = run.stopped_early, 0, 0
    rule = early_stop.replayed(run) if run.plan.stops_one_by_one and not stopped else None
    for outcome in outcomes:
        trial, home = outcome.trial, number
        key = names[trial.policy], trial.id, 0
        first = rows.get(key)
        if first and first.counted and outcome.counted and trial.policy not in replayed:
            key = next(each for n in count(1) if (each := (*key[:2], n)) not in rows)
            again += 1
        charged = charged_voids(outcome.attempts, run.plan)
        if earlier := rows.get(key):
            once += 1
            home = earlier.run if earlier.counted or not outcome.counted else number
            outcome = Outcome(trial, earlier.attempts + outcome.attempts)
            charged = earlier.charged + (() if earlier.counted else charged)
        scene = scenes.get((trial.task, trial.scene))
        status, task = outcome.status, run.plan.tasks[trial.task]
        scene_key = key_of(scene) if scene else None
        if scene and _arranged_anew(run, task):
            scene_key = earlier.scene if earlier and home != number else f"{scene_key}:{number}"
        unwanted = stopped or (rule is not None and rule.wants(trial) is False)
        spared = status == "pending" and unwanted and (not earlier or earlier.spared)
        rows[key] = Row(
            trial=trial,
            policy=key[0],
            scene=scene_key,
            scene_label=_label(scene, task) if scene else "",
            run=home,
            attempts=outcome.attempts,
            counted=outcome.counted,
            marks=outcome.marks,
            status=status,
            spared=spared,
            stratum=trial.task,
            unit=scene_key,
            rivals=task.rivals,
            control=bool(task.rivals) and task.asked(trial.condition) is None,
            plan=run.plan,
            # Only a worker that ran ahead of the decision can have left a void there.
            charged=() if spared else charged,
        )
    notes = []
    if once:
        notes.append(
            f"An earlier run also holds {once} of its trials, with the same actions "
            "or no result in one of the two. Each counts once, by its first attempt that is "
            "not void."
        )
    if again and run.plan.host.type != IMPORTED:
        notes.append(
            f"It repeats {again} trials of an earlier run. Both rollouts count, as "
            "repeats of one scene. If the model was another, give it another name."
        )
    return notes


def _replayed(rows: Rows, run: Run, names: Mapping[str, str], outcomes: list[Outcome]) -> set[str]:
    """The policies whose trials in earlier runs a simulator only plays again, action for action.

    All or none: if only the rollouts that came out alike counted once, the rest would weigh more.
    """
    pairs: dict[str, list[tuple[Attempt, Attempt]]] = defaultdict(list)
    for outcome in outcomes if was_conducted(run.plan) and not run.manifest.host.physical else ():
        earlier = rows.get((names[outcome.trial.policy], outcome.trial.id, 0))
        if earlier and earlier.counted and outcome.counted:
            pairs[outcome.trial.policy].append((earlier.counted, outcome.counted))
    return {name for name, each in pairs.items() if all(_played_alike(*pair) for pair in each)}


def _played_alike(one: Attempt, other: Attempt) -> bool:
    if (one.opening.scene_hash, one.marks) != (other.opening.scene_hash, other.marks):
        return False
    ours, theirs = (each.trace(["sent_action"]).get("sent_action") for each in (one, other))
    return ours is not None and theirs is not None and np.array_equal(ours, theirs, equal_nan=True)


def _known_scenes(run: Run) -> dict[tuple[str, int], PlannedScene]:
    """An import makes up a scene, without a label, for each rollout that names none."""
    plan = run.plan
    some_named = plan.host.type == IMPORTED and any(scene.label for scene in plan.scenes)
    known = (scene for scene in plan.scenes if plan.paired and (scene.label or not some_named))
    return {(scene.task, scene.index): scene for scene in known}


def _arranged_anew(run: Run, task: Task) -> bool:
    """Whether its scenes were the operator's choice, which no other run shares whatever its seed.
    Format 1 did not tell its operators to choose."""
    chosen = task.by_hand and not task.positions
    return chosen and run.manifest.host.physical and run.manifest.format > 1


def _label(scene: PlannedScene, task: Task) -> str:
    position = task.position(scene.index)
    return f"{scene.index} ({position})" if position else scene.label or str(scene.index)


def key_of(scene: PlannedScene) -> str:
    return f"{scene.label or scene.index}:{scene.seed}"


def replayed_joined(rows: Sequence[Row], sources: Iterable[GivenRun]) -> list[Row]:
    """A recording has a trial for each episode as it came, so one that was cut short and played
    again has two. They are one trial, with a void attempt and a counted one."""
    began = {
        source.number: source.run.manifest.created_at
        for source in sources
        if source.run.plan.host.type == RECORDED
    }
    recorded = (row for row in rows if row.run in began and row.attempts)
    joined: dict[int, Row | None] = {}
    for part in grouped(recorded, lambda row: (row.policy, row.task)).values():
        part.sort(key=lambda row: (began[row.run], row.attempts[0].number))
        for at, voids in _replays(part).items():
            tries = [part[each] for each in (*sorted(voids), at)]
            joined[id(part[at])] = replace(
                part[at],
                attempts=tuple(attempt for row in tries for attempt in row.attempts),
                charged=tuple(void for row in tries for void in row.charged),
            )
            joined |= dict.fromkeys(id(part[each]) for each in voids)
    return [kept for row in rows if (kept := joined.get(id(row), row))]


def _replays(rows: Sequence[Row]) -> dict[int, list[int]]:
    """For each episode that replays void ones, their places. `rows` are in the order played.

    It is the next episode from the same start. Failing that, it is a later recording's first from
    a new start, since a script that is started again seldom draws its scenes bit for bit alike.
    """
    replays: dict[int, list[int]] = {}
    waiting: dict[str | None, list[int]] = {}
    new: list[int] = []
    seen = set()
    for at, row in enumerate(rows):
        if not row.counted:
            waiting.setdefault(row.scene, []).append(at)
        elif row.scene in waiting:
            replays[at] = waiting.pop(row.scene)
        elif row.scene not in seen:
            new.append(at)
        seen.add(row.scene)
    for voids in waiting.values():
        last = voids[-1]
        later = (at for at in new if at > last and rows[at].run != rows[last].run)
        if (found := next(later, None)) is not None:
            new.remove(found)
            replays[found] = voids
    return replays
