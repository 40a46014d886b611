"""Finding a table's header, and which of its columns mean what."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations

from robotrial.core.errors import InputError
from robotrial.importers import cells
from robotrial.importers.table import MAX_COLUMNS, SHEET, Column, NeedsOptions, Options, Row, Table

_ID = "(?:name|label|id|idx|ix|index|number|num|nr|no|nº|n)?"
_MANY = "(?:n|num|numberof|noof|total|eval)?"
_TRIES = "(?:trials|rollouts|episodes|attempts|runs)"
ROLES: dict[str, tuple[str, ...]] = {
    "policy": ("policy", "policyname", f"{_ID}policy{_ID}", f"(model|method){_ID}", "algo(rithm)?"),
    "checkpoint": (
        "((policy|model)?(checkpoint|ckpt)|(policy|model)(version|variant))(path|name|id|step)?",
    ),
    "task": ("task", "taskname", f"{_ID}task{_ID}", f"env(ironment)?{_ID}"),
    "suite": (f"((task)?suite|benchmark|taskgroup){_ID}",),
    "scene": (
        "scene",
        f"{_ID}scene{_ID}",
        f"(init|initial|start)(state|pos|position|pose|config|condition){_ID}|init{_ID}"
        "|(layout|placement)(id|idx|index)",
        "(env|episode|reset)seed",
    ),
    "trial": (f"(trial|rollout|episode|ep|repeat|repetition|attempt){_ID}|runnumber|id|no|#",),
    "seed": ("seed", f"{_ID}seed{_ID}"),
    "condition": ("condition", f"{_ID}condition{_ID}"),
    "instruction": ("instruction", "prompt", "language(instruction)?|taskdescription"),
    "success": (
        "success",
        "(is|task|episode|final)?success(ful|yn|yesno|flag)?",
        f"{_MANY}success(es|ful{_TRIES}?|count)?",
        "result|outcome|verdict|succeeded",
        "ok|pass(ed)?|solved|(pass|success)(or)?fail(ure)?",
        "score",
    ),
    "failures": (f"{_MANY}fail(s|ed|ure|ures)?",),
    "trials": (f"{_MANY}{_TRIES}|(trial|episode)count", "n|total|count"),
    "rate": ("(success)?rate(percent|pct)?|sr|success(percent|percentage|pct)|pcsuccess",),
    "goal_recall": ("goalrecall",),
    "progression": ("progression", "(task)?progress"),
    "steps": ("steps", "(n|num|numberof|noof|time)steps|episodelength"),
    "duration_s": ("duration(s|sec|seconds)|elapsed(s|sec)",),
    "sum_reward": ("(sum|total|episode)reward",),
    "max_reward": ("maxreward",),
    "failure_mode": ("failuremode", "failure(reason|type)"),
    "note": ("notes?|comments?",),
    "other": (),
}
"""The headers of each role, without spaces or marks. Looser words follow the proper one, and count
only where no column has a better."""
NAMES = ("policy", "checkpoint", "suite", "task", "condition")
NAMES_A_RESULT = re.compile("succe|result|outcome|verdict", re.IGNORECASE)
"""Part of a header that may be the success, and is no name of a policy or task."""
_JOINED = ("suite", "trial", "note")
"""Several columns of these are read together. Of any other role, they are refused."""
_OF_A_PROGRAM = ("success", "goal_recall", "progression", "note")
_NUMBERED = re.compile(r"(trial|rollout|episode|ep|run|attempt|t|scene|)([0-9]{1,6})")
_WORD = re.compile(r"[^\W_]+")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_LEGEND_WORD = re.compile(
    r"\d+|y|n|yes|no|t|f|true|false|p|s|pass|fail|failure|success|bool|boolean|binary|or|out|of|to"
    r"|percent"
)
_QUANTITY = re.compile(r"[(\[] ?[\d.,]+ ?(?:s|%|percent|(?:out )?of \d+)? ?[)\]]")


def key_of(title: str) -> str:
    """`Goal recall (%)` and `goal_recall` are `goalrecall`."""
    return "".join(_WORD.findall(_BRACKETED.sub("", cells.folded(title[:200])))) or title[:1]


@lru_cache(maxsize=4096)
def role_of(title: str) -> tuple[str, int] | None:
    """With how loose a word for it the title is."""
    key = key_of(title)
    found = (
        (role, n) for role in ROLES for n, word in enumerate(ROLES[role]) if re.fullmatch(word, key)
    )
    return next(found, None)


def is_narrowed(title: str) -> bool:
    """Whether brackets say which one is meant, as `(grasp)` or `(30 s)`, and not its legend."""
    bracketed = " ".join(_BRACKETED.findall(cells.folded(title[:200])))
    words = _WORD.findall(bracketed)
    return bool(_QUANTITY.search(bracketed)) or not all(map(_LEGEND_WORD.fullmatch, words))


def named_in(titles: Iterable[str]) -> set[str]:
    return {found[0] for title in titles if title[:1] > "9" and (found := role_of(title))}


def find_header(top: Sequence[Row], said: Sequence[str] = ()) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, by its roles and its width, and its place."""
    headers = {cells.folded(each.partition("=")[2]) for each in said}
    fits = []
    for row in top:
        titles = list(filter(None, row.cells[:MAX_COLUMNS]))
        named = len(named_in(titles)) + len(headers & set(map(cells.folded, titles)))
        fits.append((named, min(len(titles), 2)))
    return (max(fits), fits.index(max(fits))) if fits else ((0, 0), 0)


