"""Recordings that complete one another.

A recording has a trial for each episode as it came, so one that was cut short and played again
has two. They are one trial, with a void attempt and a counted one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from robotrial.analysis.pool import GivenRun, Row, grouped
from robotrial.study.plan import RECORDED


def replayed_joined(rows: Sequence[Row], sources: Iterable[GivenRun]) -> list[Row]:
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
