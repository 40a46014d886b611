"""The same results twice. Only what is provably one rollout counts once, and doubt is refused."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from operator import attrgetter

from robotrial.core.errors import InputError
from robotrial.importers.cells import folded
from robotrial.importers.table import SHEET, ImportedRollout, NeedsOptions, Options, Table
from robotrial.statistics.copies import could_be_corrected, lined_up, log_chance

_UNLIKELY, _ALL_BUT_IMPOSSIBLE = math.log(0.01), math.log(1e-6)
_Match = tuple[ImportedRollout, ImportedRollout]
_Tallies = dict[tuple[str | None, str | None], Counter[bool]]


def count_once(tables: Sequence[Table], options: Options) -> None:
    if len(tables) == 1:
        return
    seen: dict[object, Table] = {}
    for table in tables:
        place = table.path.resolve(), table.sheet, table.rollouts[0].policy, table.rollouts[0].task
        if (first := seen.setdefault(place, table)) is not table:
            raise InputError(f"{table.path} is the same as {first.path}; give it once")
    _drop_proven(tables)
    if options.distinct:
        return
    _drop_summaries(tables)
    sheets = [(t, _in_order(t.rollouts)) for t in tables if t.format == SHEET and t.rollouts]
    for (first, ours), (second, theirs) in combinations(sheets, 2):
        matches = lined_up(ours, theirs, _place)
        whole = 0 < len(matches) == len(ours) == len(theirs) and _is_copy(matches)
        if copied := matches if whole else _copied(matches):
            raise NeedsOptions(
                f"{copied[0][1].where}: this and {len(copied) - 1:,} more repeat the results of "
                f"{first}, row for row, and may be a copy. Give them once or, if they are other "
                "rollouts, say so.",
                "--distinct",
            )
        if matches and all(_agree(each) and not _dated_apart(each) for each in matches):
            second.notes.append(
                f"{len(matches):,} result(s) match those of {first.sheet or first.name}, as chance "
                "may have it. Both are counted."
            )


def _drop_proven(tables: Sequence[Table]) -> None:
    seen: dict[object, tuple[Table, ImportedRollout]] = {}
    for table in tables:
        kept = []
        for each in table.rollouts:
            key = each.policy, each.task, each.proof
            home, first = seen.setdefault(key, (table, each)) if each.proof else (table, each)
            if home is table:
                kept.append(each)
            elif not _agree((first, each)):
                raise InputError(
                    f"{each.where}: the rollout of {first.where}, with another result; remove one"
                )
        if dropped := len(table.rollouts) - len(kept):
            table.notes.append(
                f"{dropped:,} rollout(s) are in an earlier source too, and count once."
            )
        table.rollouts = kept


def _tallies(tables: Iterable[Table]) -> _Tallies:
    found: _Tallies = defaultdict(Counter)
    for each in (each for table in tables for each in table.rollouts):
        found[each.policy, each.task].update([each.marks.success] if each.marks else [])
    return found


def _pooled(tallies: _Tallies) -> Counter[bool]:
    return sum(tallies.values(), Counter())


def _drop_summaries(tables: Sequence[Table]) -> None:
    """Counts beside the rollouts of the same policy and task may be their totals."""
    counts = [table for table in tables if table.rollouts and table.rollouts[0].count_of]
    listed = _tallies(table for table in tables if counts and table not in counts)
    for table in counts:
        stated = _tallies([table])
        if all(listed.get(cell) == tally for cell, tally in stated.items()):
            table.rollouts = []
            table.notes.append("These counts are the totals of the other rollouts, and agree.")
        elif stated.keys() & listed.keys() or (table.sheet and _pooled(stated) == _pooled(listed)):
            raise NeedsOptions(
                f"{table} may count rollouts that are given too, but by policy and task they "
                "differ. If it sums them up, mend or hide it. If it counts others, say so.",
                "--distinct",
            )


def _in_order(rollouts: Iterable[ImportedRollout]) -> list[ImportedRollout]:
    """Rows that are numbered go by their numbers, however the sheet was sorted."""
    return sorted((each for each in rollouts if each.marks), key=attrgetter("number"))


def _place(each: ImportedRollout) -> Hashable:
    scene = each.scene and folded(each.scene.label)
    return each.policy, each.task, scene, each.seed, each.condition, each.count_of


def _is_copy(matches: list[_Match]) -> bool:
    """Whether they may be one sheet, sorted or saved again. Two perfect days may be, too."""
    unmatched = Counter((a.policy, a.task, _result(a)) for a, _ in matches)
    unmatched.subtract((b.policy, b.task, _result(b)) for _, b in matches)
    numbered = any(a.number or a.scene for a, _ in matches)
    alike = all(map(_agree, matches)) if numbered else not any(unmatched.values())
    return alike and not any(map(_dated_apart, matches))


def _copied(matches: list[_Match]) -> list[_Match]:
    """Those that agree beyond chance: all, or one policy's that were pasted in as a baseline."""
    matches = [
        (a, b)
        for a, b in matches
        if not (a.proof and b.proof and a.proof != b.proof and not a.trial_id)
    ]
    by_policy = defaultdict(list)
    for match in matches:
        by_policy[match[0].policy].append(match)
    for part in (matches, *by_policy.values()):
        agreeing = list(filter(_agree, part))
        exact = len(agreeing) == len(part) and not any(map(_dated_apart, part))
        # An export rewrites dates, and a copy may have been corrected since.
        close = could_be_corrected(len(agreeing), len(part)) and not any(
            a.count_of for a, _ in part
        )
        bound = _UNLIKELY if exact else _ALL_BUT_IMPOSSIBLE
        if (exact or close) and log_chance(map(_shared_result, agreeing)) < bound:
            return agreeing
    return []


def _result(rollout: ImportedRollout) -> tuple[object, ...]:
    scores = (
        getattr(rollout.marks, each, None) for each in ("success", "goal_recall", "progression")
    )
    return *scores, rollout.steps


def _agree(match: _Match) -> bool:
    """In all that both hold, so that a column added since makes no difference."""
    return all(a == b or None in (a, b) for a, b in zip(*map(_result, match), strict=True))


def _dated_apart(match: _Match) -> bool:
    """Whether a column such as `date` tells them apart."""
    a, b = (each.extra for each in match)
    return any(a[title] != b[title] for title in a.keys() & b.keys())


def _shared_result(match: _Match) -> tuple[Hashable, Hashable]:
    shared = tuple(a if a == b else None for a, b in zip(*map(_result, match), strict=True))
    return (match[0].policy, match[0].task), shared
