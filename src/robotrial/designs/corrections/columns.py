"""Each trial's corrections in trials.csv, and each round of them in corrections.csv."""

from collections.abc import Iterator

from robotrial.analysis.listings import PLACE, columns_of, field, fields
from robotrial.analysis.trials import Column, Columns, Record, Trials, arranged
from robotrial.designs.corrections.analysis import fate

_OF_ROLLOUT = ("safe", "severity", "prompt_tokens", "completion_tokens", "writing_s")


def _rounds(at: Record) -> int | None:
    return len(at.row.follow_up.rounds) if at.row.follow_up else None


class Corrected(Columns):
    listings = {
        "trials": [
            field("row.participant", str, after="wording"),
            Column("corrections", int, _rounds),
            Column("follow_up", str, lambda at: fate(f) if (f := at.row.follow_up) else None),
        ]
    }


def round_columns(trials: Trials) -> dict[str, Column]:
    def number(at: Record) -> int:
        rounds = at.row.follow_up.rounds if at.row.follow_up else ()
        return next(n for n, each in enumerate(rounds, start=1) if each is at.about)

    own = [
        field("row.counted.folder.name", str, "attempt"),
        *PLACE,
        field("row.participant", str),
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
        rollouts = {each.folder: each for each in row.corrected}
        for each in row.follow_up.rounds if row.counted and row.follow_up else ():
            yield Record(trials, row, rollouts.get(each.folder) if each.folder else None, each)
