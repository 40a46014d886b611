"""The table of trials, as a test reads it."""

from robotrial.analysis import listings


def trial_rows(results):
    columns = listings.columns_of(results.trials)["trials"]
    values = listings.values(columns, listings.records(results.trials, "trials"))
    return [dict(zip(columns, row, strict=True)) for row in values]
