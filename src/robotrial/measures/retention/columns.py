"""Retained success as a measure, and whether each trial's goal lasted."""

from robotrial.analysis.inference import achievement
from robotrial.analysis.listings import field
from robotrial.analysis.measures import Detail, TrialMeasure
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Columns
from robotrial.measures.retention.keys import RetentionPlan


def planned(row: Row) -> bool:
    """Whether its plan holds still after a goal is attained."""
    return RetentionPlan.of(row.plan).retention


def _retained_success(row: Row) -> bool | None:
    success = row.success if planned(row) else None
    return None if success is None else success and row.retained is True


RETAINED = achievement(_retained_success)
"""A success that was seen to last. Leaving the unseen out would drop successes alone."""


class Retained(Columns):
    measures = (TrialMeasure("retained", "retained success", lambda _: RETAINED, Detail.NONE),)
    listings = {"trials": [field("row.retained", bool, after="run")]}
