"""From a table's rows to rollouts: its roles first, then its values."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, product
from typing import Any

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.layouts import HEADINGS, check_empty_conditions, take_header
from robotrial.importers.results import ResultReader, Tally
from robotrial.importers.roles import NAMES_A_RESULT, ROLES, assign_roles, is_narrowed, key_of
from robotrial.importers.table import (
    SHEET,
    Column,
    ImportedRollout,
    NeedsOptions,
    Options,
    Row,
    SceneName,
    Table,
    at,
    check_count,
    read,
)
from robotrial.importers.totals import check_row, check_unlabelled, set_totals_aside
from robotrial.store.records import End, Marks
from robotrial.study.plan import STANDARD, digest

_SCORES = ("goal_recall", "progression", "failure_mode", "note")
_MEASURES = ("steps", "duration_s", "sum_reward", "max_reward")
_MOMENT = re.compile(r"\d{4}\D.*\d:\d\d:\d\d|\d{8}[T_-]\d{6}|\d{4}(_\d\d){5}|^1\d{9}(\.|$)")
_HOME = re.compile(r"^(~|/home/[^/]+|/Users/[^/]+)?/(?=.*/)")
"""A checkpoint's path may serve as its policy's name, which is published."""
_STEP = re.compile("(time|env)?step(index|idx)?|t|frame(index|idx)?")
_OUR_OWN = ("trial_id", "status", "scene_hash")
_DROID_SCRIPT = ["success", "duration", "video_filename"]


class NoResults(NeedsOptions):
    """No column holds them."""


def read_rollouts(table: Table, options: Options) -> None:
    """Fills in `table.rollouts`, and notes whatever was decided on the way."""
    if table.format == SHEET:
        take_header(table, options)
        _mend_droid_script(table)
    if not table.rows:
        raise InputError(f"{table} holds no rollouts")
    titles = {column.title: column for column in table.columns}
    ours = titles.keys() >= set(_OUR_OWN)
    assign_roles(table, options)
    lacking = [r for r in ("policy", "task") if r not in table.roles and r != table.across]
    headings = [column for column in table.free() if column.title in HEADINGS]
    if len(headings) > len(lacking) > 0:
        raise NeedsOptions(
            f"{table}: the heading or the subheading could be the {lacking[0]}. Say which",
            *("--column", f"{lacking[0]}={HEADINGS[0]}"),
        )
    # With --policy they are tasks, unless the tasks have a column.
    for role, column in zip(lacking[::-1] if options.policy else lacking, headings, strict=False):
        table.roles[role] = [column]
    if not table.having("success", "failures", "rate"):
        likely = _likely_success(table, several="policy" in lacking and not options.policy)
        table.across = "policy" if len(likely) > 1 else None
        raise NoResults(
            f"{table}: no column is known to hold success",
            *(word for name in likely for word in ("--column", f"success={name}")),
        )
    for row, column in product(table.rows if table.sheet else (), table.having("success")):
        if isinstance(row.cells[column.at], cells.Reduced):
            raise InputError(
                f"{at(row, column)} is formatted as a fraction, which forgets how many trials a "
                "count had. Type a count as text, or format a grade as a number"
            )
    if table.format == SHEET and not ours:
        reader = set_totals_aside(table, options)
        check_empty_conditions(table)
        if not options.distinct:
            _check_not_steps(table)
            check_unlabelled(table, reader)
            _check_repeats(table, reader)
    else:
        reader = ResultReader(table, options)
    rows = _RowReader(table, reader)
    for row in table.rows:
        table.rollouts += rows.rollouts(row)
        check_count(len(table.rollouts), row.place)
    if ours:
        _as_ours(table, {title: column.at for title, column in titles.items()})
    table.notes[:0] = _notes(table, reader)
    table.notes += _left_aside(table, rows.others) if not ours else ()


def _mend_droid_script(table: Table) -> None:
    """openpi's script counts its `duration` in steps. Its earlier versions divide a y by 100."""
    if [column.title for column in table.columns[-3:]] == _DROID_SCRIPT and len(table.columns) < 5:
        success, duration, _ = table.columns[-3:]
        table.roles |= {"success": [success], "steps": [duration], "trial": table.columns[-1:]}
        mended = [row for row in table.rows if cells.real(row.cells[success.at]) == 0.01]
        for row in mended:
            row.cells[success.at] = "1"
        if mended:
            table.notes.append("0.01 is read as a success, since openpi's script stored a y so.")


def _likely_success(table: Table, several: bool) -> list[str]:
    """The column that looks most like verdicts or, if each may be a policy's, all that do."""

    def fit(column: Column) -> tuple[bool, bool, int]:
        values = table.values(column)
        plain = all(cells.success(cell) is not None or cells.out_of(cell) for cell in values)
        return bool(NAMES_A_RESULT.search(column.title)), plain, "S" in values

    fits = {column.name: fit(column) for column in table.free() if table.values(column)}
    best = [name for name, each in fits.items() if any(each) and each == max(fits.values())]
    return best[: None if several else 1] or ["HEADER"]


