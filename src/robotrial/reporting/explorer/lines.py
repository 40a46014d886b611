"""The explorer's lines, scene by scene: one for each trial, and one for each other attempt."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import quote, urlencode

from robotrial.analysis.pool import Pool, Row, grouped
from robotrial.analysis.results import Results
from robotrial.reporting.explorer.limits import Breach, Limits
from robotrial.reporting.part import present_parts
from robotrial.reporting.tables.conduct import CAUSES
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import STANDARD

ANCHOR = "trials"
_COUNT = "From a count"


@dataclass(frozen=True, slots=True)
class Line:
    row: Row
    scene: str
    """Its label, which within a task is equal for the trials that are compared side by side."""
    nth: int
    """Its place among its policy's lines on that scene. A trial comes before its other attempts."""
    attempt: Attempt | None
    outcome: str
    """In words."""
    kind: str
    """Of a trial: success, failure, control, unscored or pending. Else void, repeat or further."""
    breaches: tuple[Breach, ...]
    """Those of its own attempt."""
    has_video: bool
    cause: str = ""

    @property
    def is_trial(self) -> bool:
        return self.kind not in ("void", "repeat", "further")

    @property
    def has_folder(self) -> bool:
        """A pending trial has none, nor has an attempt that a large import only lists."""
        return self.attempt is not None and not self.attempt.listed

    @property
    def has_timeline(self) -> bool:
        """A second reading of every trace would slow a report whose trials have nothing to show."""
        return self.has_video or any(each.depth is not None for each in self.breaches)

    def address(self, **more: str) -> str:
        """Opens it in the player. `more` are filters of the list behind, or a `moment`."""
        where = {"on": self.row.task, "scene": self.scene, "of": self.row.policy}
        where |= {"nth": str(self.nth)} if self.nth else {}
        where |= {"all": "1"} if self.row.trial.aside else {}
        return f"#{ANCHOR}?{urlencode(more | where, quote_via=quote)}"


def limits(results: Results) -> list[Limits]:
    return [part for part in present_parts(results) if isinstance(part, Limits)]


def lines(results: Results) -> list[Line]:
    """Those of one scene are adjacent. Call it as `results.of(lines)`."""
    found, parts = [], limits(results)
    for scene, rows in _scenes(results.pool):
        for own in grouped(rows, lambda row: row.policy).values():
            every = ((row, *each) for row in own for each in _rollouts(row))
            for nth, (row, attempt, outcome, kind, cause) in enumerate(every):
                broken = tuple(b for p in parts for b in p.breaches(attempt)) if attempt else ()
                filmed = attempt is not None and attempt.video is not None
                found.append(Line(row, scene, nth, attempt, outcome, kind, broken, filmed, cause))
    return found


def by_folder(results: Results) -> dict[Path, Line]:
    """The line of each attempt. Call it as `results.of(by_folder)`."""
    return {line.attempt.folder: line for line in results.of(lines) if line.attempt}


def fate(row: Row) -> tuple[str, str]:
    """What became of a trial: in words, and as a kind."""
    if row.counted is None:
        return "not run" if row.spared else "pending", "pending"
    if row.marks is None:
        return "unscored", "unscored"
    kind = "control" if row.control else "success" if row.success else "failure"
    if row.control or (any(row.attained) and not row.success):
        return f"{kind}: attained {row.attained_text}", kind
    return kind + (", not retained" if row.retained is False else ""), kind


def _rollouts(row: Row) -> Iterator[tuple[Attempt | None, str, str, str]]:
    yield row.counted, *fate(row), ""
    for attempt in row.attempts:
        if attempt.void:
            yield attempt, f"void: {CAUSES[attempt.end]}", "void", ""
        elif attempt is not row.counted:
            yield attempt, "repeat", "repeat", ""
    for each in row.further:
        if each.name:
            yield each.attempt, f"{each.name}: {each.outcome}", "further", each.cause


def _scenes(pool: Pool) -> Iterator[tuple[str, list[Row]]]:
    seeded = any(len(run.plan.seeds) > 1 for run in pool.runs)
    by_task = grouped(pool.rows, lambda row: row.task)
    for task in pool.tasks:
        taken: Counter[str] = Counter()
        for nth, rows in _matched(by_task.get(task, [])):
            row = rows[0]
            parts = [f"Scene {row.scene_label}" if row.scene else f"Rollout {nth}"]
            parts = [_COUNT] if row.count_of else parts
            parts += [row.trial.condition] * (row.trial.condition != STANDARD)
            parts += [f"seed {row.trial.seed}"] * seeded
            stem = label = ", ".join(parts)
            while label in taken:
                taken[stem] += 1
                label = f"{stem} ({taken[stem]})"
            taken[label] = 1
            yield label, rows


def _matched(rows: Sequence[Row]) -> Iterator[tuple[int, list[Row]]]:
    """A task's trials that share a scene, a condition and a seed, with the number of the repeat."""

    def cell(row: Row) -> Hashable:
        return row.scene, row.trial.condition, row.trial.seed, bool(row.count_of)

    for alike in grouped(sorted(rows, key=lambda row: row.trial.scene), cell).values():
        if alike[0].count_of:
            yield 1, alike
            continue
        # A policy may have a wording of its own. Only if it has several do they tell trials apart.
        told = {(row.policy, row.trial.instruction) for row in alike}
        by_wording = len(told) > len({policy for policy, _ in told})
        repeats: dict[tuple[str, str], Iterator[int]] = {}
        found: dict[tuple[str, int], list[Row]] = {}
        for row in alike:
            wording = row.trial.instruction if by_wording else ""
            nth = next(repeats.setdefault((row.policy, wording), count(1)))
            found.setdefault((wording, nth), []).append(row)
        yield from ((nth, part) for (_, nth), part in found.items())
