"""Changes the images on their way to the policy. The video and the operator get the host's own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from robotrial.designs.factors.images import SEES, shown_in
from robotrial.designs.factors.keys import FactorsPlan
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import ActionSource, Proposal
from robotrial.study.plan import PlanSettings
from robotrial_hosts.api import Image, Observation


class FactorsLoop(LoopPart):
    def columns(self) -> Mapping[str, object]:
        rollout = self.rollout
        if not (rollout.plan and FactorsPlan.of(rollout.plan).change(rollout.trial.levels)):
            return {}
        used = rollout.matched.policy.needs().cameras
        return {SEES + camera: camera in used for camera in rollout.rig.offer().cameras}

    def around(self, source: ActionSource) -> ActionSource:
        rollout, plan = self.rollout, self.rollout.plan
        if plan and FactorsPlan.of(plan).change(rollout.trial.levels, "images"):
            return ChangedImages(rollout, plan, source)
        return source


class ChangedImages(ActionSource):
    def __init__(self, rollout: Rollout, plan: PlanSettings, source: ActionSource) -> None:
        self._recorder, self._source = rollout.recorder, source
        self._shown = partial(shown_in, plan, rollout.trial)

    def next(self, seen: Sequence[Observation]) -> Proposal:
        steps = enumerate(seen, start=self._recorder.steps + 1 - len(seen))
        return self._source.next(
            [
                replace(each, images=_OnDemand(each.images, partial(self._shown, step)))
                for step, each in steps
            ]
        )


class _OnDemand(Mapping[str, Image]):
    """Most steps ask the policy nothing, and a real rig has no time to spare in them."""

    def __init__(self, images: Mapping[str, Image], change: Callable[[str, Image], Image]) -> None:
        self._images, self._change = images, change

    def __getitem__(self, camera: str) -> Image:
        return self._change(camera, self._images[camera])

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)
