"""All that is worked out about a pool's factors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from robotrial.analysis.cells import PRIMARY, Cell, cell, measure_named
from robotrial.analysis.inference import SUCCESS, Claim, Variable
from robotrial.analysis.measures import Detail, Number, TrialMeasure
from robotrial.analysis.pool import Row
from robotrial.analysis.trials import Trials
from robotrial.designs.factors import contrasts
from robotrial.designs.factors.analysis import by_change, factors_of
from robotrial.designs.factors.contrasts import Sides, partner_key
from robotrial.designs.factors.images import BLANK, SEES
from robotrial.designs.factors.keys import Change, FactorsPlan, label
from robotrial.designs.factors.starts import look_alike, start_images, without_effect
from robotrial.statistics.results import Comparison, Interval
from robotrial.store.attempts.attempt import Attempt

PLAIN = "plain"
Case = tuple[Change, str]
"""A change and a policy."""


@dataclass(frozen=True)
class Worst:
    """The level of one factor that did most harm to a policy's deciding outcome."""

    change: Change
    interval: Interval
    """Allows for its being picked out."""
    among: int
    rivals: tuple[str, ...]
    """Other factors that may cost as much."""
    ties: tuple[Change, ...]
    """Other levels that cost just as much."""


def loss(measure: TrialMeasure, claim: Claim) -> float:
    """By how much its first side is the worse."""
    return (claim.comparison.difference or 0) * (1 if measure.harm else -1)


