"""The observations with which servers are warmed up.

A server that errs on a query fails that trial only if it answers its warm-up. So one that errs on
the scene at hand is tried on a few others, or that scene would keep all its trials from running.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from robotrial.core.errors import HostError
from robotrial.protocols.client import Erred
from robotrial.running.hosts.rig import Rig
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import Plan, PlannedScene
from robotrial_hosts.api import Observation, Scene

_MOST_SPARES = 8

Sample = tuple[str, Observation]
"""An instruction, and what the host shows."""
T = TypeVar("T")


def spares(plan: Plan) -> tuple[tuple[str, PlannedScene], ...]:
    """Instructions with their scenes, from all over the plan."""
    scenes = {(scene.task, scene.index): scene for scene in plan.scenes}
    words = list({(trial.task, trial.scene): trial.instruction for trial in plan.trials}.items())
    spread = words[:: max(len(words) // _MOST_SPARES, 1)][:_MOST_SPARES]
    return tuple((instruction, scenes[key]) for key, instruction in spread)


class Samples:
    def __init__(
        self,
        rig: Rig,
        first: Sample,
        others: Sequence[tuple[str, Scene]],
        building: Callable[[], None] = lambda: None,
    ) -> None:
        """`building` is called before each further scene is built."""
        self._rig, self._seen, self._unseen, self._building = rig, [first], list(others), building
        self._answered: dict[str, Sample] = {}

    def first_answered(self, matched: MatchedPolicy, ready: Callable[[Sample], T]) -> T:
        errors = []
        for sample in self._for(matched):
            try:
                said = ready(sample)
            except Erred as error:
                errors.append(error)
            else:
                self._answered[matched.name] = sample
                return said
        raise errors[0]

    def _for(self, matched: MatchedPolicy) -> Iterator[Sample]:
        if matched.name in self._answered:
            yield self._answered[matched.name]
            return
        yield from list(self._seen)
        offer = self._rig.offer()
        while self._unseen:
            instruction, scene = self._unseen.pop(0)
            # A real rig has only the one scene that is on its table.
            look = self._seen[0][1]
            if not offer.physical:
                self._building()
                with suppress(HostError):
                    look = self._rig.first_look(scene, matched.meaning(offer))
            self._seen.append((instruction, look))
            yield instruction, look
