"""In a study of corrections the participant is the unit: one person's trials are alike."""

from collections.abc import Sequence
from dataclasses import replace

from robotrial.analysis.pool import Row
from robotrial.designs.corrections.records import FollowUp
from robotrial.store.attempts.attempt import Attempt, read_attempt
from robotrial.study.plan import Plan

_STRATUM = "participants"


def by_participant(rows: Sequence[Row]) -> list[Row]:
    """One name in two runs is one person."""
    return [replace(row, stratum=_STRATUM, unit=row.participant) for row in rows]


def unlike_design(first: Plan, plan: Plan) -> str:
    """Why `plan` cannot be pooled with the first, if its participants are the reason."""
    if bool(first.participants) != bool(plan.participants):
        return "Only one of it and the first run has participants, so their units differ."
    if first.max_corrections != plan.max_corrections:
        return (
            f"It allows {plan.max_corrections} corrections a trial, and the first run "
            f"{first.max_corrections}."
        )
    return ""


def rollouts_of(follow_up: FollowUp) -> tuple[Attempt, ...]:
    folders = (path for each in follow_up.rounds for path in (*each.voids, each.folder))
    return tuple(filter(None, (read_attempt(path) for path in folders if path and path.is_dir())))