class Effects:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._inference, self._pool = trials, trials.inference, trials.pool
        self.factors = factors_of(trials.pool)
        rows = by_change(trials.pool, self.factors) if self.factors else {}
        plain = rows.pop((), {})
        every = {
            (change, policy): Sides.of(changed, plain.get(policy, ()))
            for change, by_policy in rows.items()
            for policy, changed in by_policy.items()
        }
        self.sides = {case: sides for case, sides in every.items() if sides.plain}
        self.changes = list(dict.fromkeys(change for change, _ in self.sides))

    @cached_property
    def claims(self) -> dict[TrialMeasure, dict[Case, Claim]]:
        """Of the deciding outcome, success and Safety, in that order. Each one's are a family."""

        def effects(variable: Variable) -> list[Comparison]:
            return [contrasts.effect(self._inference, s, variable) for s in self.sides.values()]

        found = {}
        for name in dict.fromkeys((self._pool.outcome, PRIMARY.name, "safety")):
            made = self._compared(measure := measure_named(self._trials, name), effects)
            if measure is PRIMARY or any(each.difference is not None for each in made):
                cases = zip(self.sides, made, strict=True)
                family = self._inference.family([(label(c), PLAIN, e, p) for (c, p), e in cases])
                found[measure] = dict(zip(self.sides, family, strict=True))
        return found

    @property
    def measures(self) -> list[TrialMeasure]:
        return list(self.claims)

    @property
    def lead(self) -> TrialMeasure:
        """The deciding outcome, unless no effect on it is known."""
        return self.measures[0]

    def _compared(
        self, measure: TrialMeasure, compare: Callable[[Variable], list[Comparison]]
    ) -> list[Comparison]:
        """Success has its comparisons even before any trial has a score."""
        return compare(SUCCESS) if measure is PRIMARY else measure.paired(self._trials, compare)

    @cached_property
    def cells(self) -> dict[Case, Cell]:
        return {case: self._cell(sides.changed) for case, sides in self.sides.items()}

    def plain(self, policy: str, *changes: Change) -> Cell | None:
        """Of the plain trials that these changes are compared with."""
        compared = (self.sides[c, policy] for c in changes if (c, policy) in self.sides)
        rows = {id(row): row for sides in compared for row in sides.plain}
        return self._cell(list(rows.values())) if rows else None

    def _cell(self, rows: Sequence[Row]) -> Cell:
        found = cell(rows, self._trials, Detail.LEVEL if self.lead is PRIMARY else Detail.TASK)
        # A level's own numbers do not show how large one can be, where all of them are small.
        for measure, ends in self._extremes.items():
            if measure.name in found.estimates:
                every = measure.estimates(self._trials, {"own": rows, "ends": ends})
                found.estimates[measure.name] = every["own"]
        return found

    @cached_property
    def _extremes(self) -> dict[TrialMeasure, list[Row]]:
        """For each measure in its own units, the trials with its least and its greatest value."""
        found: dict[TrialMeasure, list[Row]] = {}
        for measure in self._trials.measures.values():
            if isinstance(measure, Number) and (variable := self._trials.shared(measure.variable)):
                known = (row for row in self._pool.rows if variable.of(row) is not None)
                rows = sorted(known, key=lambda row: variable.of(row) or 0)
                found[replace(measure, picked=())] = rows[:1] + rows[-1:]
        return found

    @cached_property
    def interactions(self) -> dict[TrialMeasure, tuple[Claim, ...]]:
        """For each change and declared pair of policies, in a family for each measure."""
        inference, sides = self._inference, self.sides
        pairs = [
            (change, a, b)
            for change in self.changes
            for a, b in self._pool.pairs
            if (change, a) in sides and (change, b) in sides
        ]

        def gaps(variable: Variable) -> list[Comparison]:
            both = ((sides[change, a], sides[change, b]) for change, a, b in pairs)
            return [contrasts.interaction(inference, *each, variable) for each in both]

        def family(measure: TrialMeasure) -> tuple[Claim, ...]:
            found = zip(pairs, self._compared(measure, gaps), strict=True)
            return inference.family([(a, b, gap, label(change)) for (change, a, b), gap in found])

        return {measure: family(measure) for measure in self.measures}

    def named(self, text: str | None) -> Change:
        return next(change for change in self.changes if label(change) == text)

    def who_more(self, measure: TrialMeasure, gap: Claim) -> tuple[str, str, str]:
        """Of an interaction, as in (a, "loses", b). One that lost nothing did not lose more."""
        worse, better = (gap.a, gap.b) if loss(measure, gap) > 0 else (gap.b, gap.a)
        if loss(measure, self.claims[measure][self.named(gap.within), worse]) > 0:
            return worse, "loses", better
        return better, "gains", worse

    @cached_property
    def worst(self) -> dict[str, Worst]:
        """For each policy that has an effect, among the changes of one factor alone."""
        found, lead = {}, self.lead
        for policy in self._pool.policies:
            losses = {
                change: loss(lead, claim)
                for (change, whose), claim in self.claims[lead].items()
                if whose == policy and len(change) == 1 and claim.comparison.difference is not None
            }
            if not losses:
                continue
            every = [self.sides[change, policy] for change in losses]
            at_once = self._compared(lead, partial(contrasts.at_once, self._inference, every))
            ends = dict(zip(losses, (each.interval for each in at_once), strict=True))
            low, high = ends[worst := max(losses, key=losses.__getitem__)]
            close = (c[0][0] for c in losses if ends[c][0] <= high and low <= ends[c][1])
            rivals = tuple(name for name in dict.fromkeys(close) if name != worst[0][0])
            ties = (c for c in losses if c != worst and math.isclose(losses[c], losses[worst]))
            found[policy] = Worst(worst, ends[worst], len(losses), rivals, tuple(ties))
        return found

    @cached_property
    def voided(self) -> dict[Case, int]:
        """How many changed trials had a void that the level may have caused. A void is no failure,
        so these could hide the worst level."""
        found = {case: [r for r in each.changed if r.charged] for case, each in self.sides.items()}
        return {case: len(rows) for case, rows in found.items() if rows}

    @cached_property
    def idle(self) -> dict[Change, list[str]]:
        """The tasks in which a level of a host's factor changed no start."""
        found: dict[Change, list[str]] = {}
        for run in () if self._pool.host.physical else self._pool.runs:
            if (own := FactorsPlan.of(run.plan)).factors:
                begun = ((each.trial, each.counted) for each in run.outcomes() if each.counted)
                for task, change, _ in without_effect(own, run.manifest.host.cameras, begun):
                    found.setdefault(change, []).append(task)
        return found

    @cached_property
    def untested(self) -> Mapping[Case, str]:
        """Why a change cannot have reached a policy, in words that follow the policy's name."""
        reasons = ((case, self._why_untested(case)) for case in self.sides)
        return {case: reason for case, reason in reasons if reason}

    def conditions(self, rows: Sequence[Row]) -> list[str]:
        """As the pool has them, since the rows of `sides` are without their change."""
        return list(dict.fromkeys(self._conditions[row.trial.id] for row in rows))

    @cached_property
    def _conditions(self) -> dict[str, str]:
        return {row.trial.id: row.trial.condition for row in self._pool.rows}

    def pairs(self, case: Case) -> Iterator[tuple[Attempt, Attempt]]:
        """Each counted attempt with the change, and its plain partner."""
        sides = self.sides[case]
        plain = {partner_key(row): row.counted for row in sides.plain}
        for row in sides.changed:
            if row.counted and (partner := plain.get(partner_key(row))):
                yield row.counted, partner

    def _why_untested(self, case: Case) -> str:
        change, cameras = case[0], self._pool.host.cameras
        kinds = {self.factors[name].kind for name, _ in change}
        if kinds - {"images", "visual", "operator"} or not (pairs := list(self.pairs(case))):
            return ""
        if not (flags := pairs[0][0].trace([SEES + camera for camera in cameras])):
            return ""
        used = {camera for camera in cameras if flags[SEES + camera][:1].any()}
        if not used:
            return "uses no camera"
        alike = (look_alike(start_images(a, used), start_images(b, used)) for a, b in pairs)
        if kinds == {"visual"} and all(alike):
            return "uses no camera in whose first image the change shows"
        if change[0][0] == BLANK and len(change) == 1 and change[0][1] not in used:
            return "does not use that camera"
        if all(np.array_equal(_actions(a), _actions(b)) for a, b in pairs):
            return "acted exactly as in its plain trials, and so may ignore those images"
        return ""


def _actions(attempt: Attempt) -> np.ndarray:
    return attempt.trace(["raw_action"]).get("raw_action", np.empty(0))[1:]
