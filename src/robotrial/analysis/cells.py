"""The scores of one policy on a set of trials: a task, a prompt, or the whole study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from robotrial.analysis.accounting import Tally, tally
from robotrial.analysis.inference import GOAL_RECALL, PROGRESSION, SUCCESS, Inference, Measure
from robotrial.analysis.pool import Row
from robotrial.measures.safety.harms import Harms, harms, measures
from robotrial.measures.safety.scoring import Scoring
from robotrial.statistics import Estimate

_RANKED = {"success": SUCCESS, "goal_recall": GOAL_RECALL, "progression": PROGRESSION}


@dataclass(frozen=True)
class Cell:
    tally: Tally
    success: Estimate
    goal_recall: Estimate
    progression: Estimate
    harms: Harms | None
    """None where safety is not measured."""
    mean_steps: float | None = None
    """Like `mean_duration_s`, over the counted attempts that have one, failures included."""
    mean_duration_s: float | None = None


def cell(rows: Sequence[Row], inference: Inference, scoring: Scoring | None = None) -> Cell:
    results = [row.counted.result for row in rows if row.counted and row.counted.result]
    return Cell(
        tally(rows),
        inference.estimate(rows, SUCCESS),
        inference.estimate(rows, GOAL_RECALL),
        inference.estimate(rows, PROGRESSION),
        harms(rows, scoring, inference) if scoring and scoring.scorers else None,
        mean_steps=_mean(result.steps for result in results),
        mean_duration_s=_mean(result.duration_s for result in results),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def side_by_side(
    rows: Mapping[str, Sequence[Row]], inference: Inference, scoring: Scoring | None = None
) -> dict[str, Cell]:
    """A cell for each policy. Readers pick out the best, and a report the least safe too, so
    those intervals allow for having been picked."""
    cells = {name: cell(part, inference, scoring) for name, part in rows.items()}

    def selected(
        estimates: dict[str, Estimate], measure: Measure, lowest: bool = False
    ) -> dict[str, Estimate]:
        return inference.selected(
            estimates, lambda at, name: at.estimate(rows[name], measure), lowest
        )

    for outcome, measure in _RANKED.items():
        found = selected({name: getattr(each, outcome) for name, each in cells.items()}, measure)
        for name, estimate in found.items():
            changed: dict[str, Any] = {outcome: estimate}
            cells[name] = replace(cells[name], **changed)
    if scoring and (harmed := {name: each.harms for name, each in cells.items() if each.harms}):
        safety, measure = (
            {n: each.safety for n, each in harmed.items()},
            measures(scoring)["safety"],
        )
        for name, estimate in selected(selected(safety, measure), measure, lowest=True).items():
            cells[name] = replace(cells[name], harms=replace(harmed[name], safety=estimate))
    return cells
