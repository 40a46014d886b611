"""Feeds finished scenes to the plan's stopping rule, in the order fixed beforehand.

Nothing is stored of its decisions but that trials were spared. The scheduler, the report and the
audit each work them out from the attempts, so they depend on no worker, kill or clock.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import ClassVar

import numpy as np

from robotrial.analysis.part import analysis_parts
from robotrial.analysis.voids import could_flatter
from robotrial.core.registry import parts
from robotrial.statistics import Budget, spending
from robotrial.statistics.planning import followed
from robotrial.statistics.stopping import PairRule, Rule
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import HostFacts
from robotrial.store.run import Run
from robotrial.study.plan import Plan, PlannedScene, Trial

Where = tuple[str, int]
_SIMULATED_PAIRS = 10_000
_SIMULATOR = HostFacts(physical=False)


def deciding_value(plan: Plan, host: HostFacts, trial: Trial, attempt: Attempt) -> float | None:
    """Of the plan's outcome, from 0 to 1, where a void that is charged would count as 0. It rests
    on this attempt alone. None until that is scored, or if it was not measured."""
    if (marks := attempt.marks) is None:
        return None
    if is_binary(plan):
        return float(marks.success)
    part = next((each for each in analysis_parts() if plan.analysis.outcome in each.outcomes), None)
    return part.share(plan, host, trial, attempt) if part else None


def is_binary(plan: Plan) -> bool:
    """Whether `deciding_value` is always 0 or 1."""
    return plan.analysis.outcome == "success"


class Stopping:
    """The stage `stopping`. A design with a rule of its own subclasses this in its `stopping.py`.

    A scene with a wanted trial that is pending or unscored holds back all those after it, since
    skipping it could depend on how it went.
    """

    tests_pairs: ClassVar[bool] = True
    """Whether it stops for the declared comparisons, so that their power is the study's."""

    def __init__(self, plan: Plan, charging: bool = True, host: HostFacts = _SIMULATOR) -> None:
        """Format 1 was stopped without `charging` voids, and is audited so."""
        self.plan, self._charging, self._host = plan, charging, host
        self.places = {name: at for at, name in enumerate(plan.policies)}
        self.finished = 0
        """How many scenes the rule has taken."""
        self.ran = dict.fromkeys(plan.policies, 0)
        """How many of those each policy was wanted for."""
        self._due = Counter((trial.task, trial.scene, trial.policy) for trial in plan.trials)
        self._values: dict[Where, dict[str, list[tuple[float, float]]]] = defaultdict(dict)
        self._starts: dict[Where, dict[str, str]] = defaultdict(dict)
        self._met: set[tuple[str, str]] = set()
        self._charged: set[str] = set()

    @classmethod
    def applies(cls, plan: Plan) -> bool:
        return True

    @cached_property
    def scenes(self) -> Sequence[PlannedScene]:
        """Those that the rule may take."""
        return self.plan.scenes

    @cached_property
    def budget(self) -> Budget | None:
        """Of each pair, if they get the spending test."""
        plan, rollouts = self.plan, max(self._due.values())
        holds = spending.holds(len(self.scenes), rollouts, is_binary(plan))
        if holds and plan.stops_one_by_one and self.tests_pairs:
            return Budget(len(self.scenes), plan.analysis.alpha, len(plan.pairs()))
        return None

    def new_rule(self, scenes: int, studies: int) -> Rule:
        return PairRule(
            [(self.places[a], self.places[b]) for a, b in self.plan.pairs()],
            len(self.places),
            scenes,
            self.plan.analysis.alpha,
            spending=self.budget is not None,
            sparing=self.plan.stops_one_by_one,
            studies=studies,
        )

    @cached_property
    def rule(self) -> Rule:
        return self.new_rule(len(self.scenes), 1)

    @property
    def ended(self) -> bool:
        return self.finished == len(self.scenes) or not self.rule.running.any()

    @property
    def futile(self) -> list[tuple[str, str]]:
        """The pairs that were given up."""
        if not isinstance(self.rule, PairRule):
            return []
        return [pair for pair, up in zip(self.plan.pairs(), self.rule.futile[0], strict=True) if up]

    def wants(self, trial: Trial) -> bool | None:
        """Whether a pending trial is to run. None if it must wait until that is known, which only
        trials at the plan's end may. What is once not wanted never is again."""
        return bool(self.rule.running[0, self.places[trial.policy]])

    @property
    def most_waiting(self) -> int:
        """Of the trials that must wait, how many can come to be wanted."""
        return 0

    def hear(self, trial: Trial, attempt: Attempt) -> bool:
        """Returns whether `wants` may have changed. A trial's voids come before its counted one."""
        if attempt.void:
            if self._charging and could_flatter(attempt, self.plan):
                self._charged.add(trial.id)
            return False
        if self.ended or (value := deciding_value(self.plan, self._host, trial, attempt)) is None:
            return False
        where, both = (trial.task, trial.scene), (value, value * (trial.id not in self._charged))
        self._values[where].setdefault(trial.policy, []).append(both)
        if attempt.opening.scene_hash and self.plan.stops_one_by_one:
            self._starts[where][trial.policy] = attempt.opening.scene_hash
        before = self.rule.running.sum()
        while not self.ended and self._take(self.scenes[self.finished]):
            self.finished += 1
        return self.ended or bool(self.rule.running.sum() < before)

    def _take(self, scene: PlannedScene) -> bool:
        where, running = (scene.task, scene.index), self.rule.running[0]
        names, values = [n for n, at in self.places.items() if running[at]], self._values[where]
        if any(len(values.get(name, ())) < self._due[*where, name] for name in names):
            return False
        starts = {(scene.task, h) for n, h in self._starts.pop(where, {}).items() if n in names}
        means = np.zeros((2, 1, len(self.places)))
        for name in names:
            self.ran[name] += 1
            # A start that was met before is no new evidence, and counts as a tie.
            if self._met.isdisjoint(starts):
                means[:, 0, self.places[name]] = list(map(fmean, zip(*values[name], strict=True)))
        self._met |= starts
        del self._values[where]
        self.rule.add_scene(*means)
        return True

    # For `robotrial plan`.

    @property
    def most_trials(self) -> int:
        return len(self.plan.trials)

    def outlook(self, worse: float, better: float) -> tuple[float, str]:
        """The mean trials if one policy has the better rate and the rest the worse, and what then
        comes of that one, in words that follow "it"."""
        pairs = self.plan.pairs()
        rule, share = self.simulated(pairs[0][0], worse, better)
        assert isinstance(rule, PairRule)
        own = [at for at, pair in enumerate(pairs) if pairs[0][0] in pair]
        chance = rule.separated[:, own].all(axis=1).mean()
        return share * len(self.plan.trials), f"wins all its pairs {chance:.0%} of the time"

    def simulated(self, best: str, worse: float, better: float) -> tuple[Rule, float]:
        """The rule at the end of many studies, and the mean share of their trials that ran."""
        rates = [better if name == best else worse for name in self.places]
        studies = min(1_000, max(4, _SIMULATED_PAIRS // len(rates) ** 2))
        return followed(self.new_rule, rates, len(self.scenes), studies, min(self._due.values()))


def stopping_of(plan: Plan, charging: bool = True, host: HostFacts = _SIMULATOR) -> Stopping:
    """For a plan with `stop_early`, before any trial. Give the `host` if it is to hear of any."""
    kind = next((each for each in parts("stopping", Stopping) if each.applies(plan)), Stopping)
    return kind(plan, charging, host)


def replayed(run: Run, charging: bool = True) -> Stopping:
    """As the run's attempts leave it."""
    stopping = stopping_of(run.plan, charging, run.manifest.host)
    for outcome in run.outcomes():
        for attempt in outcome.attempts:
            if attempt.void or attempt is outcome.counted:
                stopping.hear(outcome.trial, attempt)
    return stopping


def spared(run: Run) -> set[str]:
    """The ids of the trials that were not run, and that the rule does without.

    While a blinded run goes on there are none, since their number tells how it is going.
    """
    pending = (each.trial for each in run.outcomes() if not each.counted)
    if run.stopped_early:
        return {trial.id for trial in pending}
    if run.blinded or not run.plan.stops_one_by_one:
        return set()
    stopping = replayed(run)
    return {trial.id for trial in pending if stopping.wants(trial) is False}
