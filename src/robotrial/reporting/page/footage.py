"""Every attempt, laid out by scene and policy, with a link to its video."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

from robotrial.analysis import listings
from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.results import Results
from robotrial.designs.paired_requests.columns import ATTAINED
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.conduct import CAUSES
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.store.attempts.attempt import PROGRAM, Attempt
from robotrial.study.plan import STANDARD

_MOST_VOIDS = 300


def _route(folder: Path, out: Path) -> str:
    return quote(os.fsencode(os.path.relpath(folder.resolve(), out.resolve())))


class Links:
    """Relative to the report, so that a run can move with its report inside."""

    def __init__(self, out: Path) -> None:
        self._route = cache(lambda folder: _route(folder, out))

    def video(self, attempt: Attempt | None) -> str:
        if attempt is None or (video := attempt.video) is None:
            return ""
        return self._file(attempt, video.name)

    def program(self, attempt: Attempt) -> str:
        return self._file(attempt, PROGRAM)

    def _file(self, attempt: Attempt, name: str) -> str:
        return f"{self._route(attempt.folder.parent)}/{quote(attempt.folder.name)}/{name}"


@dataclass(frozen=True, slots=True)
class Chip:
    text: str
    kind: str
    """success, failure, control, unscored, pending, or aside for one that does not count."""
    video: str = ""
    unsafe: bool = False
    program: str = ""
    """A link to its program: on this page if it is here, and otherwise to its file."""


@dataclass(frozen=True)
class Line:
    """One scene, wording and seed of a task."""

    task: str
    scene: str
    instruction: str
    chips: dict[str, list[Chip]]
    """By policy."""

    @property
    def counted(self) -> dict[str, Chip]:
        found = ((name, chip) for name, chips in self.chips.items() for chip in chips)
        return {name: chip for name, chip in found if chip.kind != "aside"}

    @property
    def interest(self) -> tuple[int, int]:
        """Highest where the most videos can be seen, and then where they differ most."""
        filmed = [chip for chip in self.counted.values() if chip.video]
        return len(filmed), len({(chip.kind, chip.unsafe) for chip in filmed})


def lines_by_task(
    results: Results, links: Links, anchors: Mapping[Path, str]
) -> dict[str, list[Line]]:
    """`anchors` has the programs that the page shows, by their attempts' folders."""
    tasks: dict[str, dict[object, Line]] = {task: {} for task in results.by_task}
    seen: Counter[object] = Counter()
    repeats = any(len(run.plan.seeds) > 1 for run in results.pool.runs)
    for row in results.pool.rows:
        # A count has no rollouts to tell apart, and a large import too many to lay out.
        if row.counted and (row.counted.listed or row.count_of):
            continue
        trial = row.trial
        cell = row.scene, trial.condition, trial.instruction, trial.seed
        # Rollouts that nothing tells apart get a line each, in their order.
        seen[row.task, row.policy, cell] += 1
        key = cell, seen[row.task, row.policy, cell]
        if key not in tasks[row.task]:
            parts = [f"Scene {row.scene_label}" if row.scene else f"Rollout {key[1]}"]
            parts += [trial.condition] * (trial.condition != STANDARD)
            parts += [f"seed {trial.seed}"] * repeats
            parts += filter(None, [row.participant])
            parts += [f"run {row.run}"] * (len(results.pool.runs) > 1)
            tasks[row.task][key] = Line(row.task, ", ".join(parts), trial.instruction, {})
        if row.host_wording is not None:
            tasks[row.task][key] = replace(tasks[row.task][key], instruction=row.host_wording)
        tasks[row.task][key].chips[row.policy] = _chips(results, row, links, anchors)
    return {task: list(lines.values()) for task, lines in tasks.items() if lines}


def _chips(results: Results, row: Row, links: Links, anchors: Mapping[Path, str]) -> list[Chip]:
    def chip(attempt: Attempt, text: str, kind: str) -> Chip:
        unsafe, program = listings.unsafe(results.trials, row, attempt), ""
        if attempt.folder in results.programs.spent:
            anchor = anchors.get(attempt.folder)
            program = f"#{anchor}" if anchor else links.program(attempt)
        return Chip(text, kind, links.video(attempt), unsafe, program)

    chips = []
    for attempt in row.attempts:
        if attempt is not row.counted:
            text, kind = f"void: {CAUSES[attempt.end]}" if attempt.void else "repeat", "aside"
        else:
            text, kind = fate(row)
        chips.append(chip(attempt, text, kind))
    rollouts: dict[object, Attempt] = {each.folder: each for each in row.corrected}
    for number, each in enumerate(row.follow_up.rounds if row.follow_up else (), start=1):
        if rollout := rollouts.get(each.folder):
            text = f"correction {number}: {'success' if each.success else 'failure'}"
            chips.append(chip(rollout, text, "aside"))
    if row.counted is None:
        chips.append(Chip("not run" if row.spared else "pending", "pending"))
    return chips


def fate(row: Row) -> tuple[str, str]:
    """What became of its counted attempt: in words, and as a kind of chip."""
    if row.marks is None:
        return "unscored", "unscored"
    kind = "control" if row.control else "success" if row.success else "failure"
    if row.control or (any(row.attained) and not row.success):
        return f"{kind}: attained {ATTAINED[row.attained]}", kind
    return kind + (", not retained" if row.retained is False else ""), kind


def void_list(results: Results, links: Links) -> Table:
    found = [(row, attempt) for row, attempt in attempts_of(results.pool.rows) if attempt.void]
    rows = [
        [
            Entry(attempt.folder.name, link=links.video(attempt)),
            Entry(row.policy),
            Entry(row.task, detail=f"scene {row.scene_label}" if row.scene else ""),
            Entry(
                CAUSES[attempt.end],
                detail=listings.detail(attempt)[:300],
                caveat="unsafe" if listings.unsafe(results.trials, row, attempt) else "",
            ),
            model.number(steps) if steps is not None else Entry(phrases.NOTHING),
        ]
        for row, attempt in found[:_MOST_VOIDS]
        for steps in [attempt.result.steps if attempt.result else None]
    ]
    caption = f"{len(rows):,} of {len(found):,}. attempts.csv lists every attempt."
    return Table(
        "Void attempts", caption, words("Attempt", "Policy", "Task", "Cause", "Steps"), rows, 4
    )
