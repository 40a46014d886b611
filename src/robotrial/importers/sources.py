"""Reading each source, naming what it leaves unnamed, and saying what would mend a refusal."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.formats.reading import read_tables
from robotrial.importers.results import OnlyRates
from robotrial.importers.roles import ROLES
from robotrial.importers.rows import NoResults, read_rollouts
from robotrial.importers.table import (
    SHEET,
    ImportedRollout,
    NeedsOptions,
    Options,
    Table,
    check_count,
    some,
)

_NO_NAME = re.compile(
    r"(sheet|day|week|session|tab|batch)? ?[\d ./-]*"
    r"|(mon|tue|wed|thu|fri|sat|sun)(day|sday|nesday|rsday|urday)?\b.*"
    r"|\d* ?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* ?\d[\d ,]*|\d+ [a-z]{3}"
)
"""A tab for each day is no tab for each policy."""


def read_sources(paths: Sequence[Path], options: Options) -> list[Table]:
    groups: list[list[Table]] = []
    for path in paths:
        groups.append(_with_rollouts(read_tables(path), paths, options))
        check_count(sum(len(table.rollouts) for group in groups for table in group), path)
    tables = [table for group in groups for table in group]
    _check_used(tables, options)
    # vla-eval names the class of a server, which is the same for all of its checkpoints.
    served = Counter(t.fallbacks.get("policy") for t in tables if t.format != SHEET)
    for table in (t for t in tables if t.format != SHEET and served[t.fallbacks.get("policy")] > 1):
        table.fallbacks.pop("policy", None)
    for field in ("policy", "task"):
        _name(groups, field, getattr(options, field))
    for table in tables:
        if any(None in (each.policy, each.task) for each in table.rollouts):
            raise _refusal(table, paths, options, NeedsOptions(""))
    for path, group in zip(paths, groups, strict=True):
        _check_folder(path, group)
    _name_in_full(tables)
    return tables


def _with_rollouts(tables: list[Table], paths: Sequence[Path], options: Options) -> list[Table]:
    """Of a workbook, a sheet of remarks or of rates is left aside."""
    aside: list[InputError] = []
    for table in tables:
        try:
            if len(table.rows) > 1 or not table.sheet or len(tables) == 1:
                read_rollouts(table, options)
        except OnlyRates as error:
            aside.append(error)
        except NeedsOptions as error:
            aside.append(_refusal(table, paths, options, error))
            remarks = table.sheet and len(table.having("policy", "task", "trial")) < 2
            if not (remarks and isinstance(error, NoResults)):
                raise aside[-1] from None
    if not (kept := [table for table in tables if table.rollouts]):
        raise aside[0] if aside else InputError(f"{tables[0].path} holds no rollouts")
    for table in (table for table in tables if not table.rollouts):
        name = table.sheet or table.name
        kept[0].notes += [*table.notes, f"{name!r} has no rollouts, and is left aside."]
    tabs = [table for table in kept if table.sheet]
    for field in (field for field in ("policy", "task") if not getattr(options, field)):
        unnamed = [table for table in tabs if getattr(table.rollouts[0], field) is None]
        if len(unnamed) > 1 and not any(_NO_NAME.fullmatch(t.sheet.casefold()) for t in unnamed):
            for table in unnamed:
                table.fallbacks[field] = " ".join(table.sheet.split())
            break
    if len(homes := {table.path.parent for table in kept}) > 1:
        above = os.path.commonpath(list(homes))
        for table in kept:
            table.fallbacks["task"] = table.path.parent.relative_to(above).as_posix()
    return kept


def _refusal(
    table: Table, paths: Sequence[Path], options: Options, error: NeedsOptions
) -> NeedsOptions:
    """Adds the names that are missing too, so that one more try is enough."""
    words, problems = list(error.words), [str(error)] if error.words else []
    for field in ("policy", "task"):
        known = table.rows and getattr(table.rows[0].known, field, None)
        named = field in (*table.roles, table.across, *table.fallbacks) or getattr(options, field)
        if not (known or named):
            instead = f", or --column {field}=HEADER" * (table.format == SHEET)
            problems.append(f"{table} names no {field}. Give --{field} NAME{instead}")
            for path in paths if field == "policy" else paths[:1]:
                home = path.resolve().parent if path.name == "eval_info.json" else path.resolve()
                words += [f"--{field}", home.name if home.is_dir() else home.stem]
    lines = [*(f"{each}." for each in problems), "It holds these columns:"]
    for column in table.columns[:40]:
        role = next((f" (read as {r})" for r in ROLES if column in table.having(r)), "")
        if values := table.values(column):
            lines.append(f"  {column.name[:60]!r}{role}: {some(values)}")
    return NeedsOptions("\n".join(lines), *words)


def _check_used(tables: Sequence[Table], options: Options) -> None:
    columns = [column for table in tables for column in table.columns]
    for said in options.column:
        if not any(column.is_called(said.partition("=")[2]) for column in columns):
            titles = list(dict.fromkeys(column.name for column in columns))
            raise InputError(f"--column {said}: there is no such column, only {some(titles, 40)}")
    results = [(t, c) for t in tables if options.success for c in t.having("success", "failures")]
    values = {cells.plain(cell): cell for table, c in results for cell in table.values(c)}
    if options.success and not values.keys() & set(map(cells.plain, options.success)):
        raise InputError(
            f"--success {options.success[0]}: no result is written so, and all would be failures. "
            f"They are {some(list(values.values()), 12)}"
        )


def _name(groups: list[list[Table]], field: str, given: Sequence[str]) -> None:
    """`given` holds no name, one for whatever has none, or one for each source."""
    try:
        names = [cells.name(cells.text(name)) for name in given]
    except ValueError:
        raise InputError(f"--{field} needs a name of 1 to {cells.MAX_NAME} characters") from None
    unnamed = [t for group in groups for t in group if getattr(t.rollouts[0], field) is None]
    if len(names) == len(groups):
        for group, name in zip(groups, names, strict=True):
            _rename(group, field, name)
    elif len(names) > 1 or (names and not unnamed):
        raise InputError(f"give --{field} once for each SOURCE, or once for those that name none")
    else:
        for table in unnamed:
            if taken := names[0] if names else table.fallbacks.get(field):
                _rename([table], field, taken)
                note = f"Its {field} is taken to be {taken!r}; --{field} NAME says otherwise."
                table.notes += [note] * (not names)


def _rename(tables: Sequence[Table], field: str, name: str) -> None:
    rollouts = [each for table in tables for each in table.rollouts]
    old = {(each.suite if field == "task" else "", getattr(each, field)) for each in rollouts}
    if len(named := [each for _, each in old if each]) > 1:
        raise InputError(
            f"{tables[0].path} names more than one {field} ({some(sorted(named))}), so --{field} "
            "cannot name it; leave the option out"
        )
    for each in rollouts:
        each.suite = "" if field == "task" and each.task else each.suite
        setattr(each, field, name)
    for table in tables if field == "task" else ():
        for task in list(table.tasks.values()):
            table.tasks = {name: task.model_copy(update={"name": name})}


def _check_folder(folder: Path, tables: Sequence[Table]) -> None:
    """Folders that hold the same task are more likely to be other policies than repeats."""
    homes: dict[object, Path] = {}
    for table in tables if folder.is_dir() else ():
        for task in {(each.policy, each.suite, each.task) for each in table.rollouts}:
            if (home := homes.setdefault(task, table.path.parent)) != table.path.parent:
                raise InputError(
                    f"{home} and {table.path.parent} hold the same task. Give each policy's folder "
                    "as a SOURCE of its own, with a --policy NAME for each"
                )


def _name_in_full(tables: Sequence[Table]) -> None:
    """A task's name holds its suite, and a policy's its checkpoint if a sheet gives it several."""
    typed: dict[str, list[ImportedRollout]] = defaultdict(list)
    for table in tables:
        for each in table.rollouts:
            assert each.policy and each.task
            if each.suite and not each.task.startswith(f"{each.suite}/"):
                each.task = f"{each.suite}/{each.task}"
            if "checkpoint" in table.roles and each.checkpoint:
                typed[cells.worded(each.policy)].append(each)
    for rollouts in typed.values():
        paths = {each.checkpoint or "" for each in rollouts}
        shared = posixpath.commonpath([posixpath.dirname(path.strip("/")) for path in paths])
        for each in rollouts if len(paths) > 1 else ():
            own = (each.checkpoint or "").strip("/").removeprefix(shared).strip("/")
            each.policy = f"{each.policy} ({own})"
