"""Which goals a fixture's trial attained, and which distinct scene it is of."""

from robotrial.analysis.trials import Column, Columns, Record, Trials


def _attained(at: Record) -> str | None:
    return at.row.attained_text if at.row.marks else None


def _distinct_scenes(trials: Trials) -> dict[str | None, int]:
    if not trials.pool.has_rivals:
        return {}
    units = dict.fromkeys(row.unit for row in trials.pool.rows)
    return {unit: number for number, unit in enumerate(units)}


class Attainment(Columns):
    listings = {
        "trials": [
            Column("attained", str, _attained, after="retained"),
            Column(
                "distinct_scene",
                int,
                lambda at: at.trials.shared(_distinct_scenes).get(at.row.unit),
            ),
        ]
    }
