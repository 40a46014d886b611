"""In a study of corrections the participant is the unit: one person's trials are alike."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from robotrial.analysis.pool import Further, Pool, Row, Units
from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.records import FollowUp, read_corrected
from robotrial.store.attempts.attempt import read_attempt

PARTICIPANTS = Units(
    "participant", "participant", "The participant was the unit of analysis.", within_tasks=False
)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Followed(Row):
    follow_up: FollowUp | None


def follow_up(row: Row) -> FollowUp | None:
    """Of an agent's scored trial in a study of corrections."""
    return row.follow_up if isinstance(row, _Followed) else None


def by_participant(pool: Pool) -> Iterator[Row]:
    """The rows, with what followed each. One name in two runs is one person."""
    runs = {
        source.number: (CorrectionsPlan.of(source.run.plan), read_corrected(source.run))
        for source in pool.sources
        if source.pooled
    }
    for row in pool.rows:
        plan, follow_ups = runs[row.run]
        followed = follow_ups.get(row.trial.id)
        values = {field.name: getattr(row, field.name) for field in fields(row)}
        values |= {"stratum": "participants", "unit": plan.participant(row.trial)}
        values["further"] = tuple(_rollouts(followed)) if followed else ()
        yield _Followed(**values, follow_up=followed)


def _rollouts(followed: FollowUp) -> Iterator[Further]:
    for number, each in enumerate(followed.rounds, start=1):
        told = f"correction {number}", bool(each.success), f"{each.author}: {each.correction}"
        for path in (*each.voids, each.folder):
            if path and path.is_dir() and (attempt := read_attempt(path)):
                yield Further(attempt, *told) if path == each.folder else Further(attempt)
