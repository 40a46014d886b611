"""A run as pandas data frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from robotrial.analysis import listings
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.store.run import Run

if TYPE_CHECKING:
    from robotrial.measures.safety import Profile

# Nullable types, so that an unknown success is NA and never False.
_DTYPES = {str: "string", int: "Int64", float: "Float64", bool: "boolean"}


@dataclass(frozen=True, eq=False)
class RunTables:
    """The evidence of a run. Unknown values are `pd.NA`.

    Attributes:
        trials: A row for each planned trial, as in trials.csv.
        attempts: A row for each attempt, the void ones too.
        verdicts: A row for each verdict ever given. `counts` marks those that stand.
    """

    trials: pd.DataFrame
    attempts: pd.DataFrame
    verdicts: pd.DataFrame
    _run: Run = field(repr=False)

    def trace(self, attempt: str | int, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each step, from the start at row 0. A vector's cells hold arrays.

        Args:
            attempt: A value of the `attempt` column, or the attempt's number.
        """
        for each in self._run.attempts:
            if str(attempt) in (each.folder.name, str(each.number)):
                trace = each.trace(columns).items()
                return pd.DataFrame({k: list(v) if v.ndim > 1 else v for k, v in trace})
        raise InputError(
            f"{self._run.folder} has no attempt {attempt!r}; see the column 'attempt' of .attempts"
        )


def load_tables(run: Run, profile: "Profile | None" = None) -> RunTables:
    run.refuse_if_blinded("so its tables stay closed")
    trials = Trials(pool_runs([run]), profile)

    def frame(listing: str) -> pd.DataFrame:
        columns = trials.shared(listings.columns_of)[listing]
        values = list(listings.values(columns, listings.records(trials, listing)))
        found = pd.DataFrame(values, columns=list(columns), dtype=object)
        return found.astype({name: _DTYPES[column.kind] for name, column in columns.items()})

    return RunTables(frame("trials"), frame("attempts"), frame("verdicts"), run)
