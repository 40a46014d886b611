"""Every attempt, laid out by scene and policy, with a link to its video."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from robotrial.analysis import listings
from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.results import Results
from robotrial.reporting.page.links import Links as Links
from robotrial.reporting.part import ReportPart, present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.conduct import CAUSES
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import STANDARD

_MOST_VOIDS = 300


@dataclass(frozen=True, slots=True)
class Chip:
    text: str
    kind: str
    """success, failure, control, unscored, pending, or aside for one that does not count."""
    video: str = ""
    unsafe: bool = False
    links: tuple[tuple[str, str], ...] = ()
    """The text and the address of each that a part of the report adds."""


@dataclass(frozen=True)
class SceneRow:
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


def scenes_by_task(results: Results, links: Links) -> dict[str, list[SceneRow]]:
    linking = present_parts(results)
    tasks: dict[str, dict[object, SceneRow]] = {task: {} for task in results.by_task}
    seen: Counter[object] = Counter()
    repeats = any(len(run.plan.seeds) > 1 for run in results.pool.runs)
    for row in results.pool.rows:
        # A count has no rollouts to tell apart, and a large import too many to lay out.
        if row.counted and (row.counted.listed or row.count_of):
            continue
        trial = row.trial
        cell = row.scene, trial.condition, trial.instruction, trial.seed
        # Rollouts that nothing tells apart get a row each, in their order.
        seen[row.task, row.policy, cell] += 1
        key = cell, seen[row.task, row.policy, cell]
        if key not in tasks[row.task]:
            parts = [f"Scene {row.scene_label}" if row.scene else f"Rollout {key[1]}"]
            parts += [trial.condition] * (trial.condition != STANDARD)
            parts += [f"seed {trial.seed}"] * repeats
            parts += filter(None, [results.pool.person(row)])
            parts += [f"run {row.run}"] * (len(results.pool.runs) > 1)
            tasks[row.task][key] = SceneRow(row.task, ", ".join(parts), trial.instruction, {})
        if row.host_wording is not None:
            tasks[row.task][key] = replace(tasks[row.task][key], instruction=row.host_wording)
        tasks[row.task][key].chips[row.policy] = _chips(results, row, links, linking)
    return {task: list(rows.values()) for task, rows in tasks.items() if rows}


def _chips(results: Results, row: Row, links: Links, parts: Sequence[ReportPart]) -> list[Chip]:
    def chip(attempt: Attempt, text: str, kind: str) -> Chip:
        unsafe = listings.unsafe(results.trials, row, attempt)
        beside = tuple(link for part in parts if (link := part.link(attempt, links)))
        return Chip(text, kind, links.video(attempt), unsafe, beside)

    chips = []
    for attempt in row.attempts:
        if attempt is not row.counted:
            text, kind = f"void: {CAUSES[attempt.end]}" if attempt.void else "repeat", "aside"
        else:
            text, kind = fate(row)
        chips.append(chip(attempt, text, kind))
    for each in row.further:
        if each.name:
            chips.append(chip(each.attempt, f"{each.name}: {each.outcome}", "aside"))
    if row.counted is None:
        chips.append(Chip("not run" if row.spared else "pending", "pending"))
    return chips


def fate(row: Row) -> tuple[str, str]:
    """What became of its counted attempt: in words, and as a kind of chip."""
    if row.marks is None:
        return "unscored", "unscored"
    kind = "control" if row.control else "success" if row.success else "failure"
    if row.control or (any(row.attained) and not row.success):
        return f"{kind}: attained {row.attained_text}", kind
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