def assign_roles(table: Table, options: Options) -> None:
    """What `--column` says stands, and the headers give the rest."""
    for said in options.column:
        role, _, header = (part.strip() for part in said.partition("="))
        if role not in ROLES or not header:
            raise InputError(
                f"--column {said}: write ROLE=HEADER, with a role of {', '.join(ROLES)}"
            )
        found = [column for column in table.columns if column.is_called(header)]
        if found and found[0] not in table.having(role):
            table.roles.setdefault(role, []).append(found[0])
    table.said, free = set(table.roles), table.free()
    for role in (role for role in ROLES if role not in table.said):
        if table.format != SHEET:
            ranked = [(0, c) for c in free if c.title == role and role in _OF_A_PROGRAM]
        else:
            ranked = sorted((r[1], c) for c in free if (r := role_of(c.title)) and r[0] == role)
        if not ranked:
            continue
        best = [column for rank, column in ranked if rank == ranked[0][0]]
        rivals = [column for _, column in ranked] if is_narrowed(best[0].title) else best
        if len(rivals) > 1 and role not in _JOINED:
            _check_apart(table, rivals)
            raise NeedsOptions(
                f"{table}: {rivals[0]} and {rivals[1]} could each be the {role}. Say which",
                *("--column", f"{role}={rivals[0].title}"),
            )
        table.roles[role] = best
    if table.format == SHEET:
        _find_grid(table, options)


def _find_grid(table: Table, options: Options) -> None:
    """Results may lie in a column for each trial, scene, policy or task."""
    roles, said = table.roles, "success" in table.said
    if "policy" not in roles and "checkpoint" in roles:
        roles["policy"] = roles.pop("checkpoint")
    free = [column for column in table.free() if column.title]
    sums = [column for column in free if cells.is_total(column.title)]
    results = _holding_results(table, [column for column in free if column not in sums])
    lacking = [r for r in ("policy", "task") if r not in roles and not getattr(options, r)]
    numbered = _numbered(roles["success"] if said else free)
    if said and len(numbered) < len(roles["success"]):
        grid, across = roles["success"], "task" if "policy" in roles or options.policy else "policy"
    elif numbered and (said or "success" not in roles or set(numbered) & set(results)):
        grid, across = numbered, "scene" if "scene" in key_of(numbered[0].title) else "trial"
    elif lacking and not table.having("success", "failures", "rate"):
        # A policy that never succeeded has an empty column, where only successes are ticked.
        ticks = all(cells.success(cell) for column in results for cell in table.values(column))
        grid = [c for c in free if c in results or (ticks and results and not table.values(c))]
        across = lacking[0]
        if any(NAMES_A_RESULT.search(column.title) for column in grid):
            return
    else:
        return
    if len(grid) > 1:
        _check_apart(table, grid)
        for column in (each for each in grid if not said and _is_derived(each, grid)):
            raise NeedsOptions(
                f"{table}: {column} looks like a comparison of other columns. Leave it aside",
                *("--column", f"other={column.title}"),
            )
        stated = [] if said else table.having("success")
        roles["checks"] = [*stated, *roles.pop("rate", []), *sums]
        roles["success"], table.across = grid, across
        own = table.having("goal_recall", "progression", "steps", "failure_mode")
        for column in (column for column in own if column not in grid):
            raise NeedsOptions(
                f"{table}: {column} cannot be shared by the rollouts of a row. Leave it aside",
                *("--column", f"other={column.title}"),
            )


def _is_derived(column: Column, grid: Sequence[Column]) -> bool:
    title = cells.folded(column.title[:200])
    sides = [side.strip() for side in re.split(r"[->]|\bvs\b\.?|\bminus\b", title)]
    both = len(sides) == 2 and all(any(c.is_called(side) for c in grid) for side in sides)
    return both or bool(re.fullmatch("diff(erence)?|delta|δ|gain|gap|improvement", key_of(title)))


def _check_apart(table: Table, columns: Sequence[Column]) -> None:
    for first, second in combinations(columns, 2):
        if first.is_called(second.name):
            raise InputError(
                f"{table}: {first} and {second} have the same header. If a row above tells them "
                "apart, give each of its names rows of its own, under a column such as policy"
            )


def _holding_results(table: Table, columns: Sequence[Column]) -> list[Column]:
    """Most of such a column's cells do, so that one slip is refused and does not hide it."""
    values = {c: [v for v in table.values(c) if not cells.is_blank(v)] for c in columns}
    fractions = any(cells.out_of(cell) for each in values.values() for cell in each)

    def is_result(cell: str, title: str) -> bool:
        if (number := cells.number(cell)) is not None:
            return number <= 1 or "trials" in table.roles
        if fractions and (cells.is_date(cell) or re.search(r"\d/\d", cell)):
            return not re.search("date|day|time|when", title, re.I)
        known = cells.success(cell) is not None or cells.out_of(cell)
        return bool(known or cell in tuple("xXoO○") or cell.endswith("%"))

    return [
        column
        for column, found in values.items()
        if 2 * sum(is_result(cell, column.title) for cell in found) >= len(found) > 0
    ]


def _numbered(columns: Sequence[Column]) -> list[Column]:
    """Counting up tells `1` and `2`, or `ep 1` and `ep 2`, from training steps or epochs."""
    matches = ((_NUMBERED.fullmatch(key_of(column.title)), column) for column in columns)
    found = sorted((int(match[2]), match[1], column) for match, column in matches if match)
    if len(found) < 2 or len({word for _, word, _ in found}) > 1:
        return []
    first, word, _ = found[0]
    counted = first <= 1 and all(n == first + i for i, (n, *_) in enumerate(found))
    return [column for *_, column in found] if counted or len(word) > len("run") else []
