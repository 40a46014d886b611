"""What the page holds of every line, to filter and sort by.

It is in columns, each of its distinct values and a code for every line, so that a filter tests each
value once, and a large run adds little to the time that the page takes to open.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any

from robotrial.analysis import listings
from robotrial.analysis.accounting import OTHER_MODES, failure_mode
from robotrial.analysis.results import Results
from robotrial.analysis.trials import Column, Record
from robotrial.reporting import palette
from robotrial.reporting.explorer.lines import Line, lines
from robotrial.reporting.explorer.timelines import LINES_A_FILE
from robotrial.reporting.labels import short_names, short_tasks
from robotrial.reporting.part import mark
from robotrial.store.publishing import Publisher
from robotrial.study.privacy.withheld import WITHHELD

_LONGEST_NOTE = 1000
Json = dict[str, Any]


def index(results: Results) -> Json:
    pool, trials, found = results.pool, results.trials, results.of(lines)
    listed = trials.shared(listings.columns_of)["trials"]
    specs = {b.spec: (b.title, b.depth is not None) for line in found for b in line.breaches}

    def unsafe(line: Line) -> bool:
        if line.attempt and not line.is_trial:
            return listings.unsafe(trials, line.row, line.attempt)
        return listed["safe"].of(Record(trials, line.row, line.attempt)) is False

    def level(column: Column) -> Callable[[Line], str]:
        return lambda line: str(column.of(Record(trials, line.row, line.attempt)))

    def about(line: Line) -> str:
        run = f"run {line.row.run}" if len(pool.runs) > 1 else ""
        return ", ".join(filter(None, [pool.person(line.row), run]))

    def mode(line: Line) -> str:
        return (line.is_trial and failure_mode(pool.fault_modes, line.row)) or ""

    read: dict[str, Callable[[Line], Hashable]] = {
        "policy": lambda line: line.row.policy,
        "task": lambda line: line.row.task,
        "scene": lambda line: line.scene,
        "paired": lambda line: line.row.scene is not None and not line.row.count_of,
        "condition": lambda line: line.row.trial.condition,
        "aside": lambda line: line.row.trial.aside,
        "wording": lambda line: line.row.trial.instruction,
        "told": lambda line: line.row.host_wording,
        "about": about,
        "kind": lambda line: line.kind,
        "outcome": lambda line: line.outcome,
        "mode": mode,
        "unsafe": unsafe,
        "note": _notes(results),
        "steps": _steps,
        "progression": _progression,
        "folder": lambda line: line.has_folder,
        "video": lambda line: line.has_video,
    }
    columns = {name: _column(map(of, found)) for name, of in read.items()}
    columns["breaches"] = _column(_breaches(found, list(specs)))
    factors = [column for column in listed.values() if column.factor]
    columns |= {f"f.{each.name}": _column(map(level(each), found)) for each in factors}
    colours, names, tasks = (
        palette.colours(results.policies),
        short_names(results),
        short_tasks(results),
    )
    modes = {mode for each in results.policies.values() for mode in each.failure_modes}
    return {
        "length": len(found),
        "columns": columns,
        "policies": [
            (name, names[name], colours[name], mark(results, name, averaged=False))
            for name in dict.fromkeys((*results.ranked, *names))
        ],
        "tasks": [(name, tasks.get(name, name), task.suite) for name, task in pool.tasks.items()],
        "specs": [(name, *facts) for name, facts in specs.items()],
        "modes": sorted(modes - {OTHER_MODES}),
        "otherModes": OTHER_MODES,
        "linesAFile": LINES_A_FILE,
    }


def _column(values: Iterable[Hashable]) -> Json:
    known: dict[Hashable, int] = {}
    codes = [known.setdefault(value, len(known)) for value in values]
    return {"values": list(known), "codes": codes if len(known) > 1 else None}


def _steps(line: Line) -> int | None:
    return line.attempt.result.steps if line.attempt and line.attempt.result else None


def _progression(line: Line) -> float | None:
    return line.row.marks.progression if line.is_trial and line.row.marks else None


def _breaches(found: Sequence[Line], specs: list[str]) -> Iterable[Hashable]:
    """Of each line: the spec's place, the depth, and how many lines on its attempt lies. A trial
    has those of its void attempts too, as it has in the tables."""
    for at, line in enumerate(found):
        others = found[at : at + 1 + len(line.row.attempts)] if line.is_trial else [line]
        yield tuple(
            (specs.index(each.spec), each.depth and round(each.depth, 2), ahead)
            for ahead, other in enumerate(others)
            if not ahead or (other.row is line.row and other.kind == "void")
            for each in other.breaches
        )


def _notes(results: Results) -> Callable[[Line], str]:
    """The scorer's note, and why the attempt ended. An imported sheet's notes stay withheld."""
    runs = {source.number: source.run for source in results.pool.sources}
    publisher = cache(lambda number: Publisher(runs[number]))

    def note(line: Line) -> str:
        if line.attempt is None:
            return ""
        verdict, said = line.attempt.verdict, ""
        if verdict and verdict.marks.note:
            said = publisher(line.row.run).verdict(verdict).marks.note
        detail = listings.detail(line.attempt) if line.kind != "further" else line.cause
        text = "\n".join(filter(None, ["" if said == WITHHELD else said, detail]))
        return text if len(text) <= _LONGEST_NOTE else f"{text[:_LONGEST_NOTE]}…"

    return note
