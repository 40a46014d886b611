"""All that is worked out about a pool's factors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robotrial.analysis.cells import Cell, cell, measure_named
from robotrial.analysis.inference import SUCCESS, Claim, Variable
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
    """The level of one factor that lowered a policy's success most."""

    change: Change
    interval: Interval
    """Allows for its being picked out."""
    among: int
    rivals: tuple[str, ...]
    """Other factors that may cost as much."""


class Effects:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._inference, self._pool = trials, trials.inference, trials.pool
        self.outcome = measure_named(trials, trials.pool.outcome)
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
    def variables(self) -> dict[str, Variable]:
        """By the name of the measure."""
        trials, safety = self._trials, self._trials.measures["safety"]
        compared = safety.compared and safety.applies(trials) and trials.shared(safety.compared)
        return {"success": SUCCESS} | ({"safety": compared} if compared else {})

    @cached_property
    def cells(self) -> dict[Case, Cell]:
        return {case: cell(sides.changed, self._trials) for case, sides in self.sides.items()}

    def plain(self, policy: str, *changes: Change) -> Cell | None:
        """Of the plain trials that these changes are compared with."""
        compared = (self.sides[c, policy] for c in changes if (c, policy) in self.sides)
        rows = {id(row): row for sides in compared for row in sides.plain}
        return cell(list(rows.values()), self._trials) if rows else None

    @cached_property
    def claims(self) -> dict[str, dict[Case, Claim]]:
        """By measure. Each measure's are one family."""
        return {name: self._family(self._effects(each)) for name, each in self.variables.items()}

    @cached_property
    def on_outcome(self) -> dict[Case, Claim]:
        """A further family, where something other than success decides the study."""
        if self.outcome.name in self.variables:
            return {}
        return self._family(self.outcome.paired(self._trials, self._effects))

    def _effects(self, variable: Variable) -> list[Comparison]:
        return [contrasts.effect(self._inference, each, variable) for each in self.sides.values()]

    def _family(self, effects: Sequence[Comparison]) -> dict[Case, Claim]:
        found = zip(self.sides, effects, strict=False)
        family = [(label(change), PLAIN, each, policy) for (change, policy), each in found]
        return dict(zip(self.sides, self._inference.family(family), strict=False))

    @cached_property
    def interactions(self) -> dict[str, tuple[Claim, ...]]:
        """For each change and declared pair of policies, in a family for each measure."""
        pairs = [
            (a, b, label(change), self.sides[change, a], self.sides[change, b])
            for change in self.changes
            for a, b in self._pool.pairs
            if (change, a) in self.sides and (change, b) in self.sides
        ]
        return {
            name: self._inference.family(
                [
                    (a, b, contrasts.interaction(self._inference, ours, theirs, variable), within)
                    for a, b, within, ours, theirs in pairs
                ]
            )
            for name, variable in self.variables.items()
        }

    @cached_property
    def worst(self) -> dict[str, Worst]:
        """For each policy that has an effect, among the changes of one factor alone."""
        found = {}
        for policy in self._pool.policies:
            effects = {
                change: difference
                for (change, whose), claim in self.claims["success"].items()
                if whose == policy and len(change) == 1
                if (difference := claim.comparison.difference) is not None
            }
            if not effects:
                continue
            every = [self.sides[change, policy] for change in effects]
            ends = dict(
                zip(effects, contrasts.at_once(self._inference, every, SUCCESS), strict=True)
            )
            worst = min(effects, key=effects.__getitem__)
            close = (change[0][0] for change in effects if ends[change][0] <= ends[worst][1])
            rivals = tuple(name for name in dict.fromkeys(close) if name != worst[0][0])
            found[policy] = Worst(worst, ends[worst], len(effects), rivals)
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
