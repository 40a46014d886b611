"""Feeds finished scenes to the plan's stopping rule, in the order fixed beforehand."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from statistics import fmean

from robotrial.analysis.voids import could_flatter
from robotrial.statistics import StoppingRule
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import Plan, Trial

Side = tuple[str, bool]
"""A policy, and whether its voids count as failures."""


class EarlyStop:
    """A scene with a trial pending or unscored holds back all those after it, since skipping it
    could depend on how it went. The study stops only once the report would separate every pair,
    so each must also be apart with its leader's voids as failures."""

    def __init__(self, plan: Plan, charging: bool = True) -> None:
        """Format 1 was stopped without `charging` voids, and is audited so."""
        self._plan, self._charging = plan, charging
        self._pairs = plan.pairs()
        self._rule = StoppingRule(
            (_name((a, a_charged)), _name((b, b_charged)))
            for a, b in self._pairs
            for a_charged, b_charged in ((False, False), (True, False), (False, True))
        )
        self._waiting = deque((scene.task, scene.index) for scene in plan.scenes)
        self._unscored = Counter((trial.task, trial.scene) for trial in plan.trials)
        self._charged: set[str] = set()
        self._totals: defaultdict[Side, float] = defaultdict(float)
        self._successes: defaultdict[tuple[str, int], defaultdict[Side, list[bool]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def settled(self, trial: Trial, attempt: Attempt) -> bool:
        """Whether the study may stop. A trial's voids must come before its counted attempt."""
        if attempt.void and self._charging and could_flatter(attempt, self._plan):
            self._charged.add(trial.id)
        if marks := attempt.marks:
            self._unscored[trial.task, trial.scene] -= 1
            successes = self._successes[trial.task, trial.scene]
            successes[trial.policy, False].append(marks.success)
            successes[trial.policy, True].append(marks.success and trial.id not in self._charged)
        while self._waiting and not self._unscored[self._waiting[0]]:
            scene = self._successes.pop(self._waiting.popleft())
            for side, values in scene.items():
                self._totals[side] += fmean(values)
            self._rule.add_scene({_name(side): fmean(values) for side, values in scene.items()})
        p_values = self._rule.p_values
        return bool(self._pairs) and all(self._apart(a, b, p_values) for a, b in self._pairs)

    def _apart(self, a: str, b: str, p_values: Mapping[tuple[str, str], float]) -> bool:
        lead = self._totals[a, False] - self._totals[b, False]
        ours, theirs = (a, lead > 0), (b, lead < 0)
        holds = lead * (self._totals[ours] - self._totals[theirs]) > 0
        counted = p_values[_name((a, False)), _name((b, False))]
        p_value = max(counted, p_values[_name(ours), _name(theirs)])
        return holds and p_value * len(self._pairs) <= self._plan.analysis.alpha


def _name(side: Side) -> str:
    return repr(side)