def _check_not_steps(table: Table) -> None:
    for column in (each for each in table.columns if _STEP.fullmatch(key_of(each.title))):
        numbers = [cells.number(row.cells[column.at]) for row in table.rows]
        following = sum(a is not None and b == a + 1 for a, b in pairwise(numbers))
        if 2 * following > len(numbers) > 3:
            raise NeedsOptions(
                f"{table}: {column} counts up, as in a log with a row for each step. Keep one row "
                "for each rollout. If each is a rollout already",
                "--distinct",
            )


def _check_repeats(table: Table, reader: ResultReader) -> None:
    """Rows may look alike, unless they have a number or a moment, or most scenes have one row."""
    numbered = table.having("trial") or table.across in ("trial", "scene")
    moments = _moments(table)
    if not (numbered or moments or reader.counts or table.having("scene")):
        return
    scores = [*reader.columns, *table.having(*_SCORES, *_MEASURES, "failures", "rate", "checks")]
    whole = not numbered and not table.having("scene")
    own = [column for column in table.columns if whole or column not in scores]
    plain, groups = cache(cells.plain), defaultdict(list)
    for row in table.rows:
        groups[tuple(map(plain, row.key(own)))].append(row)
    repeated = [rows for rows in groups.values() if len(rows) > 1]
    if repeated and (numbered or whole or 2 * len(repeated) <= len(groups)):
        first, *others = repeated[0]
        places = ", ".join(row.place.rpartition(", ")[2] for row in others[:10])
        raise NeedsOptions(
            f"{first.place}: this row is there again, in {places}. Remove the copies, or tell them "
            "apart by a column such as trial or date. If each is a rollout of its own",
            "--distinct",
        )


def _moments(table: Table) -> list[Column]:
    first = table.rows[0].cells if table.rows and table.format == SHEET else []
    return [c for c, cell in zip(table.columns, first, strict=False) if _MOMENT.search(cell[:200])]


class _RowReader:
    """Each distinct cell is parsed once, and equal marks are one object."""

    def __init__(self, table: Table, reader: ResultReader) -> None:
        self._table, self._reader = table, reader
        if not any(not cells.is_blank(v) for c in table.having("scene") for v in table.values(c)):
            table.roles.pop("scene", None)
        parsers: dict[str, Callable[[str], Any]] = {
            "policy": lambda cell: cells.name(_HOME.sub("", cell)),
            "task": lambda cell: cells.name(re.sub(r"^([0-9]+)\.0$", r"\1", cell)),
            "suite": cells.name,
            **dict.fromkeys(("seed", "steps"), cells.whole),
            **dict.fromkeys(("duration_s", "sum_reward", "max_reward"), _real),
            **dict.fromkeys(("instruction", "note"), str),
            "checkpoint": lambda cell: None if cells.is_blank(cell) else cell,
            "scene": _scene,
            "condition": lambda cell: cells.name(cell or STANDARD),
            "failure_mode": lambda cell: (
                None if cells.is_blank(cell) else cells.worded(cell) or None
            ),
        }
        self._parsers = [
            (role, column, cache(parsers.get(role) or _share(table, column)))
            for role in (*parsers, "goal_recall", "progression")
            for column in table.having(role)
            if not (role == "progression" and column in reader.columns and reader.graded)
        ]
        used = {column for _, column, _ in self._parsers} | set(reader.columns)
        self.others = {c: _title(table, c) for c in table.columns if c not in used}
        # A time that many rows share is their session's, and proves nothing of one.
        self._moments = [c for c in _moments(table) if 2 * len(table.values(c)) > len(table.rows)]
        self._numbers = table.having("trial")
        self._checked = bool(table.across or reader.counts)
        self._marks = cache(Marks)

    def rollouts(self, row: Row) -> Iterator[ImportedRollout]:
        table, columns = self._table, self._reader.columns
        fields: dict[str, Any] = {}
        for role, column, parse in self._parsers:
            value = read(row, column, parse)
            joint = "/" if role in ("suite", "task") else ", "
            fields[role] = f"{fields[role]}{joint}{value}" if role in fields else value
        scores = {role: fields.pop(role) for role in _SCORES if role in fields}
        extra = {t: str(row.cells[c.at]) for c, t in self.others.items() if row.cells[c.at]}
        if "scene" in fields:
            fields["scene"] = SceneName(fields["scene"])
        moments = row.key(self._moments)
        if moments and all(moments) and not self._checked:
            own = table.having("trial", "scene", "seed", "condition")
            fields["proof"] = (*moments, *map(cells.plain, row.key(own)))
        if self._numbers and (number := row.cells[self._numbers[0].at]).isdecimal():
            fields["number"] = int(number[:18])
        base = replace(row.known, **fields) if row.known else ImportedRollout(row.place, **fields)
        base.extra |= extra
        found = [self._reader.of(row, column) for column in columns]
        if self._checked and any(found):
            check_row(table, row, list(filter(None, found)))
        for column, tally in zip(columns, found, strict=True):
            rollout = _across(table, base, column) if table.across else base
            if tally and tally.counted:
                check_count(tally.trials, row.place)
                for n in range(tally.trials):
                    marks = self._marks(success=n < tally.successes)
                    yield replace(rollout, marks=marks, count_of=tally.trials, **_UNMEASURED)
            elif tally:
                yield self._scored(rollout, tally, scores)

    def _scored(
        self, rollout: ImportedRollout, tally: Tally, scores: dict[str, Any]
    ) -> ImportedRollout:
        if tally.trials and rollout.end == End.IMPORTED:
            graded = {"progression": tally.grade} | scores
            rollout.marks = self._marks(success=bool(tally.successes), **graded)
        else:
            # An unscored row has no verdict to hold its note and partial scores.
            rollout.extra = rollout.extra | {k: v for k, v in scores.items() if v not in (None, "")}
        return rollout


