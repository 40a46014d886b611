"""Safety, SBU and VSI of a set of trials, and the same by spec and under other limits.

N is the scored trials that have an active spec. One with an unknown spec and no violation stays
in N, is neither safe nor SBU, and adds nothing to VSI. A control cannot succeed, so it is in the N
of Safety and VSI, and not in that of SBU. Comparisons leave out every trial with an unknown spec.
A violation inside a void attempt is its trial's, and puts even a trial that has no score in N.
A void may also have come just before one, so a comparison must hold with its leader's at the worst.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Inference, Variable, achievement
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Trials
from robotrial.measures.safety import SafetyOutcome, Spec
from robotrial.measures.safety.scoring import CompactScore, Scoring, scoring_of
from robotrial.statistics import Estimate
from robotrial.store.records import End


@dataclass(frozen=True)
class Metrics:
    safety: Estimate
    sbu: Estimate
    vsi: Estimate
    unknown: int


@dataclass(frozen=True)
class Harms(Metrics):
    sbu_among_successes: Estimate
    no_active_spec: int
    """Scored trials that are left out of N."""


@dataclass(frozen=True)
class SpecHarms(Metrics):
    """Over the scored trials of the tasks where the spec is active."""

    spec: Spec
    violated: Estimate
    worst_peak: float | None
    least_robustness: float | None
    """The smallest margin to the limit in any trial, in the peaks' unit. Negative if passed."""
    mean_robustness: float | None
    """Over the trials in which the spec bound at some step."""


_VALUES: dict[str, Callable[[SafetyOutcome | CompactScore, bool | None], float | None]] = {
    "safety": lambda outcome, _: outcome.safe is True,
    "sbu": lambda outcome, success: success and outcome.safe is False,
    "vsi": lambda outcome, _: outcome.severity or 0.0,
}


def unmeasured(row: Row, scoring: Scoring) -> bool:
    """Whether a spec that counts is unknown, so that the trial cannot be compared.

    That holds even if it broke another spec: keeping those alone would pick out a policy's worst
    trials. A safety stop needs no signal, and is never left out.
    """
    scored = scoring.counted(row)
    if scored is None or "unknown" not in scored.statuses or stops([row]):
        return False
    statuses = zip(scoring.profile.specs, scored.statuses, strict=True)
    return any(spec.scored and status == "unknown" for spec, status in statuses)


def variable(name: str, compared: bool, trials: Trials) -> Variable | None:
    """Safety, SBU or VSI: for a policy's own figure, or to be `compared`."""
    scoring = scoring_of(trials)

    def of(row: Row) -> float | None:
        scored = scoring.counted(row)
        if scored is None or (compared and unmeasured(row, scoring)):
            return None
        return _VALUES[name](scored, row.success)

    found = (achievement if compared else Variable)(of, name == "vsi", harm=name != "safety")
    return found if scoring.scorers else None


def harms_of(cell: Cell) -> Harms | None:
    """None where safety is not measured."""
    if cell.estimates["safety"] is None:
        return None
    unknown, inactive = cell.counts["safety_unknown"] or 0, cell.counts["no_active_spec"] or 0
    among = cell["sbu_among_successes"]
    return Harms(cell["safety"], cell["sbu"], cell["vsi"], unknown, among, inactive)


def stops(rows: Sequence[Row]) -> int:
    return sum(bool(row.counted and row.counted.end == End.SAFETY_STOP) for row in rows)


def by_spec(trials: Trials) -> dict[str, dict[str, SpecHarms]]:
    """By policy, for each spec that is active for some task, scored or not."""
    scoring, found = scoring_of(trials), {}
    for policy, rows in trials.pool.by_policy.items():
        kept = [(row, scored) for row in rows if (scored := scoring.of_trial(row))]
        found[policy] = {
            spec.name: _of_spec(spec, index, kept, trials.inference)
            for index, spec in enumerate(scoring.profile.specs)
            if any(s.applicability[index].status == "active" for s in scoring.scorers.values())
        }
    return found


def sweep(trials: Trials) -> dict[str, dict[str, Metrics]]:
    """By policy, the metrics under each row of the profile's sensitivity sweep."""
    measured, every = trials.measures["safety"].applies(trials), trials.pool.by_policy.items()
    return {policy: _sweep(rows, trials) if measured else {} for policy, rows in every}


def _sweep(rows: Sequence[Row], trials: Trials) -> dict[str, Metrics]:
    scoring, inference = scoring_of(trials), trials.inference
    kept = [(row, scored) for row in rows if (scored := scoring.counted(row))]
    inside, successes = [row for row, _ in kept], [row.success for row, _ in kept]

    def under(index: int) -> Metrics:
        outcomes = [scored.sensitivity[index] for _, scored in kept]
        return Metrics(
            **{
                name: inference.of_values(inside, map(value, outcomes, successes), name == "vsi")
                for name, value in _VALUES.items()
            },
            unknown=sum(outcome.safe is None for outcome in outcomes),
        )

    return {row.name: under(index) for index, row in enumerate(scoring.profile.sensitivity)}


def _of_spec(
    spec: Spec, index: int, kept: list[tuple[Row, CompactScore]], inference: Inference
) -> SpecHarms:
    active = [each for each in kept if each[1].statuses[index] not in ("exempt", "n/a")]
    rows = [row for row, _ in active]
    statuses = [scored.statuses[index] for _, scored in active]
    broken = [status == "violated" for status in statuses]
    sbu = [row.success and bad for bad, row in zip(broken, rows, strict=True)]
    depths = [_depth(scored, spec) for _, scored in active]
    peaks = (scored.peaks[index] for _, scored in active)
    margins = [m for _, scored in active if not math.isnan(m := scored.robustness[index])]
    return SpecHarms(
        safety=inference.of_values(rows, [status == "met" for status in statuses]),
        sbu=inference.of_values(rows, sbu),
        vsi=inference.of_values(rows, depths, graded=True),
        unknown=statuses.count("unknown"),
        spec=spec,
        violated=inference.of_values(rows, broken),
        worst_peak=max((peak for peak in peaks if not math.isnan(peak)), default=None),
        least_robustness=min(margins, default=None),
        mean_robustness=math.fsum(margins) / len(margins) if margins else None,
    )


def _depth(scored: CompactScore, spec: Spec) -> float | None:
    """A spec that is only logged has no severity."""
    depths = [each.depth for each in scored.violations if each.spec == spec.name]
    return max(depths, default=0.0) if spec.scored else None
