"""What a factor changed about a start, be it of a host that is open or of a stored attempt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image as Picture

from robotrial.designs.factors.keys import Change, FactorsPlan
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.start import StartFacts, scene_hash
from robotrial.study.plan import Trial
from robotrial_hosts.api import Host, Image, Scene


@dataclass(frozen=True)
class Begun:
    images: Mapping[str, Image]
    state: object
    """Equal for starts whose physics is the same."""

    @classmethod
    def on(cls, host: Host, scene: Scene) -> "Begun":
        """Only for a simulator, since it is reset."""
        offer = host.offer()
        start = host.reset(scene, offer.actions[0])
        first = host.observe(offer.cameras)
        values = [each.tolist() for each in (*first.state.values(), *first.world.values())]
        physics = StartFacts.of(start.facts).physics
        return cls(first.images, (scene_hash(scene, start), physics, repr(values)))

    @classmethod
    def of(cls, attempt: Attempt, cameras: Sequence[str]) -> "Begun":
        trace = sorted(attempt.trace().items())
        values = [
            each[:1].tolist() for name, each in trace if name.startswith(("state.", "world."))
        ]
        physics = StartFacts.of(attempt.start_facts()).physics
        state = attempt.opening.scene_hash, physics, repr(values)
        return cls(start_images(attempt, cameras), state)

    def is_like(self, other: "Begun") -> bool:
        return self.state == other.state and look_alike(self.images, other.images)


def start_images(attempt: Attempt, cameras: Iterable[str]) -> dict[str, Image]:
    images = {}
    for camera in cameras:
        if path := attempt.start_image(camera):
            with Picture.open(path) as picture:
                images[camera] = np.asarray(picture.convert("RGB"))
    return images


def look_alike(one: Mapping[str, Image], other: Mapping[str, Image]) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[c], other[c]) for c in one)


def without_effect(
    own: FactorsPlan, cameras: Sequence[str], begun: Iterable[tuple[Trial, Attempt]]
) -> Iterator[tuple[str, Change, Attempt]]:
    """Each task and level of a host's factor with which every scene began as it does without."""
    plain: dict[tuple[str, int], Attempt] = {}
    changed: dict[tuple[str, Change], dict[int, Attempt]] = defaultdict(dict)
    for trial, attempt in begun:
        if not (change := own.change(trial.levels, "visual", "physical")):
            plain[trial.task, trial.scene] = attempt
        elif len(change) == 1:
            changed[trial.task, change][trial.scene] = attempt
    for (task, change), scenes in changed.items():
        pairs = [(each, plain[task, at]) for at, each in scenes.items() if (task, at) in plain]
        if pairs and all(Begun.of(a, cameras).is_like(Begun.of(b, cameras)) for a, b in pairs):
            yield task, change, pairs[0][0]
