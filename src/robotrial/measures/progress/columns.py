"""The share of a task's goal conditions that were met, and of its rubric that was completed."""

from robotrial.analysis.cells import mean_columns
from robotrial.analysis.inference import achievement
from robotrial.analysis.listings import field
from robotrial.analysis.measures import TrialMeasure
from robotrial.analysis.trials import Columns


def _marked(name: str) -> TrialMeasure:
    variable = achievement(lambda row: getattr(row.marks, name, None), graded=True)
    return TrialMeasure(name, name.replace("_", " "), lambda _: variable)


GOAL_RECALL, PROGRESSION = _marked("goal_recall"), _marked("progression")
_MEANS = [*mean_columns(GOAL_RECALL.name, "success_method"), *mean_columns(PROGRESSION.name)]


class Progress(Columns):
    measures = GOAL_RECALL, PROGRESSION
    listings = {
        "trials": [GOAL_RECALL.column(after="success"), PROGRESSION.column()],
        "verdicts": [
            field("about.marks.goal_recall", float, after="success"),
            field("about.marks.progression", float),
        ],
        "by_task": _MEANS,
        "by_prompt": _MEANS,
    }
