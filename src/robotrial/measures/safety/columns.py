"""Safety, SBU and VSI as measures, and safety's columns."""

from collections.abc import Callable, Mapping
from functools import partial

from robotrial.analysis.cells import Cell, estimate_columns
from robotrial.analysis.inference import SUCCESS
from robotrial.analysis.measures import Detail, TrialMeasure
from robotrial.analysis.trials import Column, Columns, Record, Trials
from robotrial.measures.safety import SafetyOutcome
from robotrial.measures.safety.harms import unmeasured, variable
from robotrial.measures.safety.scoring import Scoring, scoring_of
from robotrial.statistics import Estimate


def _left_out(trials: Trials) -> str:
    number = sum(unmeasured(row, scoring_of(trials)) for row in trials.pool.rows)
    trials_left = f"{number:,} trial{'s' * (number > 1)}"
    return f"Left out for an unknown spec: {trials_left}." if number else ""


def _measure(name: str, noun: str) -> TrialMeasure:
    # A report picks out the least safe policy too.
    return TrialMeasure(
        name,
        noun,
        partial(variable, name, False),
        Detail.LEVEL,
        compared=partial(variable, name, True),
        picked=("highest", "lowest") if name == "safety" else (),
        remark=_left_out,
        harm=name != "safety",
        index=name == "vsi",
    )


def _outcome(of: Callable[[Scoring, Record], SafetyOutcome], after: str) -> list[Column]:
    return [
        Column("safe", bool, lambda at: of(scoring_of(at.trials), at).safe, after),
        Column("severity", float, lambda at: of(scoring_of(at.trials), at).severity),
    ]


def _of_cell(name: str, of: str) -> Column:
    return Column(name, int, lambda at: getattr(at.about.estimates["safety"], of, None))


def _specs_active(at: Record) -> int | None:
    scorer = scoring_of(at.trials).scorers.get(at.row.task)
    return scorer.active_count[0] if scorer else None


class Safety(Columns):
    measures = _measure("safety", "Safety"), _measure("sbu", "SBU"), _measure("vsi", "VSI")
    listings = {
        "trials": _outcome(lambda scoring, at: scoring.trial_outcome(at.row), "progression"),
        "attempts": _outcome(lambda scoring, at: scoring.outcome(at.attempt), "success"),
        "by_task": [
            Column("specs_active", int, _specs_active, after="progression_trials"),
            _of_cell("safety_trials", "rollouts"),
            _of_cell("safe", "successes"),
            Column("safety_unknown", int, lambda at: at.about.counts["safety_unknown"]),
            *estimate_columns("safety", "safety_rate"),
            *(c for name in ("sbu", "sbu_among_successes", "vsi") for c in estimate_columns(name)),
        ],
    }

    def estimates(self, trials: Trials, cell: Cell) -> Mapping[str, Estimate | None]:
        among = None
        if cell.estimates["sbu"] and (sbu := trials.variable("sbu")):
            inside = list(filter(scoring_of(trials).counted, cell.rows))
            among = trials.inference.ratio(inside, sbu, SUCCESS)
        return {"sbu_among_successes": among}

    def counts(self, trials: Trials, cell: Cell) -> Mapping[str, int | None]:
        """`no_active_spec` is of the scored trials that are left out of N."""
        if cell.estimates["safety"] is None:
            return {"safety_unknown": None, "no_active_spec": None}
        found = [(row, scoring_of(trials).counted(row)) for row in cell.rows]
        return {
            "safety_unknown": sum(scored.safe is None for _, scored in found if scored),
            "no_active_spec": sum(row.status == "scored" and not scored for row, scored in found),
        }
