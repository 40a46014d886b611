"""The report's interval for one difference, set against a margin.

The interval errs towards a pass with half of alpha, or four fifths if the candidate is worse only
in rare scenes. The rest pays for every later look, whose interval is anytime-valid.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from robotrial.analysis.conditions import condition_of
from robotrial.analysis.inference import Variable
from robotrial.analysis.looks import awaited
from robotrial.analysis.measures import Number, TrialMeasure, bounded
from robotrial.analysis.pool import Pool, Row
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.statistics import ALPHA, Comparison
from robotrial.statistics.planning import scenes_for_margin, spread
from robotrial.statistics.results import Interval, hull
from robotrial.statistics.scale import Scale

Decision = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True)
class Bounds:
    """On the candidate less the baseline, in shares of the outcome's range. Higher is better.

    Attributes:
        counted: The comparison of the trials that have a value, as they stand.
        interval: It holds however the doubtful trials, and those that were charged for ending
            early, would have gone.
        doubtful: How many of those the candidate has, and the baseline.
        unjudged: The candidate's trials of a task or condition that the baseline lacks.
        rivals: How many policies could have been the candidate. They split the alpha.
        alpha: The share of it that the interval has.
        variance: Of one scene's difference, by which a further study is sized.
    """

    counted: Comparison
    interval: Interval
    doubtful: tuple[int, int]
    unjudged: int
    alpha: float
    rivals: int
    variance: float

    def against(self, margin: float) -> Decision:
        low, high = self.interval
        return "pass" if low >= -margin else "fail" if high < -margin else "undecided"

    def leeway(self, margin: float) -> float:
        """What the doubtful trials leave of the margin. A larger study has its share of them."""
        return margin - max(0.0, self.counted.interval[0] - self.interval[0])

    def scenes_in_all(self, margin: float) -> int:
        """After how many, with these, a later look should pass a candidate that is as good."""
        behind = max(0.0, -(self.counted.difference or 0.0))
        so_far = min(self.counted.scenes), behind
        return scenes_for_margin(self.variance, self.leeway(margin), self.alpha, so_far)


def bounds(trials: Trials, measure: TrialMeasure, candidate: str, baseline: str) -> Bounds:
    """A trial is doubtful if it has no value, or a void gave it a second chance. The lower end
    takes each as badly for the candidate as it could have gone, and the upper end as well."""
    pool, shares = trials.pool, _shares(trials, measure)
    rivals = len(pool.policies) - 1
    inference = replace(trials.inference, alpha=min(pool.analysis.alpha, ALPHA) / rivals)

    def compared(ours: Sequence[Row], theirs: Sequence[Row], variable: Variable) -> Comparison:
        rows = {candidate: ours, baseline: theirs}
        return inference.contrasts(rows, [(candidate, baseline)], variable)[0][2]

    ours, theirs = (
        [row for row in pool.by_policy[name] if not row.control] for name in (candidate, baseline)
    )
    counted = compared(ours, theirs, replace(shares, uncharged=None))
    as_they_stand = compared(ours, theirs, shares) if shares.uncharged else counted
    variance = spread(inference.sample(ours, shares), inference.sample(theirs, shares))
    condition = condition_of((ours, theirs), pool.imported)

    def kind(row: Row) -> Hashable:
        return row.task, condition and condition(row)

    def place(row: Row) -> Hashable:
        """An import has no plan to say which scenes were meant, so there they count."""
        return kind(row), pool.imported and counted.paired and row.scene

    met = set(map(kind, theirs))
    unjudged = sum(kind(row) not in met and not row.spared for row in ours)
    ours += _lacking(candidate, ours, theirs, place)
    theirs += (row for row in _lacking(baseline, theirs, ours, place) if kind(row) in met)
    (sure_a, open_a), (sure_b, open_b) = (_split(pool, rows, shares) for rows in (ours, theirs))

    def ending(for_candidate: float) -> Interval:
        filled = dict.fromkeys(map(id, open_a), for_candidate)
        filled |= dict.fromkeys(map(id, open_b), 1 - for_candidate)
        variable = replace(shares, of=lambda row: filled.get(id(row), shares.of(row)))
        return compared(sure_a + open_a, sure_b + open_b, variable).interval

    interval = hull(ending(0.0), ending(1.0)) if open_a or open_b else as_they_stand.interval
    doubtful = len(open_a), len(open_b)
    return Bounds(counted, interval, doubtful, unjudged, inference.alpha, rivals, variance)


def _shares(trials: Trials, measure: TrialMeasure) -> Variable:
    """From 0 for the worst value to 1 for the best."""
    ends = measure.bounds if isinstance(measure, Number) else (0.0, 1.0)
    variable = trials.shared(measure.variable)
    if variable is None or (trials.pool.complete and not measure.applies(trials)):
        raise InputError(
            f"no trial has a value of {measure.noun}; choose another --outcome or, if it is a "
            "measure of your own, give its --measure"
        )
    if not bounded(ends):
        raise InputError(
            f"a margin is a fraction of the outcome's range, and the study declared none for "
            f"{measure.noun}; choose another --outcome, or give the next study a range"
        )
    scale = Scale(*ends)

    def share(of: Callable[[Row], float | None], row: Row) -> float | None:
        if (value := of(row)) is None:
            return None
        return 1 - scale.share(value) if measure.harm else scale.share(value)

    uncharged = variable.uncharged and partial(share, variable.uncharged)
    return Variable(partial(share, variable.of), variable.graded, uncharged=uncharged)


def _lacking(
    policy: str, own: Sequence[Row], other: Sequence[Row], key: Callable[[Row], Hashable]
) -> list[Row]:
    """Pending trials for what only the other policy met, so that none passes by leaving out what
    is hard."""
    held = set(map(key, own))
    return [
        replace(row, policy=policy, counted=None, marks=None, status="pending", charged=())
        for row in other
        if key(row) not in held
    ]


def _split(pool: Pool, rows: Sequence[Row], shares: Variable) -> tuple[list[Row], list[Row]]:
    """The rows that stand as they are, and the doubtful ones as if they were finished. A test that
    takes scenes in a planned order holds at every one, so it just ends at the first unfinished."""
    sure, doubtful = [], []
    for row in rows:
        passed_over = row.spared or (pool.order is not None and awaited(row))
        if passed_over or not (row.charged or shares.of(row) is None):
            sure.append(row)
        else:
            doubtful.append(replace(row, status="scored"))
    return sure, doubtful
