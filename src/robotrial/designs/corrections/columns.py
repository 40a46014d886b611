"""Each trial's corrections in trials.csv, and each round of them in corrections.csv."""

from collections.abc import Iterator

from robotrial.analysis.listings import PLACE, columns_of, field, fields
from robotrial.analysis.trials import Column, Columns, Record, Trials, arranged
from robotrial.designs.corrections.analysis import fate, follow_up

_OF_ROLLOUT = ("safe", "severity", "prompt_tokens", "completion_tokens", "writing_s")


def _rounds(at: Record) -> int | None:
    return len(followed.rounds) if (followed := follow_up(at.row)) else None


def _fate(at: Record) -> str | None:
    return fate(followed) if (followed := follow_up(at.row)) else None


def _participant(at: Record) -> str | None:
    return at.trials.pool.person(at.row) or None


class Corrected(Columns):
    listings = {
        "trials": [
            Column("participant", str, _participant, after="wording"),
            Column("corrections", int, _rounds),
            Column("follow_up", str, _fate),
        ]
    }


def round_columns(trials: Trials) -> dict[str, Column]:
    def number(at: Record) -> int:
        rounds = followed.rounds if (followed := follow_up(at.row)) else ()
        return next(n for n, each in enumerate(rounds, start=1) if each is at.about)

    own = [
        field("row.counted.folder.name", str, "attempt"),
        *PLACE,
        Column("participant", str, _participant),
        Column("round", int, number),
        *fields("about", correction=str, by=str, author=str),
        field("about.blinded", bool, "broke_blinding"),
        Column("void_rollouts", int, lambda at: len(at.about.voids)),
        field("about.end.value", str, "end_reason"),
        field("about.success", bool),
    ]
    return arranged([own]) | {name: columns_of(trials)["attempts"][name] for name in _OF_ROLLOUT}


def round_records(trials: Trials) -> Iterator[Record]:
    for row in trials.pool.rows:
        rollouts = {each.attempt.folder: each.attempt for each in row.further}
        followed = follow_up(row)
        for each in followed.rounds if row.counted and followed else ():
            yield Record(trials, row, rollouts.get(each.folder) if each.folder else None, each)