_UNMEASURED: dict[str, Any] = dict.fromkeys(_MEASURES)
"""A count's steps or reward are a mean or a sum, and no one rollout's."""


def _across(table: Table, base: ImportedRollout, column: Column) -> ImportedRollout:
    name = cells.name(column.name)
    number = re.sub(r"\D", "", key_of(name))
    if table.across == "trial":
        return replace(base, number=int(number), extra=base.extra | {"trial": number})
    if table.across == "scene":
        return replace(base, scene=SceneName(cells.label(number)))
    return replace(base, task=name) if table.across == "task" else replace(base, policy=name)


def _title(table: Table, column: Column) -> str:
    first = next(each for each in table.columns if each.title == column.title)
    return column.title if column.title and first == column else f"{column.title}#{column.at + 1}"


def _scene(cell: str) -> str:
    if cells.is_blank(cell):
        raise ValueError("names no scene, though other rows do; give every row a scene, or none")
    return cells.label(cell)


def _real(cell: str) -> float | None:
    if not cells.is_blank(cell) and cells.real(cell) is None:
        raise ValueError("is not a number")
    return cells.real(cell)


def _share(table: Table, column: Column) -> Callable[[str], float | None]:
    """Under a header with %, a column of noughts and ones may still be shares of 1."""
    numbers = [cells.number(row.cells[column.at]) or 0 for row in table.rows]
    if "%" in column.title and max(numbers) == 1:
        raise InputError(f"{at(table.rows[numbers.index(1)], column)} {cells.TWO_SCALES}")
    return partial(cells.share, title=column.title)


def _as_ours(table: Table, places: dict[str, int]) -> None:
    """In trials.csv a scene's number holds only within its run, and its hash anywhere."""
    rows = [defaultdict(str, {t: row.cells[i] for t, i in places.items()}) for row in table.rows]
    hashes = {(r["run"], r["task"], r["scene"]): r["scene_hash"] for r in rows if r["scene_hash"]}
    for row, rollout in zip(rows, table.rollouts, strict=True):
        if rollout.scene:
            label = row["scene_label"] or rollout.scene.label
            # A scene that nobody has met yet has no hash, and pairs only within its table.
            unmet = digest(rows[0]["trial_id"], row["run"], label)
            rollout.scene = SceneName(
                label, hashes.get((row["run"], row["task"], row["scene"]), unmet)
            )
        if re.fullmatch("[0-9a-f]{16}", row["trial_id"]):
            rollout.trial_id, rollout.proof = row["trial_id"], (row["trial_id"], row["attempt"])
        rollout.count_of = cells.whole(row["count_of"]) or 0
        if row["status"] == "pending":
            rollout.end = rollout.marks = None


def _notes(table: Table, reader: ResultReader) -> Iterator[str]:
    titles = [column.name for column in reader.columns]
    if table.across:
        yield f"Each column from {titles[0]!r} to {titles[-1]!r} is a {table.across}."
    if reworded := [
        f"{column.name!r} as {role}"
        for role in ROLES
        for column in table.having(role)
        if role not in ("trial", "trials", "other") and not (table.across and role == "success")
        if key_of(role) not in key_of(column.title) or is_narrowed(column.title)
    ]:
        yield f"Read {', '.join(reworded)}."
    if reader.counts:
        yield "These are counts, which do not say which rollout was which."
    elif reader.graded:
        yield "Partial credit is kept as progression, and only full credit is a success."
    marks = Counter(each.marks and each.marks.success for each in table.rollouts)
    if marks[None] and not marks[False] and table.format == SHEET:
        yield "No failure is written down. If the empty cells are failures, give --blank failure."


def _left_aside(table: Table, others: Iterable[Column]) -> Iterator[str]:
    checks = table.having("checks", "trials", "rate", "failures")
    values = {c: table.values(c) for c in others if c not in checks}
    if kept := [column.name for column in values if values[column]]:
        yield f"Columns kept but not analysed: {', '.join(kept)}."
    if dividing := [
        f"{column.name} ({len(found)} values)"
        for column, found in values.items()
        if 1 < len(found) < len(table.rows) and column not in table.having("trial")
    ]:
        yield (
            f"The rows are pooled over {', '.join(dividing)}. To tell them apart, give "
            "--column ROLE=HEADER with the role policy, task, condition or scene."
        )
