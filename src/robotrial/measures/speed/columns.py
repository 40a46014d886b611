"""Speed in the table of trials."""

from robotrial.analysis.cells import mean_columns
from robotrial.analysis.inference import Variable
from robotrial.analysis.measures import Detail, TrialMeasure
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Columns, Trials
from robotrial.measures.speed.times import speed


def _variable(trials: Trials) -> Variable:
    """A run's task has speeds only if all its successes have times. Its failures would otherwise
    count alone, and a policy would look slower for having succeeded."""
    pool = trials.pool
    found = {
        id(row.counted): (row, speed(row.plan, pool.host, pool.tasks[row.task], row.counted))
        for row in pool.rows
        if row.counted and row.success is not None
    }
    untimed = {(row.run, row.task) for row, value in found.values() if value is None}
    values = {key: x for key, (row, x) in found.items() if (row.run, row.task) not in untimed}

    def of(row: Row) -> float | None:
        return values.get(id(row.counted))

    def cautious(row: Row) -> float | None:
        timed = not row.control and (row.run, row.task) not in untimed
        return 0.0 if row.charged and timed else of(row)

    return Variable(of, True, cautious)


SPEED = TrialMeasure("speed", "speed", _variable, Detail.TASK, apart=True)


class Speed(Columns):
    measures = (SPEED,)
    listings = {"trials": [SPEED.column()], "by_task": mean_columns(SPEED.name)}
