"""Declared measures in the table of trials."""

from dataclasses import replace
from functools import partial

from robotrial.analysis import listings
from robotrial.analysis.cells import mean_columns
from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.analysis.trials import Columns, features
from robotrial.core.errors import InputError
from robotrial.core.measure import Measure
from robotrial.measures.declared.keys import DeclaredAnalysis
from robotrial.measures.declared.loading import bounds, declared, load_stored
from robotrial.measures.declared.values import variable
from robotrial.study.plan import PlanSettings


class Declared(Columns):
    def __init__(self, plan: PlanSettings) -> None:
        self.found: dict[str, Measure] = {}
        """By the plan's word for it, like `missing`, which says why."""
        self.missing: dict[str, str] = {}
        taken = names_in_use(plan) if declared(plan) else set()
        for reference in declared(plan):
            try:
                self.found[reference] = load_stored(reference, taken)
                taken.add(self.found[reference].name)
            except InputError as error:
                self.missing[reference] = str(error)
        self.measures = list(map(_of_trials, self.found.values()))
        kinds = (bool if each.scale == "binary" else float for each in self.found.values())
        means = [column for each in self.measures for column in mean_columns(each.name)]
        self.listings = {
            "trials": [each.column(kind) for each, kind in zip(self.measures, kinds, strict=True)],
            "by_task": means,
            "by_prompt": means,
        }


def names_in_use(plan: PlanSettings) -> set[str]:
    """Those of robotrial's own columns and measures."""
    analysis = DeclaredAnalysis().into(plan.analysis)
    own = features(plan.model_copy(update={"analysis": analysis}))
    tables = listings.columns(own)
    columns = {name for table in ("trials", "by_task", "by_prompt") for name in tables[table]}
    return columns | {measure.name for each in own for measure in each.measures}


def _of_trials(measure: Measure) -> TrialMeasure:
    noun = measure.title or measure.name.replace("_", " ")
    # "Peak force" goes into sentences, and "SPARC" stays as it is.
    noun = noun.lower() if noun[1:].islower() else noun
    given = measure.name, noun, partial(variable, measure)
    if measure.scale == "number":
        made: TrialMeasure = Number(*given, bounds=bounds(measure), unit=measure.unit)
    else:
        made = TrialMeasure(*given)
    harm = not measure.higher_is_better
    return replace(
        made, picked=("lowest" if harm else "highest",), harm=harm, apart=True, group="measures"
    )
